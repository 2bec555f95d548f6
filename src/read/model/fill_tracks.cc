#include <fmt/format.h>

#include "base/error.h"
#include "base/parallel.h"
#include "base/units.h"
#include "read/limits.h"
#include "read/model/passes.h"

namespace stepscope {
namespace {

// Kineto writes 0 for a time it does not know. In a trace that a script has moved to begin at 0,
// other events follow soon.
bool ZeroMeansUnknown(const Trace& trace) {
  Nanos earliest = kMaxTime;
  for (EventId event = 0; event < trace.size(); ++event) {
    if (trace.start[event] != 0 && IsListed(trace.KindOf(event)))
      earliest = std::min(earliest, trace.start[event]);
  }
  return earliest > 60 * kSecond && earliest != kMaxTime;
}

// One wrong digit can put an event decades from the rest, and stretch every span to there.
Interval PossibleStarts(const Trace& trace) {
  Nanos first = kMaxTime;
  Nanos last = 0;
  for (const Nanos start : trace.start) {
    first = std::min(first, start == 0 ? kMaxTime : start);  // Metadata has no time.
    last = std::max(last, start);
  }
  if (first > 0 && last - first < kMaxDuration) return {last - kMaxDuration, last + 1};
  BigVector<Nanos> starts;
  for (EventId event = 0; event < trace.size(); ++event) {
    if (trace.start[event] > 0 && IsListed(trace.KindOf(event)))
      starts.push_back(trace.start[event]);
  }
  if (starts.empty()) starts.push_back(0);
  auto* const middle = starts.begin() + (starts.size() - 1) / 2;
  std::ranges::nth_element(starts, middle);
  return {*middle - kMaxDuration, *middle + kMaxDuration + 1};
}

BigVector<EventId>* ListFor(Track& track, Kind kind) {
  if (IsCall(kind)) return &track.calls;
  if (kind == Kind::kPythonCall) return &track.frames;
  if (IsDeviceWork(kind)) return &track.work;
  return IsListed(kind) ? &track.others : nullptr;
}

void ListEvents(Trace& trace) {
  std::vector<BigVector<EventId>*> lists;
  lists.reserve(trace.forms.size());
  for (const Form& form : trace.forms)
    lists.push_back(ListFor(trace.tracks[form.track], form.kind));
  for (EventId event = 0; const FormId form : trace.form) {
    if (lists[form] != nullptr) lists[form]->push_back(event);
    ++event;
  }
}

BigVector<EventId> FindImpossibleTimes(const Trace& trace) {
  const Interval possible = PossibleStarts(trace);
  std::optional<bool> zero_is_unknown;
  const auto is_untimed = [&](EventId event) {
    if (trace.duration[event] == 0 && IsDeviceWork(trace.KindOf(event))) return true;
    if (!zero_is_unknown) zero_is_unknown = ZeroMeansUnknown(trace);
    return *zero_is_unknown;
  };

  BigVector<EventId> impossible;
  Nanos total = 0;
  for (EventId event = 0, count = trace.size(); event < count; ++event) {
    if (!IsListed(trace.KindOf(event))) continue;
    const Nanos duration = trace.duration[event];
    if (duration < 0 || duration > kMaxDuration || !possible.Holds(trace.start[event]) ||
        (trace.start[event] == 0 && is_untimed(event))) [[unlikely]] {
      impossible.push_back(event);
      continue;
    }
    // With this bound, no sum of durations can overflow later.
    if ((total += duration) > kMaxTime) {
      throw Error(
          "has durations that add up to over a century. Check that its times are in microseconds.");
    }
  }
  return impossible;
}

}  // namespace

void FillTracks(Trace& trace, int threads) {
  BigVector<EventId> impossible;
  InParallel(threads, {[&] { impossible = FindImpossibleTimes(trace); }, [&] { ListEvents(trace); },
                       [&] { trace.parent.resize(trace.size(), kNoEvent); },
                       [&] { trace.op.resize(trace.size(), kNoEvent); }});
  if (impossible.empty()) return;
  Discard(trace, impossible);
  for (Track& track : trace.tracks) {
    for (BigVector<EventId>* list : {&track.calls, &track.frames, &track.others})
      list->EraseIf([&](EventId event) { return trace.KindOf(event) == Kind::kDiscarded; });
  }
  Report(trace, "impossible_times", std::ssize(impossible),
         fmt::format(
             "Left out {} with a start of zero or far from the rest, a negative length or a length "
             "over 30 days, such as \"{}\". "
             "The profiler failed to time them, so totals are low. Record again if they matter.",
             Counted(std::ssize(impossible), "event"), trace.Name(impossible[0]).substr(0, 60)));
}

}  // namespace stepscope
