#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>

#include "record/cupti/api.h"
#include "record/cupti/driver.h"
#include "record/cupti/text_cache.h"

namespace stepscope::cupti {

// Turns CUPTI's records into the recorder's. For one thread, which may call the driver.
//
// It reads the record types of CUDA 12.1. Later releases, up to 13.5, only append to them.
class Decoder {
 public:
  Decoder(const Api& api, const Driver& driver) : api_(api), driver_(driver) {}

  // Returns whether the buffer held any work of a device.
  bool Decode(std::span<std::uint8_t> buffer);

 private:
  void DecodeRecord(const CUpti_Activity& record);
  void DecodeCall(const CUpti_ActivityAPI& call, CUpti_CallbackDomain domain);
  void DecodeKernel(const CUpti_ActivityKernel9& kernel);
  template <typename Copy>
  void DecodeCopy(const Copy& copy);
  void DecodeMemset(const CUpti_ActivityMemset4& memset);
  void DecodeSync(const CUpti_ActivitySynchronization& sync);

  template <typename Transfer>
  const char* TransferArguments(const Transfer& transfer);
  const char* TransferArguments(const CUpti_ActivityMemcpyPtoP4& copy);
  template <typename Work>
  void WriteWork(const Work& work, const char* category, const char* name, const char* arguments);
  // Tells the recorder about a device when it is first seen.
  const std::optional<CudaDevice>& DescribeOnce(std::uint32_t id);

  const Api& api_;
  const Driver& driver_;
  std::map<std::uint32_t, std::optional<CudaDevice>> devices_;
  std::map<std::uint32_t, std::uint32_t> device_of_context_;
  TextCache kernel_names_;  // By the symbol's text, as its address may be used again.
  TextCache other_names_;   // Keys here and below begin with what tells their kinds apart.
  TextCache arguments_;
  bool has_seen_work_ = false;  // In this buffer.
};

}  // namespace stepscope::cupti
