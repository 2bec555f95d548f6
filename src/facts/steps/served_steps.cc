#include "facts/steps/served_steps.h"

#include <algorithm>

#include "base/interval_set.h"
#include "base/statistics.h"
#include "facts/steps/host_events.h"

namespace stepscope {
namespace {

// No trace says when a server waited for requests, so a silence this long is taken for that.
constexpr Nanos kShortestWait = 10 * kMillisecond;
constexpr Nanos kUsualGapsInAWait = 3;
// Before a batch that decodes, requests were under way and a silence is a stall. But a server
// that only decodes gets its requests in that state.
constexpr Nanos kLongestStall = 250 * kMillisecond;

bool IsIdle(const Iteration& iteration) { return iteration.batch.pass == ServingPass::kIdle; }

Phase PhaseOfPass(ServingPass pass) {
  if (pass == ServingPass::kPrefill) return Phase::kPrefill;
  if (pass == ServingPass::kMixed) return Phase::kMixed;
  return pass == ServingPass::kDecode || pass == ServingPass::kVerify ? Phase::kDecode
                                                                      : Phase::kUnknown;
}

bool Decodes(const Iteration& iteration) {
  const Phase phase = PhaseOfPass(iteration.batch.pass);
  return phase == Phase::kDecode || phase == Phase::kMixed;
}

void Describe(const Iteration& iteration, Step& step) {
  step.phase = PhaseOfPass(iteration.batch.pass);
  step.requests = iteration.batch.requests;
  step.tokens = iteration.batch.tokens;
}

// An idle server may poll for requests with operators, so with a device only its use counts.
IntervalSet Activity(const Trace& trace, TrackId thread) {
  BigVector<Interval> spans;
  for (const Work work : trace.work) spans.push_back(trace.Span(work.event));
  const Kind telling = trace.work.empty() ? Kind::kOperator : Kind::kRuntimeCall;
  for (const EventId call : trace.tracks[thread].calls) {
    const Form& form = trace.FormOf(call);
    if (form.kind == telling && form.role != Role::kPoll && form.role != Role::kStepMark)
      spans.push_back(trace.Span(call));
  }
  return IntervalSet::FromUnsorted(std::move(spans));
}

// The first silence in `window` that is over `limit`, or else the one at its end.
Interval Silence(const IntervalSet& activity, Interval window, Nanos limit) {
  Nanos quiet_from = window.start;
  for (const Interval busy : activity.Touching(window)) {
    if (busy.start - quiet_from > limit) return {quiet_from, busy.start};
    quiet_from = std::min(busy.end, window.end);
  }
  return {quiet_from, window.end};
}

// For each iteration, when the wait for requests after it begins. Null if there is none.
std::vector<std::optional<Nanos>> Waits(const Trace& trace, std::span<const Iteration> iterations) {
  const IntervalSet activity = Activity(trace, iterations[0].thread);
  const auto after = [&](std::size_t index) -> Interval {
    const Nanos end = iterations[index].marked.end;
    return {end, index + 1 < iterations.size() ? iterations[index + 1].marked.start
                                               : std::max(end, trace.info.span.end)};
  };
  std::vector<Nanos> gaps;
  for (std::size_t index = 0; index + 1 < iterations.size(); ++index) {
    if (Decodes(iterations[index + 1]))
      gaps.push_back(after(index).Length() - activity.LengthWithin(after(index)));
  }
  const Nanos usual = gaps.empty() ? 0 : Median(gaps);
  const Nanos shortest =
      std::max(kShortestWait, kUsualGapsInAWait * std::min(usual, kLongestStall));

  std::vector<std::optional<Nanos>> waits;
  for (std::size_t index = 0; index < iterations.size(); ++index) {
    const bool goes_on = index + 1 < iterations.size() && Decodes(iterations[index + 1]);
    const Nanos limit = goes_on ? std::max(shortest, kLongestStall) : shortest;
    const Interval silence = Silence(activity, after(index), limit);
    waits.push_back(silence.Length() > limit ? std::optional(silence.start) : std::nullopt);
  }
  return waits;
}

std::span<const Iteration> StartingIn(std::span<const Iteration> iterations, Interval window) {
  const auto start = [](const Iteration& iteration) { return iteration.marked.start; };
  return {std::ranges::lower_bound(iterations, window.start, {}, start),
          std::ranges::lower_bound(iterations, window.end, {}, start)};
}

}  // namespace

bool DescribeBatches(std::span<const Iteration> iterations, std::span<Step> steps) {
  std::ptrdiff_t described = 0;
  for (Step& step : steps) {
    const std::span<const Iteration> own = StartingIn(iterations, step.host);
    if (std::ranges::count(own, false, IsIdle) != 1) continue;
    Describe(*std::ranges::find(own, false, IsIdle), step);
    ++described;
  }
  return described == std::ranges::count(iterations, false, IsIdle);
}

FoundSteps ServedSteps(const Trace& trace, std::span<const Iteration> iterations,
                       std::span<const Step> marked) {
  if (std::ranges::all_of(iterations, IsIdle)) return {};
  const std::vector<std::optional<Nanos>> waits = Waits(trace, iterations);

  FoundSteps found{{marked.begin(), marked.end()}};
  if (DescribeBatches(iterations, found.steps)) {
    std::erase_if(found.steps, [](const Step& step) { return !step.requests; });
    for (Step& step : found.steps) {
      const auto own = std::ranges::find(StartingIn(iterations, step.host), false, IsIdle);
      const std::optional<Nanos> wait = waits[static_cast<std::size_t>(&*own - iterations.data())];
      step.host.end = std::min(step.host.end, wait.value_or(step.host.end));
    }
    return found;
  }

  found = {.inferred_from = std::string(iterations[0].batch.stem)};
  for (std::size_t index = 0; index < iterations.size(); ++index) {
    const Iteration& iteration = iterations[index];
    if (IsIdle(iteration)) continue;
    const Nanos marked_until = iteration.marked.end;
    const Nanos end =
        index + 1 < iterations.size()
            ? waits[index].value_or(iterations[index + 1].marked.start)
            : EndOfCalls(trace, iteration.thread,
                         {marked_until, waits[index].value_or(RecordedUntil(trace, marked_until))});
    found.steps.push_back({.number = std::ssize(found.steps),
                           .source = StepSource::kSizedAnnotation,
                           .host = {iteration.marked.start, end},
                           .is_cut = iteration.is_cut,
                           .thread = iteration.thread});
    Describe(iteration, found.steps.back());
  }
  return found;
}

}  // namespace stepscope
