#pragma once

#include <string>
#include <string_view>

// Nsight Systems and PyTorch's profiler use different demanglers.
namespace stepscope {

// From Nsight's "f<(int)4, (bool)0, <unnamed>::G>(T1)" to "f<4, false, (anonymous
// namespace)::G>(T1)".
[[nodiscard]] std::string RespellNsightKernel(std::string_view name);

// The same for one kernel from both tools, once respelt: they still differ in parameters, return
// types and spaces. Not for people.
[[nodiscard]] std::string KernelIdentity(std::string_view name);

}  // namespace stepscope
