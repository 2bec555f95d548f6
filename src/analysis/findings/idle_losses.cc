#include "analysis/findings/idle_losses.h"

#include "analysis/device/idle.h"
#include "analysis/host/threads.h"
#include "base/text.h"

namespace stepscope {
namespace {

std::int64_t BusiestDevice(const Trace& trace) {
  std::map<std::int64_t, std::size_t> events;
  for (const Track& track : trace.tracks) {
    if (!track.work.empty()) events[track.device] += track.work.size();
  }
  return std::ranges::max_element(events, {}, [](const auto& entry) { return entry.second; })
      ->first;
}

}  // namespace

bool IsLargePageableCopy(const Trace& trace, EventId work) {
  constexpr Nanos kLarge = 20 * kMicrosecond;
  return work != kNoEvent && trace.duration[work] >= kLarge &&
         trace.KindOf(work) == Kind::kMemcpy && Contains(trace.Name(work), "Pageable");
}

IdleLosses::IdleLosses(const Facts& facts)
    : data_loading(facts),
      compile(facts),
      allocation(facts),
      pageable(facts),
      sync(facts),
      short_gaps(facts),
      long_gaps(facts) {
  constexpr Nanos kLongGap = kMillisecond;
  const Trace& trace = facts.trace;
  if (trace.work.empty()) return;
  device = BusiestDevice(trace);
  const auto& places = facts.Shared<Places>();
  // Without steps, a long pause may as well be start-up or a wait for requests.
  const bool has_steps = facts.steps[0].source != StepSource::kWholeTrace;
  std::pair<const Sync*, Place> latest_sync;
  ForEachIdle(facts, device, has_steps ? IdleWindow::kSteps : IdleWindow::kDeviceSpan,
              [&](const Idle& idle) {
                const bool is_long = idle.gap.Length() >= kLongGap;
                const auto blame = [&](LostTime& lost) {
                  places.Split(idle.thread, idle.span,
                               [&](const Place& place, Interval span) { lost.Add(span, place); });
                };
                switch (idle.cause) {
                  case IdleCause::kDataLoading:
                    return data_loading.Add(idle.span);
                  case IdleCause::kCompile:
                    return compile.Add(idle.span);
                  case IdleCause::kAllocation:
                    if (has_steps) blame(allocation);
                    return;
                  case IdleCause::kSync:
                    if (is_long && !has_steps) return;
                    if (latest_sync.first != idle.sync)
                      latest_sync = {idle.sync, places.Of(idle.sync->call)};
                    return (IsLargePageableCopy(trace, idle.sync->awaited) ? pageable : sync)
                        .Add(idle.span, latest_sync.second);
                  case IdleCause::kLaunch:
                    // The driver stages a pageable copy before the device sees it.
                    if (IsLargePageableCopy(trace, idle.next))
                      return pageable.Add(idle.span, places.Of(trace.parent[idle.next]));
                    [[fallthrough]];
                  case IdleCause::kHost:
                    if (!is_long) return short_gaps.Add(idle.span);
                    if (has_steps) blame(long_gaps);
                    return;
                  default:
                    return;
                }
              });
}

}  // namespace stepscope
