#include "record/cupti/driver.h"

#include <array>

#include "record/cupti/json_object.h"
#include "record/cupti/shared_library.h"

namespace stepscope::cupti {

Driver::Driver() : library_(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD)) {
  const auto get_version =
      library_ ? Find<decltype(cuDriverGetVersion)>(library_, "cuDriverGetVersion") : nullptr;
  if (get_version == nullptr || get_version(&version_) != CUDA_SUCCESS)
    throw std::runtime_error("no NVIDIA driver is loaded");
}

std::optional<CudaDevice> Driver::Describe(int ordinal) const {
  const auto get = Require<decltype(cuDeviceGet)>(library_, "cuDeviceGet");
  const auto get_name = Require<decltype(cuDeviceGetName)>(library_, "cuDeviceGetName");
  const auto get_memory = Require<decltype(cuDeviceTotalMem_v2)>(library_, "cuDeviceTotalMem_v2");
  const auto get_attribute =
      Require<decltype(cuDeviceGetAttribute)>(library_, "cuDeviceGetAttribute");

  CUdevice handle = 0;
  std::array<char, 128> name{};
  std::size_t memory = 0;
  if (get(&handle, ordinal) != CUDA_SUCCESS ||
      get_name(name.data(), name.size() - 1, handle) != CUDA_SUCCESS ||
      get_memory(&memory, handle) != CUDA_SUCCESS) {
    return std::nullopt;
  }

  JsonObject json;
  json.Integer("id", ordinal).Text("name", name.data()).Integer("totalGlobalMem", memory);
  const auto read = [&](CUdevice_attribute attribute, const char* key) {
    int value = 0;
    if (get_attribute(&value, attribute, handle) == CUDA_SUCCESS && key != nullptr)
      json.Integer(key, value);
    return value;
  };
  cudaOccDeviceProp limits;
  limits.computeMajor = read(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, "computeMajor");
  limits.computeMinor = read(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, "computeMinor");
  limits.maxThreadsPerBlock = read(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, "maxThreadsPerBlock");
  limits.maxThreadsPerMultiprocessor =
      read(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, "maxThreadsPerMultiprocessor");
  limits.regsPerBlock = read(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, "regsPerBlock");
  limits.warpSize = read(CU_DEVICE_ATTRIBUTE_WARP_SIZE, "warpSize");
  limits.sharedMemPerBlock =
      read(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, "sharedMemPerBlock");
  limits.numSms = read(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, "numSms");
  limits.regsPerMultiprocessor =
      read(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, "regsPerMultiprocessor");
  limits.sharedMemPerBlockOptin =
      read(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, "sharedMemPerBlockOptin");
  limits.sharedMemPerMultiprocessor =
      read(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, "sharedMemPerMultiprocessor");
  limits.reservedSharedMemPerBlock =
      read(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK, nullptr);
  return CudaDevice{limits, json.Finish()};
}

}  // namespace stepscope::cupti
