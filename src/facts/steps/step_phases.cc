#include "facts/steps/step_phases.h"

#include <algorithm>
#include <limits>

#include "base/interval_set.h"
#include "base/statistics.h"
#include "facts/steps/host_events.h"
#include "read/dialect/loop_marks.h"

namespace stepscope {
namespace {

// Each capture follows a few eager runs of the same work.
constexpr std::int64_t kMostRunsPerCapture = 3;
// A step with less of a training step's calls runs no model.
constexpr std::int64_t kLeastPartOfTraining = 20;

struct Conduct {
  std::int64_t calls = 0;
  std::int64_t captured_launches = 0;
  bool has_backward = false;
  bool ends_optimizer = false;  // The update comes last: a closure's passes run before it.
  bool starts_optimizer = false;
  bool replays = false;
};

bool Tells(const Form& form) {
  return form.Has(Trait::kBackward) || form.role == Role::kOptimizerStep ||
         form.role == Role::kCaptureBegin;
}

std::vector<Conduct> Observe(const Trace& trace, std::span<const Step> steps) {
  std::vector<Conduct> all(steps.size());
  if (std::ranges::none_of(trace.forms, Tells)) return all;
  const auto at = [&](Nanos instant) -> Conduct* {
    const auto after = std::ranges::partition_point(
        steps, [&](const Step& step) { return step.host.start <= instant; });
    return after != steps.begin() && after[-1].host.Holds(instant)
               ? &all[static_cast<std::size_t>(after - steps.begin()) - 1]
               : nullptr;
  };
  std::vector<std::uint8_t> is_telling;  // By form.
  is_telling.reserve(trace.forms.size());
  for (const Form& form : trace.forms)
    is_telling.push_back(
        Tells(form) || form.role == Role::kCaptureEnd || form.role == Role::kGraphLaunch ? 1 : 0);
  const auto observe = [&](std::span<const EventId> calls, Conduct& conduct, bool& is_capturing) {
    conduct.calls += std::ssize(calls);
    for (const EventId call : calls) {
      if (is_telling[trace.form[call]] == 0 && !is_capturing) continue;
      const Form& form = trace.FormOf(call);
      if (form.role == Role::kCaptureBegin || form.role == Role::kCaptureEnd)
        is_capturing = form.role == Role::kCaptureBegin;
      if (Conduct* last = form.role == Role::kOptimizerStep ? at(trace.End(call) - 1) : nullptr)
        last->ends_optimizer = true;
      conduct.has_backward |= form.Has(Trait::kBackward);
      conduct.starts_optimizer |= form.role == Role::kOptimizerStep;
      conduct.replays |= form.role == Role::kGraphLaunch;
      if (is_capturing && (form.role == Role::kKernelLaunch || form.role == Role::kCopyLaunch))
        ++conduct.captured_launches;
    }
  };
  Conduct between_steps;
  for (const Track& track : trace.tracks) {
    bool is_capturing = false;
    // A step's calls at a time, or those up to the next step.
    for (std::span<const EventId> rest = track.calls; !rest.empty();) {
      const Nanos now = trace.start[rest[0]];
      const auto next = std::ranges::partition_point(
          steps, [&](const Step& step) { return step.host.start <= now; });
      Conduct* const conduct = at(now);
      Nanos until = next == steps.end() ? std::numeric_limits<Nanos>::max() : next->host.start;
      if (conduct != nullptr) until = std::min(until, next[-1].host.end);
      const auto end = std::partition_point(
          rest.begin() + 1, rest.end(), [&](EventId call) { return trace.start[call] < until; });
      observe({rest.begin(), end}, conduct != nullptr ? *conduct : between_steps, is_capturing);
      rest = {end, rest.end()};
    }
  }
  return all;
}

// Whether the optimizer runs in every Nth step, and N is over 1.
bool UpdatesAtIntervals(std::span<const Conduct> all) {
  std::vector<std::size_t> updates;
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (all[index].ends_optimizer) updates.push_back(index);
  }
  if (updates.size() < 2) return false;
  const std::size_t period = updates[1] - updates[0];
  return period > 1 && std::ranges::adjacent_find(updates, [&](std::size_t a, std::size_t b) {
                         return b - a != period;
                       }) == updates.end();
}

void AssignTraining(std::span<const Conduct> all, std::span<Step> steps) {
  const bool shows_optimizer = std::ranges::any_of(all, &Conduct::ends_optimizer);
  const bool hides_backward =
      std::ranges::none_of(all, &Conduct::has_backward) && UpdatesAtIntervals(all);
  const auto only_accumulates = [&](std::size_t index) {
    const Conduct& conduct = all[index];
    return shows_optimizer && !conduct.ends_optimizer &&
           (conduct.has_backward || (hides_backward && conduct.calls > 1));
  };
  // A step may lack its optimizer only because recording began or ended inside it.
  bool job_accumulates = false;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const bool may_lack_it = steps[index].is_cut || (index == 0 && all[0].starts_optimizer);
    job_accumulates |= only_accumulates(index) && !may_lack_it;
  }
  for (std::size_t index = 0; index < steps.size(); ++index) {
    if (steps[index].phase != Phase::kUnknown) continue;
    const Conduct& conduct = all[index];
    if (job_accumulates && only_accumulates(index)) {
      steps[index].phase = Phase::kAccumulate;
    } else if (conduct.has_backward || conduct.ends_optimizer || conduct.starts_optimizer) {
      steps[index].phase = Phase::kTrain;
    }
  }
}

void AssignEvaluation(const Trace& trace, std::span<const Conduct> all, std::span<Step> steps) {
  if (std::ranges::find(steps, Phase::kUnknown, &Step::phase) == steps.end()) return;
  IntervalSet named;
  for (const EventId event : HostEventsWhere(trace, [&](const Form& form) {
         return NamesEvaluation(form.kind, trace.strings[form.name]);
       }))
    named.Add(trace.Span(event));
  std::vector<std::int64_t> training_calls;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    if (Trains(steps[index].phase) && all[index].has_backward)
      training_calls.push_back(all[index].calls);
  }
  const std::optional<std::int64_t> usual =
      training_calls.empty() ? std::nullopt : std::optional(Median(training_calls));

  for (std::size_t index = 0; index < steps.size(); ++index) {
    Step& step = steps[index];
    if (step.phase != Phase::kUnknown) continue;
    // A graph may hold a backward pass, and a cut step may have lost one.
    const bool is_forward_only = usual && !all[index].replays && !step.is_cut &&
                                 all[index].calls > 1 &&
                                 all[index].calls * kLeastPartOfTraining >= *usual;
    if (is_forward_only || named.LengthWithin(step.host) * 2 > step.host.Length())
      step.phase = Phase::kEval;
  }
}

}  // namespace

bool ShowsTraining(const Trace& trace) {
  return std::ranges::any_of(trace.forms, [](const Form& form) {
    return form.Has(Trait::kAutograd) || form.role == Role::kOptimizerStep;
  });
}

void AssignPhases(const Trace& trace, std::span<Step> steps) {
  const std::vector<Conduct> all = Observe(trace, steps);
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const std::int64_t captured = all[index].captured_launches;
    if (steps[index].phase == Phase::kUnknown && captured > 0 &&
        captured * kMostRunsPerCapture >= steps[index].device_events)
      steps[index].phase = Phase::kCapture;
  }
  AssignTraining(all, steps);
  AssignEvaluation(trace, all, steps);
}

}  // namespace stepscope
