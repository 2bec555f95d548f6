#include "symptoms/optimizer_time.h"

#include <algorithm>
#include <utility>

#include "facts/host/threads.h"

namespace stepscope {

IntervalSet TimeInOptimizer(const Facts& facts) {
  BigVector<Interval> spans;
  const auto& threads = facts.Shared<HostThreads>();
  for (const EventId call : threads.WithRole(Role::kOptimizerStep)) {
    if (threads.IsStepping(facts.trace.TrackIdOf(call))) spans.push_back(facts.trace.Span(call));
  }
  // Some loops run the whole step inside the optimizer's, through a closure.
  spans.EraseIf([&](Interval span) {
    return std::ranges::any_of(facts.Shared<HostThreads>().stepping(), [&](TrackId thread) {
      return std::ranges::any_of(
          facts.Shared<HostThreads>().OutermostTouching(thread, span),
          [&](EventId call) { return facts.trace.FormOf(call).Has(Trait::kAutograd); });
    });
  });
  return IntervalSet::FromUnsorted(std::move(spans));
}

}  // namespace stepscope
