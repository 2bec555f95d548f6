#pragma once

#include <cstdint>
#include <string>

#include "record/cupti/api.h"

// Events are named as Kineto names them, since readers of traces go by those names.
namespace stepscope::cupti {

[[nodiscard]] std::string KernelName(const char* symbol);
[[nodiscard]] std::string CopyName(unsigned direction, unsigned source, unsigned destination);
[[nodiscard]] std::string MemsetName(unsigned memory);
[[nodiscard]] const char* SyncName(unsigned type);

// Empty for a call that is not worth recording, or that does not exist.
[[nodiscard]] std::string CallName(const Api& api, CUpti_CallbackDomain domain, std::uint32_t call);

}  // namespace stepscope::cupti
