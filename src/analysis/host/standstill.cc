#include "analysis/host/standstill.h"

#include <fmt/format.h>

#include "analysis/host/threads.h"
#include "base/text.h"
#include "base/units.h"
#include "trace/args.h"
#include "trace/recorder_marks.h"

namespace stepscope {

namespace {

bool IsOpen(const Trace& trace, EventId event) {
  return SharedText(trace, trace.FormOf(event), arg::kFinished) == "false";
}

// Of the threads that run steps, the one that began a call last is the one that the others wait
// for.
std::string Doing(const Facts& facts, Nanos now) {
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
  if (last == kNoEvent) return "in no recorded call";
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
    if (!IsOpen(trace, call)) {
      finished = call;
      continue;
    }
    open.insert(open.begin(), name(call));
    if (innermost == kNoEvent) innermost = call;
  }
  const auto since = [&](Nanos then) { return FormatDuration(std::max<Nanos>(0, now - then)); };
  const std::string place =
      open.empty() ? "outside any operator"
                   : fmt::format("in {} for {}", Join(open, " > "), since(trace.start[innermost]));
  return finished == kNoEvent ? place
                              : fmt::format("{}, {} after the end of {}", place,
                                            since(trace.End(finished)), name(finished));
}

}  // namespace

std::optional<Standstill> FindStandstill(const Facts& facts) {
  using Fate = Standstill::Fate;
  const Trace& trace = facts.trace;
  if (!trace.strings.Find(kStalledMark) && !trace.strings.Find(kFailedMark) &&
      !trace.strings.Find(kDiedMark))
    return std::nullopt;
  Standstill standstill;
  for (const Track& track : trace.tracks) {
    for (const EventId event : track.others) {
      const std::string_view name = trace.Name(event);
      if (!IsAnyOf(name, {kStalledMark, kExitedMark, kFailedMark, kDiedMark})) continue;
      if (name == kStalledMark) standstill.is_stalled = true;
      if (name != kStalledMark)
        standstill.fate = name == kExitedMark   ? Fate::kExited
                          : name == kFailedMark ? Fate::kFailed
                                                : Fate::kDied;
      if (name != kStalledMark || standstill.fate == Fate::kLives)
        standstill.time = trace.start[event];
    }
  }
  const Step& step = facts.steps.back();
  standstill.step = {step.host.start, std::max(step.host.end, standstill.time)};
  standstill.step_number = step.number;
  standstill.doing = Doing(facts, standstill.step.end);
  const auto& threads = facts.Shared<HostThreads>();
  for (const EventId range : threads.WithRole(Role::kHostCollective)) {
    if (IsOpen(trace, range) && standstill.open_collective.empty())
      standstill.open_collective = trace.Name(range);
  }
  for (const EventId range : threads.WithRole(Role::kCollectiveRange)) {
    if (trace.start[range] >= step.host.start)
      standstill.collectives.emplace_back(trace.Name(range));
  }
  return standstill;
}

}  // namespace stepscope
