#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trace/trace.h"

namespace stepscope {

// The one spelling of each argument that analyses use. The reader renames older spellings.
namespace arg {
inline constexpr std::string_view kAddress = "Addr";
inline constexpr std::string_view kAllocatedTotal = "Total Allocated";
inline constexpr std::string_view kAllocationBytes = "Bytes";
inline constexpr std::string_view kBlock = "block";
inline constexpr std::string_view kBlocksPerSm = "blocks per SM";
inline constexpr std::string_view kBytes = "bytes";
inline constexpr std::string_view kCallStack = "Call stack";
inline constexpr std::string_view kCollective = "Collective name";
inline constexpr std::string_view kConcreteInputs = "Concrete Inputs";
inline constexpr std::string_view kCorrelation = "correlation";
inline constexpr std::string_view kDeviceId = "Device Id";
inline constexpr std::string_view kDeviceType = "Device Type";
inline constexpr std::string_view kDtype = "dtype";
inline constexpr std::string_view kElementsIn = "In msg nelems";
inline constexpr std::string_view kElementsOut = "Out msg nelems";
inline constexpr std::string_view kExternalId = "External id";
inline constexpr std::string_view kFinished = "finished";
inline constexpr std::string_view kFlowId = "id";
inline constexpr std::string_view kForwardThread = "Fwd thread id";
inline constexpr std::string_view kFromDevice = "fromDevice";
inline constexpr std::string_view kGrid = "grid";
inline constexpr std::string_view kGroup = "Process Group Name";
inline constexpr std::string_view kGroupRanks = "Process Group Ranks";
inline constexpr std::string_view kGroupSize = "Group size";
inline constexpr std::string_view kInputDims = "Input Dims";
inline constexpr std::string_view kInputTypes = "Input type";
inline constexpr std::string_view kOccupancy = "est. achieved occupancy %";
inline constexpr std::string_view kRecordCorrelation = "wait_on_cuda_event_record_corr_id";
inline constexpr std::string_view kRegisters = "registers per thread";
inline constexpr std::string_view kReservedTotal = "Total Reserved";
inline constexpr std::string_view kSequenceNumber = "Sequence number";
inline constexpr std::string_view kSharedMemory = "shared memory";
// Ours: false on a step that began before the recorder's history does.
inline constexpr std::string_view kStartKnown = "start known";
inline constexpr std::string_view kToDevice = "toDevice";
// Ours: an export left out the launch's work, and says so in its losses.
inline constexpr std::string_view kWorkDropped = "work dropped";
inline constexpr std::string_view kWaitOnStream = "wait_on_stream";
}  // namespace arg

// An argument that all events of a form share. Null if it is absent, JSON null, or one of the
// events' own numbers.
[[nodiscard]] std::optional<std::string_view> SharedText(const Trace& trace, const Form& form,
                                                         std::string_view key);
[[nodiscard]] std::optional<std::int64_t> SharedInteger(const Trace& trace, const Form& form,
                                                        std::string_view key);
[[nodiscard]] std::optional<double> SharedReal(const Trace& trace, const Form& form,
                                               std::string_view key);

// One of an event's arguments, as JSON text or as a number.
[[nodiscard]] std::string ArgAsJson(const Trace& trace, EventId event, const Arg& argument);
[[nodiscard]] std::optional<double> ArgAsReal(const Trace& trace, EventId event,
                                              const Arg& argument);
// All of them, as a JSON object.
[[nodiscard]] std::string ArgsAsJson(const Trace& trace, EventId event);

// Reads one integer argument from many events in O(1) each, however the file stores it.
class IntegerArg {
 public:
  IntegerArg(const Trace& trace, std::string_view key);

  [[gnu::always_inline]] std::optional<std::int64_t> operator()(EventId event) const {
    const Place& place = places_[trace_.form[event]];
    if (place.own)
      return trace_.numbers[trace_.first_number[event] + static_cast<std::size_t>(place.value)];
    return place.present ? std::optional(place.value) : std::nullopt;
  }

 private:
  struct Place {
    bool present = false;
    bool own = false;  // Then `value` is an index into the event's numbers.
    std::int64_t value = 0;
  };

  const Trace& trace_;
  std::vector<Place> places_;  // By form.
};

// The size of a copy or memset. Some vendors give it only on the launch.
class TransferSize {
 public:
  explicit TransferSize(const Trace& trace) : trace_(trace), bytes_(trace, arg::kBytes) {}

  std::optional<std::int64_t> operator()(EventId event) const {
    const EventId launch = trace_.parent[event];
    return IsOwn(event) || launch == kNoEvent ? bytes_(event) : bytes_(launch);
  }
  [[nodiscard]] bool IsOwn(EventId event) const { return bytes_(event).has_value(); }

 private:
  const Trace& trace_;
  IntegerArg bytes_;
};

}  // namespace stepscope
