#include <fmt/format.h>

#include <map>

#include "base/error.h"
#include "base/statistics.h"
#include "base/text.h"
#include "facts/steps/evaluation_steps.h"
#include "facts/steps/repeated_steps.h"
#include "facts/steps/step.h"

namespace stepscope {
namespace {

using Marks = std::vector<EventId>;  // On one thread, by start, not overlapping.

// Servers put a counter or the batch's size into each step's name.
std::string Stem(std::string_view name) {
  std::string stem;
  int depth = 0;
  for (const char c : name) {
    if (c == '(' || c == '[') ++depth;
    if (depth == 0 && !IsDigit(c)) stem += c;
    if ((c == ')' || c == ']') && depth > 0) --depth;
  }
  stem.erase(stem.find_last_not_of(" _-#:") + 1);
  return stem.empty() ? std::string(name) : stem;
}

// Groups the outermost events by thread and by `key_of` their form. An empty key leaves one out.
template <typename KeyOf>
std::map<std::pair<std::string, TrackId>, Marks> Candidates(const Trace& trace, KeyOf key_of) {
  std::map<std::pair<std::string, TrackId>, Marks> groups;
  std::vector<Marks*> group_of(trace.forms.size());
  for (FormId id = 0; id < trace.forms.size(); ++id) {
    const Form& form = trace.forms[id];
    if (!IsCall(form.kind) && form.kind != Kind::kPythonCall) continue;
    // Samples merge some calls and miss others.
    if (form.Has(Trait::kSampled)) continue;
    if (const std::string key = key_of(form); !key.empty())
      group_of[id] = &groups[{key, form.track}];
  }
  if (groups.empty()) return groups;
  for (const Track& track : trace.tracks) {
    for (const auto* list : {&track.calls, &track.frames}) {
      for (const EventId event : *list) {
        Marks* marks = group_of[trace.form[event]];
        if (marks != nullptr && (marks->empty() || trace.End(marks->back()) <= trace.start[event]))
          marks->push_back(event);
      }
    }
  }
  return groups;
}

double ShareCovered(const Trace& trace, const Marks& marks) {
  std::int64_t calls = 0;
  const Track& track = trace.TrackOf(marks[0]);
  for (const EventId mark : marks)
    calls += std::ssize(trace.StartingIn(track.calls, trace.Span(mark)));
  return static_cast<double>(calls) /
         static_cast<double>(std::max<std::size_t>(1, track.calls.size()));
}

// For marks that wrap a step.
std::vector<Step> Extents(const Trace& trace, const Marks& marks) {
  const bool is_sized = std::ranges::any_of(marks, [&](EventId mark) {
    return trace.Name(mark) != trace.Name(marks[0]) &&
           ContainsAny(trace.Name(mark), {"(", "[", "="});
  });
  std::vector<Step> steps;
  for (const EventId mark : marks) {
    steps.push_back({.number = std::ssize(steps),
                     .source = is_sized ? StepSource::kSizedAnnotation : StepSource::kAnnotation,
                     .host = trace.Span(mark),
                     .thread = trace.TrackIdOf(mark)});
  }
  return steps;
}

// Recording rarely begins just as a step does.
void FlagLateStart(const Trace& trace, std::span<Step> steps) {
  std::vector<std::int64_t> calls;
  std::vector<Nanos> lengths;
  std::vector<Nanos> leads;  // Before the first call.
  for (const Step& step : steps) {
    if (step.phase != steps[0].phase) continue;
    calls.push_back(CallsIn(trace, step.host));
    lengths.push_back(step.host.Length());
    const auto own = trace.StartingIn(trace.tracks[step.thread].calls, step.host);
    leads.push_back(own.empty() ? 0 : trace.start[own[0]] - step.host.start);
  }
  if (calls.size() < 2) return;
  const auto usual = [](const auto& values) { return Median({values.begin() + 1, values.end()}); };
  // One missed call can be most of a step's time, and so can Python before its first call.
  const bool lacks_its_lead =
      usual(leads) * 10 > usual(lengths) && lengths[0] * 10 < usual(lengths) * 9;
  steps[0].is_cut =
      calls[0] * 10 < usual(calls) * 9 || lengths[0] * 5 < usual(lengths) * 4 || lacks_its_lead;
}

// For marks that end a step.
std::vector<Step> Periods(const Trace& trace, const Marks& marks, StepSource source) {
  const Track& track = trace.TrackOf(marks[0]);
  Nanos start =
      std::min(trace.start[marks[0]], trace.start[track.calls.empty() ? marks[0] : track.calls[0]]);
  std::vector<Step> steps;
  for (const EventId mark : marks) {
    steps.push_back({.number = std::ssize(steps),
                     .source = source,
                     .host = {start, trace.End(mark)},
                     .thread = trace.TrackIdOf(mark)});
    start = trace.End(mark);
  }
  if (source == StepSource::kOptimizer) steps = SplitOffEvaluation(trace, steps);
  FlagLateStart(trace, steps);
  return steps;
}

// Optimizers that run one after another, with no backward pass between, end one step together.
Marks LastOfEachBurst(const Trace& trace, const Marks& marks) {
  BigVector<Nanos> backward;
  for (const BackwardLink link : trace.backward_links)
    backward.push_back(trace.start[link.backward]);
  std::sort(backward.begin(), backward.end());
  Marks ends;
  for (const EventId mark : marks) {
    if (!ends.empty()) {
      const Interval between{trace.End(ends.back()), trace.start[mark]};
      const bool has_work = backward.empty() ? CallsIn(trace, between) > 1
                                             : std::ranges::lower_bound(backward, between.start) !=
                                                   std::ranges::lower_bound(backward, between.end);
      if (!has_work && (backward.empty() || between.start > backward.front())) ends.pop_back();
    }
    ends.push_back(mark);
  }
  return ends;
}

Marks Largest(const std::map<std::pair<std::string, TrackId>, Marks>& groups) {
  const auto largest =
      std::ranges::max_element(groups, {}, [](const auto& group) { return group.second.size(); });
  return largest == groups.end() ? Marks() : largest->second;
}

constexpr double kWrapsMostCalls = 0.5;

FoundSteps ByMarker(const Trace& trace, std::string_view marker) {
  const auto matching = [&](auto matches) {
    return Largest(Candidates(trace, [&](const Form& form) {
      return std::string(matches(trace.strings[form.name]) ? marker : "");
    }));
  };
  Marks marks =
      matching([&](std::string_view name) { return name == marker || Stem(name) == marker; });
  if (marks.empty())
    marks = matching([&](std::string_view name) { return Contains(name, marker); });
  if (marks.empty()) {
    throw Error(
        fmt::format("{} has no host event with \"{}\" in its name to mark steps. The ops table "
                    "lists the names.",
                    trace.info.file, marker));
  }
  return {ShareCovered(trace, marks) >= kWrapsMostCalls
              ? Extents(trace, marks)
              : Periods(trace, marks, StepSource::kAnnotation),
          std::string(marker)};
}

FoundSteps ByRepeatingAnnotation(const Trace& trace) {
  const auto groups = Candidates(trace, [&](const Form& form) {
    return form.kind == Kind::kAnnotation && form.role == Role::kNone
               ? Stem(trace.strings[form.name])
               : "";
  });
  FoundSteps found;
  double most_calls = 0;
  for (const auto& [key, marks] : groups) {
    if (marks.size() < 2) continue;
    const double coverage = ShareCovered(trace, marks);
    const double calls = coverage * static_cast<double>(trace.tracks[key.second].calls.size());
    if (coverage < kWrapsMostCalls || calls <= most_calls) continue;
    most_calls = calls;
    found = {Extents(trace, marks), key.first};
  }
  // A side thread's loop is not the job's.
  return most_calls * 5 >= static_cast<double>(CallsIn(trace, trace.info.span)) ? found
                                                                                : FoundSteps();
}

}  // namespace

FoundSteps InferSteps(const Trace& trace, std::string_view marker) {
  if (!marker.empty()) return ByMarker(trace, marker);
  const Marks ends =
      LastOfEachBurst(trace, Largest(Candidates(trace, [](const Form& form) {
                        return std::string(form.role == Role::kOptimizerStep ? "optimizer" : "");
                      })));
  if (ends.size() >= 2) return {Periods(trace, ends, StepSource::kOptimizer), "Optimizer.step"};
  return OrRepeatedSteps(trace, ByRepeatingAnnotation(trace));
}

}  // namespace stepscope
