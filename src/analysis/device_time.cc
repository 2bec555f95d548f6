#include "analysis/device_time.h"

#include <limits>
#include <map>

namespace stepscope {
namespace {

// The length of a union of intervals that arrive in order of start.
class Coverage {
 public:
  void Add(Interval interval) {
    if (interval.end <= end_) return;
    length_ += interval.end - std::max(interval.start, end_);
    end_ = interval.end;
  }
  [[nodiscard]] Nanos length() const { return length_; }

 private:
  Nanos end_ = std::numeric_limits<Nanos>::min();
  Nanos length_ = 0;
};

struct Tally {
  Interval span;
  Coverage all, compute, comm, compute_or_comm, memcpy;
};

}  // namespace

std::vector<DeviceTime> MeasureDevices(const Facts& facts) {
  const Trace& trace = facts.trace;
  std::map<std::int64_t, Tally> tallies;
  for (const Work work : trace.work) {
    if (!facts.IsChosen(work.event)) continue;
    const Interval span = trace.Span(work.event);
    Tally& tally = tallies.try_emplace(trace.TrackOf(work.event).device, Tally{span}).first->second;
    tally.span = tally.span.Hull(span);
    tally.all.Add(span);
    (work.work_class == WorkClass::kMemcpy ? tally.memcpy : tally.compute_or_comm).Add(span);
    if (work.work_class != WorkClass::kMemcpy)
      (work.work_class == WorkClass::kComm ? tally.comm : tally.compute).Add(span);
  }

  std::vector<DeviceTime> devices;
  devices.reserve(tallies.size());
  for (const auto& [device, tally] : tallies) {
    devices.push_back({device, tally.span, tally.all.length(), tally.compute.length(),
                       tally.comm.length(), tally.compute_or_comm.length() - tally.compute.length(),
                       tally.memcpy.length(), tally.all.length() - tally.compute_or_comm.length()});
  }
  return devices;
}

}  // namespace stepscope
