#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/units.h"
#include "facts/host/places.h"
#include "facts/host/threads.h"
#include "findings/engine/phrases.h"
#include "read/dialect/patterns.h"

namespace stepscope::findings::graph_breaks {
namespace {

// In a step. A single break costs little.
constexpr std::int64_t kFewestBreaks = 2;

constexpr Measure kBreaks{"breaks", Unit::kNumber, Combine::kPerStep};
constexpr Measure kBreaksAt{"breaks_at", Unit::kNumber, Combine::kPerStep};
constexpr Measure kHasStacks{"has_stacks", Unit::kFlag};

struct Break {
  EventId resumed = kNoEvent;  // The region after it.
  EventId eager = kNoEvent;    // The operator before that, if it is known to be eager.
};

class BreakFinder {
 public:
  explicit BreakFinder(const Trace& trace) : trace_(trace) {
    frames_.reserve(trace.forms.size());
    for (const Form& form : trace.forms)
      frames_.push_back(CompiledFrameIn(trace.strings[form.name]));
  }

  [[nodiscard]] bool HasRegions() const {
    return std::ranges::any_of(frames_, [](const auto& frame) { return frame.has_value(); });
  }
  [[nodiscard]] std::optional<std::int64_t> FrameOf(EventId call) const {
    return call == kNoEvent ? std::nullopt : frames_[trace_.form[call]];
  }

  // After a break, the rest of the function is a region inside that of its beginning.
  void AddNested(std::span<const EventId> calls, std::vector<Break>& breaks) const {
    EventId last = kNoEvent;  // Of the operators directly in a region.
    for (const EventId call : calls) {
      if (!trace_.FormOf(call).OwnsWork() || !FrameOf(trace_.op[call])) continue;
      if (FrameOf(call)) {
        const bool is_cause = last != kNoEvent && trace_.op[last] == trace_.op[call] &&
                              ReadsValues(trace_.Name(last));
        breaks.push_back({call, is_cause ? last : kNoEvent});
      }
      if (!LooksUpCompiledCode(trace_.Name(call))) last = call;
    }
  }

  // A break in a loop makes Dynamo skip the function, and compile each that it calls. A model and
  // its loss, repeated layers, or small helpers in an eager model are compiled apart on purpose.
  void AddAlternating(std::span<const EventId> outermost, std::vector<Break>& breaks) const {
    constexpr Nanos kMostEagerPerCompiled = 4;
    std::vector<Break> found;
    std::set<std::optional<std::int64_t>> seen;
    EventId eager = kNoEvent;
    Nanos compiled = 0;
    Interval all;
    for (const EventId call : outermost) {
      if (trace_.FormOf(call).Has(Trait::kAutograd)) break;
      if (!FrameOf(call)) {
        if (!LooksUpCompiledCode(trace_.Name(call))) eager = call;
        continue;
      }
      if (seen.empty()) all.start = trace_.start[call];
      if (seen.insert(FrameOf(call)).second && seen.size() > 1 && eager != kNoEvent)
        found.push_back({call, eager});
      eager = kNoEvent;
      compiled += trace_.duration[call];
      all.end = trace_.End(call);
    }
    if (std::ssize(found) >= kFewestBreaks &&
        all.Length() - compiled <= kMostEagerPerCompiled * compiled)
      breaks.insert(breaks.end(), found.begin(), found.end());
  }

 private:
  const Trace& trace_;
  std::vector<std::optional<std::int64_t>> frames_;  // By form.
};

// The user's function that the region runs, which is the first to begin in it.
std::string LineOf(const Trace& trace, const Places& places, EventId region) {
  for (const EventId frame : trace.StartingIn(trace.TrackOf(region).frames, trace.Span(region))) {
    if (places.IsUserCode(frame) && !trace.FormOf(frame).Has(Trait::kSampled))
      return BrokenFunction(trace.Name(frame));
  }
  return "";
}

std::optional<Symptom> Observe(const Facts& facts) {
  const Trace& trace = facts.trace;
  const BreakFinder finder(trace);
  if (!finder.HasRegions()) return std::nullopt;
  const bool serves = JobKind::From(facts).serves;
  std::vector<Break> breaks;
  std::int64_t steady = 0;
  for (int index = 0; index < std::ssize(facts.steps); ++index) {
    if (!facts.IsSteady(index)) continue;
    const Step& step = facts.steps[index];
    ++steady;
    finder.AddNested(trace.StartingIn(trace.tracks[step.thread].calls, step.host), breaks);
    // Without steps, different regions may be different programs.
    if (!serves && step.source != StepSource::kWholeTrace)
      finder.AddAlternating(facts.Shared<HostThreads>().OutermostTouching(step.thread, step.host),
                            breaks);
  }
  if (breaks.empty() || std::ssize(breaks) < kFewestBreaks * steady) return std::nullopt;

  Symptom symptom = Symptom::At(facts, trace.Span(breaks[0].resumed));
  const Places places(facts);
  symptom.evidence.Add(kBreaks, breaks.size());
  for (const Break& at : breaks) {
    symptom.evidence.Add(kBreaksAt, 1,
                         at.eager == kNoEvent
                             ? fmt::format("the code before {}", trace.Name(at.resumed))
                             : std::string(trace.Name(at.eager)),
                         LineOf(trace, places, at.resumed));
  }
  symptom.evidence.Add(kHasStacks,
                       trace.info.Count(Kind::kPythonCall) > 0 && !HasSampledFrames(trace));
  return symptom;
}

Wording Word(const Finding& finding) {
  const Evidence& evidence = finding.evidence;
  return {
      fmt::format("Compiled code gives way to eager code {} {}, above all at {}. Nothing is fused "
                  "across a graph break, and each costs the host a check of guards.",
                  Counted(evidence.Integer(kBreaks), "time"), PerStep(finding),
                  NamePlaces(evidence, kBreaksAt)),
      fmt::format("Run with TORCH_LOGS=graph_breaks, or pass fullgraph=True, to see {}. Move "
                  ".item(), printing and branches on a tensor's value out of the compiled code, or "
                  "use torch.where or torch.cond.",
                  evidence.Integer(kHasStacks) != 0 ? "each reason" : "each line and reason")};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "graph_breaks",
      .title = "Compiled code alternates with eager code",
      .saving = "Null",
      .threshold = fmt::format("{} breaks in a step", kFewestBreaks),
      .observe = Observe,
      .word = Word,
  };
}

}  // namespace stepscope::findings::graph_breaks
