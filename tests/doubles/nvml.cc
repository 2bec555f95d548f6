// Stands in for libnvidia-ml.so.1, sharing no declaration with its caller.
//
// GPU 0 offers everything but NVLink. GPU 1 is older: no GPM, power or second memory call. GPU 2 is
// hidden, as by a cgroup. Files in the folder $FAKE_NVML change that: `no_driver`, `lost.N`, and
// `pids.N`, which lists the processes on GPU N.

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <string>

namespace {

constexpr int kSuccess = 0, kInvalid = 2, kUnsupported = 3, kForbidden = 4, kTooSmall = 7,
              kNoDriver = 9, kLost = 15, kWrongVersion = 25;

struct Gpu {
  unsigned index;
};
struct Process {
  unsigned pid;
  std::uint64_t memory, instances;
};
struct GpmMetric {
  unsigned id, status;
  double value;
  std::array<char*, 3> descriptions;
};
struct GpmQuery {
  unsigned version, count;
  int *earlier, *later;
  std::array<GpmMetric, 333> metrics;
};

constexpr std::uint64_t kGiB = std::uint64_t{1} << 30U;
constexpr std::array<Gpu, 2> kGpus = {{{0}, {1}}};

std::ifstream Setting(const std::string& name) {
  const char* folder = std::getenv("FAKE_NVML");
  return std::ifstream(std::string(folder == nullptr ? "" : folder) + '/' + name);
}

int StatusOf(const Gpu* gpu) {
  return Setting("lost." + std::to_string(gpu->index)) ? kLost : kSuccess;
}
int StatusIfNew(const Gpu* gpu) { return gpu->index == 0 ? StatusOf(gpu) : kUnsupported; }

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int nvmlInit_v2() { return Setting("no_driver") ? kNoDriver : kSuccess; }
int nvmlShutdown() { return kSuccess; }

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = 3;
  return kSuccess;
}
int nvmlDeviceGetHandleByIndex_v2(unsigned index, const Gpu** gpu) {
  if (index >= kGpus.size()) return kForbidden;
  *gpu = &kGpus[index];
  return kSuccess;
}
int nvmlDeviceGetName(const Gpu* gpu, char* text, unsigned size) {
  std::snprintf(text, size, "%s", gpu->index == 0 ? "NVIDIA H100" : "Tesla V100");
  return kSuccess;
}
int nvmlDeviceGetUUID(const Gpu* gpu, char* text, unsigned size) {
  std::snprintf(text, size, "GPU-%u", gpu->index);
  return kSuccess;
}
int nvmlDeviceGetUtilizationRates(const Gpu* gpu, std::array<unsigned, 2>* percent) {
  *percent = {90 + gpu->index, 40};
  return StatusOf(gpu);
}
int nvmlDeviceGetMemoryInfo(const Gpu* gpu, std::array<std::uint64_t, 3>* memory) {
  *memory = {32 * kGiB, 30 * kGiB, 2 * kGiB};
  return StatusOf(gpu);
}
int nvmlDeviceGetMemoryInfo_v2(const Gpu* gpu, std::array<std::uint64_t, 5>* memory) {
  if (*reinterpret_cast<unsigned*>(memory) != 0x02000028) return kWrongVersion;
  *memory = {0, 80 * kGiB, kGiB, 19 * kGiB, 60 * kGiB};
  return StatusIfNew(gpu);
}
int nvmlDeviceGetPowerUsage(const Gpu* gpu, unsigned* milliwatts) {
  *milliwatts = 650'500;
  return StatusIfNew(gpu);
}
int nvmlDeviceGetEnforcedPowerLimit(const Gpu* gpu, unsigned* milliwatts) {
  *milliwatts = 700'000;
  return StatusIfNew(gpu);
}
int nvmlDeviceGetTemperature(const Gpu* gpu, int sensor, unsigned* celsius) {
  *celsius = 71;
  return sensor == 0 ? StatusOf(gpu) : kInvalid;
}
int nvmlDeviceGetClockInfo(const Gpu* gpu, int clock, unsigned* megahertz) {
  *megahertz = std::array{1000U, 1980U, 2619U, 900U}.at(clock);
  return StatusOf(gpu);
}
// The only name that older drivers have for it.
int nvmlDeviceGetCurrentClocksThrottleReasons(const Gpu* gpu, std::uint64_t* reasons) {
  *reasons = gpu->index == 0 ? 0x4 : 0x48;
  return StatusOf(gpu);
}
int nvmlDeviceGetComputeRunningProcesses_v3(const Gpu* gpu, unsigned* count, Process* processes) {
  const unsigned room = *count;
  *count = 0;
  std::ifstream pids = Setting("pids." + std::to_string(gpu->index));
  for (unsigned pid = 0; pids >> pid; ++*count) {
    if (*count < room) processes[*count] = {pid, kGiB, ~std::uint64_t{0}};
  }
  return *count > room ? kTooSmall : StatusOf(gpu);
}

int nvmlGpmQueryDeviceSupport(const Gpu* gpu, std::array<unsigned, 2>* support) {
  (*support)[1] = gpu->index == 0 ? 1 : 0;
  return (*support)[0] == 1 ? kSuccess : kWrongVersion;
}
int nvmlGpmSampleAlloc(int** sample) {
  *sample = new int(0);
  return kSuccess;
}
int nvmlGpmSampleFree(const int* sample) {
  delete sample;
  return kSuccess;
}
int nvmlGpmSampleGet(const Gpu* gpu, int* sample) {
  static int serial = 0;
  *sample = ++serial;
  return StatusIfNew(gpu);
}
int nvmlGpmMetricsGet(GpmQuery* query) {
  if (query->version != 1) return kWrongVersion;
  if (*query->earlier == 0 || *query->earlier >= *query->later) return kInvalid;
  const std::map<unsigned, double> values = {{2, 80}, {3, 30}, {5, 55},   {10, 45}, {11, 1},
                                             {12, 2}, {13, 3}, {20, 100}, {21, 200}};
  for (unsigned index = 0; index < query->count; ++index) {
    GpmMetric& metric = query->metrics.at(index);
    const auto known = values.find(metric.id);
    metric.status = known == values.end() ? kUnsupported : kSuccess;
    metric.value = known == values.end() ? 0 : known->second;
  }
  return kSuccess;
}

}  // extern "C"
#pragma GCC visibility pop
