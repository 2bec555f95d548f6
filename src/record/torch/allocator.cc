// Hears of PyTorch's allocations by standing in for two functions of libc10, which works if this
// library is loaded first. The official hook belongs to torch.profiler, which refuses to start if
// anyone else has it, and it covers only one thread.

#include <dlfcn.h>

#include "record/job/interface.h"

#pragma GCC visibility push(default)
namespace c10 {

struct Device {
  std::int8_t type;
  std::int8_t index;
};

bool memoryProfilingEnabled() { return true; }

void reportMemoryUsageToProfiler(void* address, std::int64_t bytes, std::size_t total_allocated,
                                 std::size_t total_reserved, Device device) {
  const StepscopeAllocation allocation{address,        bytes,       total_allocated,
                                       total_reserved, device.type, device.index};
  stepscope_allocation(&allocation);
  static const auto original = [] {
    void* library = dlopen("libc10.so", RTLD_NOLOAD | RTLD_LAZY);
    return reinterpret_cast<decltype(&reportMemoryUsageToProfiler)>(
        library == nullptr
            ? nullptr
            : dlsym(library, "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"));
  }();
  if (original != nullptr) original(address, bytes, total_allocated, total_reserved, device);
}

}  // namespace c10
#pragma GCC visibility pop
