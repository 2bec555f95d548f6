#pragma once

#include <string_view>

namespace stepscope {

// Whether an operator's or kernel's name holds that of a collective, such as all_reduce.
[[nodiscard]] bool NamesACollective(std::string_view name);

// The same, or any other of the operators that ask c10d for one, such as a receive.
[[nodiscard]] bool NamesCollectiveCall(std::string_view name);

// Whether a kernel moves data between ranks or waits for them, by its BareKernelName. `is_cpp` says
// that it had a signature, which Triton's kernels lack.
[[nodiscard]] bool NamesCommunicationKernel(std::string_view bare_name, bool is_cpp);

}  // namespace stepscope
