#include "base/statistics.h"
#include "facts/steps/batch_steps.h"
#include "facts/steps/carried_steps.h"
#include "facts/steps/host_events.h"
#include "facts/steps/missing_work.h"
#include "facts/steps/served_steps.h"
#include "facts/steps/step.h"
#include "facts/steps/step_phases.h"
#include "read/dialect/names.h"
#include "trace/grafts.h"

namespace stepscope {
namespace {

std::vector<Step> MarkedSteps(const Trace& trace) {
  std::vector<Step> steps;
  for (const EventId mark : trace.step_marks) {
    Step& step = steps.emplace_back();
    step.number = StepNumberIn(trace.Name(mark)).value_or(std::ssize(steps));
    step.host = trace.Span(mark);
    step.thread = trace.TrackIdOf(mark);
    step.is_cut = IsPartlyRecorded(trace, mark) ||
                  SharedText(trace, trace.FormOf(mark), "held up by recorder") == "true";
  }
  return steps;
}

Step WholeTrace(const Trace& trace) {
  std::optional<Interval> host;
  for (const Track& track : trace.tracks) {
    for (const EventId call : track.calls) {
      if (trace.parent[call] == kNoEvent)
        host = trace.Span(call).Hull(host.value_or(trace.Span(call)));
    }
  }
  const auto busiest = std::ranges::max_element(
      trace.tracks, {}, [](const Track& track) { return track.calls.size(); });
  return {.source = StepSource::kWholeTrace,
          .host = host.value_or(trace.info.span),
          .thread = static_cast<TrackId>(busiest - trace.tracks.begin())};
}

// The device runs behind the host, so a step lasts until its own device work has ended, and the
// next one begins only then.
void StretchOverDeviceWork(const Trace& trace, std::span<Step> steps) {
  for (Step& step : steps) step.span = step.host;
  std::optional<Nanos> first_own_start;
  for (const Work work : trace.work) {
    const int index = StepOf(trace, steps, work.event);
    if (index == kNoStep) continue;
    if (index == 0 && !first_own_start) first_own_start = trace.start[work.event];
    Step& step = steps[static_cast<std::size_t>(index)];
    step.span.end = std::max(step.span.end, trace.End(work.event));
    ++step.device_events;
  }

  Nanos cursor = steps[0].host.start;
  for (const Work work : trace.work) {
    if (!first_own_start || trace.start[work.event] >= *first_own_start) break;
    if (trace.End(work.event) <= *first_own_start && StepOf(trace, steps, work.event) == kNoStep) {
      cursor = std::max(cursor, trace.End(work.event));
    }
  }
  for (Step& step : steps) {
    if (step.missing_work.Length() > 0) cursor = std::max(cursor, step.missing_work.end);
    step.span.start = std::max(cursor, step.host.start);
    cursor = step.span.end = std::max(step.span.start, step.span.end);
  }
}

// Kineto writes operators first and device work last, so a truncated file lacks the later steps'
// kernels even where it has their operators.
Nanos CompleteUntil(const Trace& trace) {
  std::array<std::optional<Nanos>, 2> latest;
  for (const EventId event : EventRange{0, RecordedEvents(trace)}) {
    if (!IsCall(trace.KindOf(event))) continue;
    std::optional<Nanos>& time = latest[trace.KindOf(event) == Kind::kRuntimeCall ? 1 : 0];
    time = std::max(time, std::optional(trace.start[event]));
  }
  return std::min(latest[0].value_or(trace.info.span.end), latest[1].value_or(trace.info.span.end));
}

void FlagCutSteps(const Trace& trace, std::span<Step> steps) {
  Nanos complete_until = trace.info.truncated ? CompleteUntil(trace) : trace.info.span.end;
  // In a file joined from several recordings, an end that has steps after it is not the last.
  if (const auto end = trace.info.recording_end; end && *end >= steps.back().host.start)
    complete_until = std::min(complete_until, *end);
  for (Step& step : steps) {
    const std::int64_t lost = std::ssize(trace.StartingIn(trace.lost_launches, step.host));
    const bool lost_its_work = !trace.work.empty() && lost * 4 > step.device_events;
    step.is_cut = step.is_cut || lost_its_work || step.host.end > complete_until;
  }
}

// Leaving the profiler just after its step() leaves a stub of one more step.
void FlagStub(const Trace& trace, std::span<Step> steps) {
  Step& last = steps.back();
  if (last.requests) return;  // It has a whole pass, however small.
  const std::span<const Step> earlier = steps.first(steps.size() - 1);
  const bool has_peers = std::ranges::find(earlier, last.phase, &Step::phase) != earlier.end();
  // A lone forward pass at the end may be what is left of a training step.
  if (!has_peers && last.phase != Phase::kUnknown && last.phase != Phase::kEval) return;
  constexpr int kCompared = 16;
  const std::int64_t last_calls = CallsIn(trace, last.host);
  int compared = 0;
  for (auto step = earlier.rbegin(); step != earlier.rend() && compared < kCompared; ++step) {
    if (has_peers && step->phase != last.phase) continue;
    if (last_calls * 2 >= CallsIn(trace, step->host) ||
        last.host.Length() * 2 >= step->host.Length())
      return;
    ++compared;
  }
  if (compared == 0) return;
  last.is_cut = true;
  if (!has_peers) last.phase = Phase::kUnknown;
}

// Whether `step` has no reason to be faster than `first`.
bool DoesAsMuch(const Step& step, const Step& first) {
  if (first.phase == Phase::kUnknown) return true;
  const bool hides_its_size = first.requests && !first.tokens && first.phase != Phase::kDecode;
  return step.phase == first.phase && !hides_its_size && step.requests >= first.requests &&
         step.tokens >= first.tokens;
}

void FlagWarmUp(std::span<Step> steps) {
  std::vector<Nanos> later;
  for (const Step& step : steps.subspan(1)) {
    if (!step.is_cut && DoesAsMuch(step, steps[0])) later.push_back(step.span.Length());
  }
  if (later.empty()) return;
  const Nanos usual = Median(later);
  steps[0].is_warm_up = steps[0].span.Length() > usual + usual / 5;
}

FoundSteps HostIntervals(const Trace& trace, std::string_view marker) {
  // A job that trains on what it generates has the training loop's steps.
  const std::vector<Iteration> iterations =
      ShowsTraining(trace) && marker.empty() ? std::vector<Iteration>() : FindIterations(trace);
  if (!marker.empty()) {
    FoundSteps named = InferSteps(trace, marker);
    DescribeBatches(iterations, named.steps);
    return named;
  }
  std::vector<Step> marked = MarkedSteps(trace);
  if (FoundSteps served = ServedSteps(trace, iterations, marked); !served.steps.empty())
    return served;
  if (FoundSteps batches = BatchSteps(trace); !batches.steps.empty()) return batches;
  return marked.empty() ? InferSteps(trace, marker) : FoundSteps{std::move(marked)};
}

}  // namespace

std::int64_t CallsIn(const Trace& trace, Interval window) {
  std::int64_t calls = 0;
  for (const Track& track : trace.tracks)
    calls += std::ssize(trace.StartingIn(track.calls, window));
  return calls;
}

int StepOf(const Trace& trace, std::span<const Step> steps, EventId event) {
  const bool on_device = IsOnDevice(trace.KindOf(event));
  const EventId host_event = on_device ? trace.parent[event] : event;
  if (host_event == kNoEvent) return kNoStep;
  const Nanos start = trace.start[host_event];
  // Events are mostly asked about in time order, so the last answer is tried first.
  thread_local std::size_t begun = 0;
  const auto has_begun = [&](const Step& step) { return step.host.start <= start; };
  if (begun == 0 || begun > steps.size() || !has_begun(steps[begun - 1]) ||
      (begun < steps.size() && has_begun(steps[begun])))
    begun =
        static_cast<std::size_t>(std::ranges::partition_point(steps, has_begun) - steps.begin());
  if (begun == 0) return kNoStep;
  const Nanos end = steps[begun - 1].host.end;
  return (on_device ? trace.End(host_event) <= end : start < end) ? static_cast<int>(begun) - 1
                                                                  : kNoStep;
}

FoundSteps FindSteps(const Trace& trace, std::string_view marker) {
  if (std::optional<FoundSteps> carried = CarriedSteps(trace, marker)) {
    StretchOverDeviceWork(trace, carried->steps);
    return *std::move(carried);
  }
  FoundSteps found = HostIntervals(trace, marker);
  std::vector<Step>& steps = found.steps;
  if (steps.empty()) steps.push_back(WholeTrace(trace));
  steps[0].missing_work = WaitForMissingWork(trace, steps[0]);
  StretchOverDeviceWork(trace, steps);
  if (steps[0].source != StepSource::kWholeTrace) FlagCutSteps(trace, steps);
  AssignPhases(trace, steps);
  FlagStub(trace, steps);
  FlagWarmUp(steps);
  return found;
}

}  // namespace stepscope
