#pragma once

#include <cupti_activity.h>

#include <optional>
#include <string>

#include "record/cupti/driver.h"
#include "record/cupti/text_cache.h"

namespace stepscope::cupti {

// A kernel's launch settings and what follows from them, as a JSON object.
[[nodiscard]] std::string KernelArguments(const CUpti_ActivityKernel9& kernel,
                                          const std::optional<CudaDevice>& device);

// All that KernelArguments depends on.
inline auto KernelArgumentsKey(const CUpti_ActivityKernel9& kernel) {
  return Key(kernel.kind, kernel.deviceId, kernel.contextId, kernel.registersPerThread,
             kernel.staticSharedMemory, kernel.dynamicSharedMemory, kernel.gridX, kernel.gridY,
             kernel.gridZ, kernel.blockX, kernel.blockY, kernel.blockZ, kernel.graphId,
             kernel.graphNodeId);
}

}  // namespace stepscope::cupti
