#pragma once

#include <cuda.h>
#include <cuda_occupancy.h>

#include <optional>
#include <string>

namespace stepscope::cupti {

struct CudaDevice {
  cudaOccDeviceProp limits;
  std::string properties;  // An entry of Kineto's deviceProperties.
};

// The CUDA driver that the job has loaded.
class Driver {
 public:
  // Throws if there is none that works.
  Driver();

  [[nodiscard]] int major_version() const { return version_ / 1000; }
  // Only once cuInit has returned, and never from a callback of CUPTI.
  [[nodiscard]] std::optional<CudaDevice> Describe(int ordinal) const;

 private:
  void* library_;
  int version_ = 0;
};

}  // namespace stepscope::cupti
