#include "symptoms/host/call_costs.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "facts/host/call_times.h"
#include "facts/host/threads.h"
#include "facts/interval_cursor.h"
#include "read/dialect/cues.h"
#include "read/dialect/names.h"

namespace stepscope {
namespace {

class CallPricer {
 public:
  CallPricer(const Trace& trace, TrackId thread)
      : trace_(trace), thread_(trace.tracks[thread]), adds_(trace.forms.size()) {}

  [[nodiscard]] Nanos CostOf(EventId outer) {
    if (SpreadsAGradient(trace_.Name(outer)) || StoresAGradient(trace_.Name(outer)))
      return trace_.duration[outer];
    Nanos cost = 0;
    ForEachCallTimes(
        trace_, trace_.StartingIn(thread_.calls, trace_.Span(outer)),
        [](EventId) { return Nanos{0}; },
        [&](EventId call, const CallTimes& times) {
          if (trace_.KindOf(call) != Kind::kOperator) return;
          cost += SumsGradients(call) ? times.host_self
                                      : std::min(times.host_self, CallCosts::kTimePerCall);
        });
    return cost;
  }

 private:
  // The engine itself adds up what the turns pass to one tensor.
  bool SumsGradients(EventId call) {
    if (trace_.op[call] == kNoEvent || !trace_.FormOf(trace_.op[call]).Has(Trait::kAutograd))
      return false;
    std::optional<bool>& adds = adds_[trace_.form[call]];
    if (!adds) adds = CuesOf(trace_, trace_.FormOf(call)).Has(Cue::kAddition);
    return *adds;
  }

  const Trace& trace_;
  const Track& thread_;
  std::vector<std::optional<bool>> adds_;  // By form.
};

HostLoss CostOfCalls(const Facts& facts, const IntervalSet& loops) {
  // A longer one is not the cost of a call, and other findings look into it.
  constexpr Nanos kMostBetweenCalls = 200 * kMicrosecond;
  const TrackId thread = facts.steps[0].thread;
  CallPricer pricer(facts.trace, thread);
  IntervalCursor in_loops(loops);
  HostLoss loss;
  std::optional<Nanos> last_end;
  for (const EventId call : facts.Shared<HostThreads>().Outermost(thread)) {
    const Interval own = facts.trace.Span(call);
    if (!in_loops.Touches(own)) {
      last_end.reset();
      continue;
    }
    const Nanos gap =
        last_end && own.start - *last_end < kMostBetweenCalls ? own.start - *last_end : 0;
    loss.Add({own.start - gap, own.end}, Share(gap + pricer.CostOf(call), gap + own.Length()));
    last_end = own.end;
  }
  return loss;
}

}  // namespace

CallCosts::CallCosts(const Facts& facts) {
  const Trace& trace = facts.trace;
  if (!trace.work.empty() || !trace.lost_launches.empty() ||
      facts.steps[0].source == StepSource::kWholeTrace)
    return;
  OperatorLoops found(facts);
  if (found.all.empty()) return;
  HostLoss costs = CostOfCalls(facts, found.time);
  if (Share(costs.InSteadySteps(facts), facts.Shared<HostTime>().steady.Length()) < kLeastShare)
    return;
  loops = std::move(found);
  loss = std::move(costs);
}

}  // namespace stepscope
