#include "symptoms/last_position.h"

#include <fmt/format.h>

#include "base/text.h"
#include "facts/host/threads.h"
#include "trace/args.h"
#include "trace/recorder_marks.h"

namespace stepscope {

namespace {

// Of the threads that run steps, the one that began a call last is the one that the others wait
// for.
Doing DoingAt(const Facts& facts, Nanos now) {
  constexpr std::size_t kMostNames = 4;
  const Trace& trace = facts.trace;
  EventId last = kNoEvent;
  for (const TrackId thread : facts.Shared<HostThreads>().stepping()) {
    for (const EventId call : trace.tracks[thread].calls) {
      if (trace.RoleOf(call) != Role::kStepMark &&
          (last == kNoEvent || trace.start[call] >= trace.start[last]))
        last = call;
    }
  }
  if (last == kNoEvent) return {};
  const auto name = [&](EventId call) {
    return trace.KindOf(call) == Kind::kAnnotation ? fmt::format("\"{}\"", trace.Name(call))
                                                   : std::string(trace.Name(call));
  };
  std::vector<std::string> open;
  EventId innermost = kNoEvent;
  EventId finished = kNoEvent;
  for (EventId call = last; call != kNoEvent && open.size() < kMostNames;
       call = trace.parent[call]) {
    if (trace.RoleOf(call) == Role::kStepMark) continue;
    if (!IsUnfinished(trace, call)) {
      finished = call;
      continue;
    }
    open.insert(open.begin(), name(call));
    if (innermost == kNoEvent) innermost = call;
  }
  const auto since = [&](Nanos then) { return std::max<Nanos>(0, now - then); };
  return {Join(open, " > "), open.empty() ? 0 : since(trace.start[innermost]),
          finished == kNoEvent ? "" : name(finished),
          finished == kNoEvent ? 0 : since(trace.End(finished))};
}

}  // namespace

bool HasRecorderMarks(const Trace& trace) {
  return trace.strings.Find(kStalledMark) || trace.strings.Find(kExitedMark) ||
         trace.strings.Find(kFailedMark) || trace.strings.Find(kDiedMark);
}

bool IsUnfinished(const Trace& trace, EventId call) {
  return SharedText(trace, trace.FormOf(call), arg::kFinished) == "false";
}

EventId BrokenOffCollective(const Facts& facts) {
  const Trace& trace = facts.trace;
  const auto ranges = facts.Shared<HostThreads>().WithRole(Role::kHostCollective);
  if (ranges.empty() || !trace.strings.Find(kFailedMark)) return kNoEvent;
  const EventId last =
      std::ranges::max(ranges, {}, [&](EventId range) { return trace.End(range); });
  const Interval step = facts.steps.back().host;
  const Nanos length = trace.Span(last).Length();
  const bool is_last_act =
      std::ranges::none_of(facts.Shared<HostThreads>().Outermost(facts.steps.back().thread),
                           [&](EventId call) { return trace.start[call] > trace.End(last); });
  return is_last_act && trace.End(last) > step.start && length > LastPosition::kShortestWait &&
                 length * 2 > trace.End(last) - step.start
             ? last
             : kNoEvent;
}

LastPosition LastPosition::From(const Facts& facts) {
  const Trace& trace = facts.trace;
  if (!HasRecorderMarks(trace)) return {};
  LastPosition position;
  for (const Track& track : trace.tracks) {
    for (const EventId event : track.others) {
      const std::string_view name = trace.Name(event);
      if (!IsAnyOf(name, {kStalledMark, kExitedMark, kFailedMark, kDiedMark})) continue;
      if (name == kStalledMark) position.is_stalled = true;
      if (name != kStalledMark)
        position.fate = name == kExitedMark   ? Fate::kExited
                        : name == kFailedMark ? Fate::kFailed
                                              : Fate::kDied;
      if (name != kStalledMark || position.fate == Fate::kLives) position.time = trace.start[event];
    }
  }
  const Step& step = facts.steps.back();
  position.step = {step.host.start, std::max(step.host.end, position.time)};
  position.doing = DoingAt(facts, position.step.end);
  position.has_timed_out = BrokenOffCollective(facts) != kNoEvent;
  return position;
}

}  // namespace stepscope
