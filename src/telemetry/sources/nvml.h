#pragma once

#include <array>
#include <cstdint>

namespace stepscope {

// The part of NVIDIA's management library that we call, so that building needs no CUDA.
namespace nvml {

using Status = int;
inline constexpr Status kSuccess = 0, kTooSmall = 7, kNoDriver = 9, kNoSuchFunction = 13;
inline constexpr int kDieSensor = 0, kSmClock = 1, kMemoryClock = 2;
inline constexpr unsigned kLongestText = 96;

using Device = void*;
using GpmSample = void*;

struct Utilization {
  unsigned gpu = 0;
  unsigned memory = 0;
};
struct Memory {
  std::uint64_t total = 0;
  std::uint64_t free = 0;
  std::uint64_t used = 0;  // With what the driver reserves.
};
struct MemoryV2 {
  unsigned version = sizeof(MemoryV2) | (2U << 24U);
  std::uint64_t total = 0;
  std::uint64_t reserved = 0;
  std::uint64_t free = 0;
  std::uint64_t used = 0;
};
struct Process {
  unsigned pid = 0;
  std::uint64_t memory = 0;
  unsigned gpu_instance = 0;
  unsigned compute_instance = 0;
};
struct GpmSupport {
  unsigned version = 1;
  unsigned is_supported = 0;
};
struct GpmMetric {
  unsigned id = 0;
  Status status = kSuccess;
  double value = 0;
  std::array<const char*, 3> descriptions{};
};
struct GpmQuery {
  unsigned version = 1;
  unsigned count = 0;
  GpmSample earlier = nullptr;
  GpmSample later = nullptr;
  // Releases lengthen this without changing the version. CUDA 13.2 has 333.
  std::array<GpmMetric, 1024> metrics{};
};

// Null if the library or the function is absent.
[[nodiscard]] void* Find(const char* name);

// A function that an older driver lacks fails like any other.
template <typename... Arguments>
class Function {
 public:
  explicit Function(const char* name, const char* older_name = nullptr) : address_(Find(name)) {
    if (address_ == nullptr && older_name != nullptr) address_ = Find(older_name);
  }

  Status operator()(Arguments... arguments) const {
    if (address_ == nullptr) return kNoSuchFunction;
    return reinterpret_cast<Status (*)(Arguments...)>(address_)(arguments...);
  }

 private:
  void* address_;
};

struct Library {
  Function<> start{"nvmlInit_v2"};
  Function<> stop{"nvmlShutdown"};
  Function<unsigned*> count{"nvmlDeviceGetCount_v2"};
  Function<unsigned, Device*> device{"nvmlDeviceGetHandleByIndex_v2"};
  Function<Device, char*, unsigned> name{"nvmlDeviceGetName"};
  Function<Device, char*, unsigned> uuid{"nvmlDeviceGetUUID"};
  Function<Device, Utilization*> utilization{"nvmlDeviceGetUtilizationRates"};
  Function<Device, Memory*> memory{"nvmlDeviceGetMemoryInfo"};
  Function<Device, MemoryV2*> memory_v2{"nvmlDeviceGetMemoryInfo_v2"};
  Function<Device, unsigned*> milliwatts{"nvmlDeviceGetPowerUsage"};
  Function<Device, unsigned*> most_milliwatts{"nvmlDeviceGetEnforcedPowerLimit"};
  Function<Device, int, unsigned*> celsius{"nvmlDeviceGetTemperature"};
  Function<Device, int, unsigned*> megahertz{"nvmlDeviceGetClockInfo"};
  Function<Device, std::uint64_t*> clock_reasons{"nvmlDeviceGetCurrentClocksEventReasons",
                                                 "nvmlDeviceGetCurrentClocksThrottleReasons"};
  Function<Device, unsigned*, Process*> processes{"nvmlDeviceGetComputeRunningProcesses_v3",
                                                  "nvmlDeviceGetComputeRunningProcesses_v2"};
  Function<Device, GpmSupport*> gpm_support{"nvmlGpmQueryDeviceSupport"};
  Function<GpmSample*> gpm_allocate{"nvmlGpmSampleAlloc"};
  Function<GpmSample> gpm_free{"nvmlGpmSampleFree"};
  Function<Device, GpmSample> gpm_sample{"nvmlGpmSampleGet"};
  Function<GpmQuery*> gpm_compare{"nvmlGpmMetricsGet"};
};

}  // namespace nvml

}  // namespace stepscope
