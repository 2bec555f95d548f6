#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "trace/defect.h"
#include "trace/form.h"

namespace stepscope {

struct Device {
  std::int64_t id = 0;
  std::string name;  // Empty if unknown.
  std::optional<std::int64_t> memory_bytes;
  std::optional<std::int64_t> multiprocessors;
  std::optional<std::int64_t> compute_major;
  std::optional<std::int64_t> compute_minor;
};

// What is known about a trace as a whole. Small enough to keep for every rank.
struct TraceInfo {
  std::string file;
  std::size_t place_in_file = 0;  // A file may hold several traces.
  bool shares_file = false;
  std::string host;     // Empty if unknown.
  std::string process;  // Of the thread with the most calls.
  std::string backend;
  std::optional<std::int64_t> rank;
  std::optional<std::int64_t> world_size;
  std::vector<Device> devices;  // Those that did work, by the id that their events carry.

  Nanos base_time = 0;
  Interval span;  // From the first event's start to the last one's end.
  std::optional<Nanos> recording_end;
  Nanos gpu_shift = 0;
  bool truncated = false;
  std::optional<Nanos> sampling_interval;  // Between samples of Python's stacks, if it has them.

  std::array<std::int64_t, kKindCount> counts{};
  std::uint64_t fingerprint = 0;  // Of its events' names and times, in any order.
  // A bit for the name of each operator and kernel, to tell one program from another.
  std::array<std::uint64_t, 16> vocabulary{};
  std::vector<Defect> defects;

  // "rank 3", or "process 4711" if it has no rank.
  [[nodiscard]] std::string Label() const {
    return rank ? "rank " + std::to_string(*rank) : "process " + process;
  }

  [[nodiscard]] Interval Wall() const { return {base_time + span.start, base_time + span.end}; }

  [[nodiscard]] bool HasLosses() const {
    return std::ranges::count(defects, Severity::kPartial, &Defect::severity) > 0;
  }

  [[nodiscard]] std::int64_t Count(Kind kind) const {
    return counts[static_cast<std::size_t>(kind)];
  }
  [[nodiscard]] const Device* FindDevice(std::int64_t id) const {
    const auto device = std::ranges::find(devices, id, &Device::id);
    return device == devices.end() ? nullptr : &*device;
  }
};

}  // namespace stepscope
