#pragma once

#include <cupti_activity.h>
#include <cupti_version.h>

#include <cstdint>
#include <span>

#include <stdexcept>

#include "record/cupti/shared_library.h"

namespace stepscope::cupti {

// Another tool has CUPTI.
struct TakenError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The functions of a CUPTI that was opened at run time.
class Api {
  void* library_;

 public:
  // Throws unless we know its records. A driver must be loaded: CUPTI 13 crashes without one.
  explicit Api(void* library);

  // Throws unless `result` is success.
  void Check(CUptiResult result, const char* action) const;

  // Returns false if an invalid record hides the rest of the buffer.
  template <typename Visit>
  bool ForEachRecord(std::span<std::uint8_t> buffer, const Visit& visit) const {
    if (buffer.empty()) return true;
    CUpti_Activity* record = nullptr;
    while (true) {
      const CUptiResult result = next_record(buffer.data(), buffer.size(), &record);
      if (result != CUPTI_SUCCESS) return result == CUPTI_ERROR_MAX_LIMIT_REACHED;
      visit(*record);
    }
  }

#define STEPSCOPE_BIND(member, name) \
  decltype(name)* const member = Require<decltype(name)>(library_, #name)
  STEPSCOPE_BIND(get_version, cuptiGetVersion);
  STEPSCOPE_BIND(get_result_string, cuptiGetResultString);
  STEPSCOPE_BIND(get_callback_name, cuptiGetCallbackName);
  STEPSCOPE_BIND(get_timestamp, cuptiGetTimestamp);
  STEPSCOPE_BIND(get_dropped, cuptiActivityGetNumDroppedRecords);
  STEPSCOPE_BIND(subscribe, cuptiSubscribe);
  STEPSCOPE_BIND(unsubscribe, cuptiUnsubscribe);
  STEPSCOPE_BIND(set_thread_id_type, cuptiSetThreadIdType);
  STEPSCOPE_BIND(register_clock, cuptiActivityRegisterTimestampCallback);
  STEPSCOPE_BIND(register_buffers, cuptiActivityRegisterCallbacks);
  STEPSCOPE_BIND(enable, cuptiActivityEnable);
  STEPSCOPE_BIND(disable, cuptiActivityDisable);
  STEPSCOPE_BIND(flush, cuptiActivityFlushAll);
  STEPSCOPE_BIND(next_record, cuptiActivityGetNextRecord);
#undef STEPSCOPE_BIND

  // Null in early releases of CUDA 12, whose headers lack them too.
  using CallSwitch = CUptiResult(CUpti_CallbackId call, std::uint8_t is_enabled);
  CallSwitch* const switch_runtime_call =
      Find<CallSwitch>(library_, "cuptiActivityEnableRuntimeApi");
  CallSwitch* const switch_driver_call = Find<CallSwitch>(library_, "cuptiActivityEnableDriverApi");
};

}  // namespace stepscope::cupti
