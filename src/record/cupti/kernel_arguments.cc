#include "record/cupti/kernel_arguments.h"

#include <algorithm>
#include <climits>
#include <cmath>

#include "record/cupti/json_object.h"

namespace stepscope::cupti {
namespace {

// Null if the calculator in NVIDIA's headers is older than the device.
std::optional<int> MostBlocksPerSm(const CUpti_ActivityKernel9& kernel, int threads,
                                   const cudaOccDeviceProp& limits) {
  cudaOccFuncAttributes function;
  function.maxThreadsPerBlock = INT_MAX;
  function.numRegs = kernel.registersPerThread;
  function.sharedSizeBytes = kernel.staticSharedMemory;
  // It ran, so it was allowed the shared memory that it asked for.
  function.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  function.maxDynamicSharedSizeBytes = kernel.dynamicSharedMemory;
  const cudaOccDeviceState state;
  cudaOccResult result{};
  if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &limits, &function, &state, threads,
                                              kernel.dynamicSharedMemory) != CUDA_OCC_SUCCESS) {
    return std::nullopt;
  }
  return result.activeBlocksPerMultiprocessor;
}

void AddOccupancy(const CUpti_ActivityKernel9& kernel, const cudaOccDeviceProp& limits,
                  JsonObject& json) {
  if (limits.numSms <= 0 || limits.warpSize <= 0) return;
  const int threads = kernel.blockX * kernel.blockY * kernel.blockZ;
  const double blocks = 1.0 * kernel.gridX * kernel.gridY * kernel.gridZ / limits.numSms;
  json.Real("blocks per SM", blocks).Real("warps per SM", blocks * threads / limits.warpSize);
  if (const std::optional<int> most = MostBlocksPerSm(kernel, threads, limits)) {
    const double resident_threads = std::min<double>(*most, blocks) * threads;
    json.Integer("est. achieved occupancy %",
                 std::lround(100 * resident_threads / limits.maxThreadsPerMultiprocessor));
  }
}

}  // namespace

std::string KernelArguments(const CUpti_ActivityKernel9& kernel,
                            const std::optional<CudaDevice>& device) {
  JsonObject json;
  json.Integer("context", kernel.contextId)
      .Integer("registers per thread", kernel.registersPerThread)
      .Integer("shared memory", kernel.staticSharedMemory + kernel.dynamicSharedMemory)
      .Extents("grid", kernel.gridX, kernel.gridY, kernel.gridZ)
      .Extents("block", kernel.blockX, kernel.blockY, kernel.blockZ);
  if (device) AddOccupancy(kernel, device->limits, json);
  if (kernel.graphId != 0)
    json.Integer("graph id", kernel.graphId).Integer("graph node id", kernel.graphNodeId);
  return json.Finish();
}

}  // namespace stepscope::cupti
