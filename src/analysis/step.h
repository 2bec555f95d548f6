#pragma once

#include <array>
#include <span>
#include <string_view>

#include "trace/trace.h"

namespace stepscope {

// What an instant of a step counts as: the first of these that is running on any thread or stream.
enum class Part : std::uint8_t {
  kCompute,
  kMemcpy,
  kMemset,
  kComm,
  kRuntime,
  kDataLoading,
  kHost,
  kOther
};

struct PartInfo {
  std::string_view column;
  std::string_view label;
  std::string_view description;
};
inline constexpr std::array<PartInfo, 8> kParts = {{
    {"compute_ns", "GPU compute", "A compute kernel is running."},
    {"memcpy_ns", "GPU copies", "Otherwise, a copy is running."},
    {"memset_ns", "GPU memsets", "Otherwise, a memset is running."},
    {"comm_ns", "Communication", "Otherwise, a collective is running on the device or the host."},
    {"runtime_ns", "Runtime calls", "Otherwise, the host is in a runtime or driver call."},
    {"data_loading_ns", "Data loading",
     "Otherwise, the host is fetching a batch from a data loader."},
    {"host_ns", "Host operators", "Otherwise, the host is in an operator."},
    {"other_ns", "Python, other", "The rest: Python, waiting, and whatever was not recorded."},
}};

enum class StepSource : std::uint8_t { kMark, kWholeTrace };

struct Step {
  std::int64_t number = 0;
  StepSource source = StepSource::kMark;
  Interval host;        // The mark itself.
  Interval span;        // Stretched over its device work; never overlaps another step's.
  bool is_cut = false;  // By the start or end of recording.
  std::int64_t device_events = 0;
  std::array<Nanos, kParts.size()> parts{};

  [[nodiscard]] Nanos PartTime(Part part) const { return parts[static_cast<std::size_t>(part)]; }
};

inline constexpr int kNoStep = -1;

// A trace's steps in time order, at least one, without their parts.
[[nodiscard]] std::vector<Step> FindSteps(const Trace& trace);

// The index of the step in which a host event starts or that wholly holds a device event's launch.
[[nodiscard]] int StepOf(const Trace& trace, std::span<const Step> steps, EventId event);

void FillParts(const Trace& trace, std::span<Step> steps, int threads);

}  // namespace stepscope
