#include "symptoms/host/python_time.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <numeric>
#include <optional>
#include <set>
#include <vector>

#include "base/units.h"
#include "facts/host/own_frame.h"
#include "facts/host/sampled_frames.h"
#include "facts/host/threads.h"
#include "symptoms/host/interruptions.h"
#include "symptoms/host/python_pauses.h"

namespace stepscope {
namespace {

constexpr Nanos kTracerTimePerCall = 500;

using Code = PythonTime::Code;

// Finds whose each pause is.
class PauseSorter {
 public:
  struct Piece {
    Interval span;
    Code code;
    double share = 1;
  };

  explicit PauseSorter(const Facts& facts)
      : facts_(facts),
        trace_(facts.trace),
        thread_(trace_.tracks[facts.steps[0].thread]),
        gil_(facts.Shared<GilWaits>().time) {}

  // Without stacks, only an annotation or an idle GPU makes a pause worth a finding.
  void AddUnknown(Interval pause) {
    const Nanos middle = pause.start + pause.Length() / 2;
    EventId call = trace_.InnermostAt(thread_.calls, middle);
    // One around the whole step says nothing.
    const int step = facts_.StepAt(middle);
    if (call != kNoEvent && (trace_.RoleOf(call) != Role::kNone || step == kNoStep ||
                             trace_.duration[call] * 10 >= facts_.steps[step].host.Length() * 9))
      call = kNoEvent;
    // A host that is slow between all its operators is launch_bound's.
    constexpr Nanos kMostPausesInAStep = 25;
    const bool fills_its_annotation =
        call != kNoEvent && pause.Length() * 2 >= trace_.duration[call];
    if (!fills_its_annotation && step != kNoStep &&
        pause.Length() * kMostPausesInAStep < facts_.steps[step].host.Length())
      return;
    if (call != kNoEvent ? !trace_.FormOf(call).Has(Trait::kBackward) : !trace_.work.empty())
      pieces.push_back({pause, {.function = trace_.NameIfAny(call).value_or("")}});
  }

  void AddTraced(Interval pause) {
    const auto calls = std::ssize(trace_.StartingIn(thread_.frames, pause));
    const Nanos added = std::min(pause.Length(), calls * kTracerTimePerCall);
    if (IsSteady(pause.start)) tracer_time += added;
    ForEachLeaf(pause, [&](EventId leaf, Interval span) {
      if (const auto code = CodeOf(leaf))
        pieces.push_back({span, *code, 1 - Share(added, pause.Length())});
    });
  }

  // Each kind apart, so that no brief pause is named by another kind's samples.
  void AddSampled(std::initializer_list<const IntervalSet*> kinds, Nanos interval) {
    const std::vector<Sample> all = Samples(interval);
    for (const IntervalSet* pauses : kinds) {
      if (!pauses->empty()) NameBySamples(*pauses, all, interval);
    }
    std::ranges::sort(pieces, {}, [](const Piece& piece) { return piece.span.start; });
  }

  std::vector<Piece> pieces;  // In time order.
  std::int64_t samples = 0;
  Nanos tracer_time = 0;

 private:
  struct Sample {
    Nanos instant;
    EventId leaf;
    bool is_used = false;
  };

  [[nodiscard]] bool IsSteady(Nanos instant) const {
    return facts_.IsSteady(facts_.StepAt(instant));
  }

  [[nodiscard]] bool WaitsForGil(const Sample& sample) const {
    return !gil_.Touching({sample.instant, sample.instant + 1}).empty();
  }

  // A pause's edges are exact and a frame's are not, so the samples in a pause share it out. A
  // brief pause may have none, so all of those share theirs.
  void NameBySamples(const IntervalSet& pauses, std::vector<Sample> all, Nanos interval) {
    IntervalSet brief;
    for (const Interval pause : pauses.intervals()) {
      if (pause.Length() * 2 < interval * 3) {
        brief.Add(pause);
        continue;
      }
      const auto first = std::ranges::lower_bound(all, pause.start, {}, &Sample::instant);
      const auto last = std::ranges::lower_bound(all, pause.end, {}, &Sample::instant);
      for (auto sample = first; sample != last; ++sample) {
        sample->is_used = true;
        const std::optional<Code> code = WaitsForGil(*sample) ? std::nullopt : CodeOf(sample->leaf);
        if (!code) continue;
        samples += IsSteady(sample->instant) ? 1 : 0;
        pieces.push_back(
            {{sample == first ? pause.start : std::midpoint(sample[-1].instant, sample->instant),
              sample + 1 == last ? pause.end : std::midpoint(sample->instant, sample[1].instant)},
             *code});
      }
    }
    std::erase_if(
        all, [&](const Sample& sample) { return sample.is_used || !IsSteady(sample.instant); });
    ShareOut(brief, all);
  }

  void ShareOut(const IntervalSet& pauses, const std::vector<Sample>& all) {
    struct Count {
      std::int64_t inside = 0;
      std::int64_t anywhere = 0;
    };
    std::map<std::optional<Code>, Count> counts;
    Count total;
    for (const Sample& sample : all) {
      const int inside = pauses.Touching({sample.instant, sample.instant + 1}).empty() ? 0 : 1;
      total.inside += inside;
      ++total.anywhere;
      if (WaitsForGil(sample)) continue;
      Count& count = counts[CodeOf(sample.leaf)];
      count.inside += inside;
      ++count.anywhere;
    }
    // The instants are rough, so code that is nearly always in an operator strays in now and then.
    const double usual = Share(total.inside, total.anywhere);
    std::erase_if(counts, [&](const auto& entry) {
      const Count& count = entry.second;
      const bool strays = Share(count.inside, count.anywhere) * 2 <= usual;
      if (strays) total.inside -= count.inside;
      return strays || !entry.first;
    });
    for (const auto& [code, count] : counts) samples += count.inside;
    for (const Interval pause : pauses.intervals()) {
      Nanos start = pause.start;
      for (const auto& [code, count] : counts) {
        const auto time = static_cast<Nanos>(static_cast<double>(pause.Length()) *
                                             Share(count.inside, total.inside));
        if (time > 0 && code) pieces.push_back({{start, start + time}, *code});
        start += time;
      }
    }
  }

  // Cuts `window` wherever the innermost frame changes.
  template <typename Visit>
  void ForEachLeaf(Interval window, Visit visit) const {
    EventId leaf = trace_.InnermostAt(thread_.frames, window.start);
    Nanos now = window.start;
    const auto advance = [&](Nanos until) {
      while (leaf != kNoEvent && now < until) {
        const Nanos end = std::clamp(trace_.End(leaf), now, until);
        if (end > now) visit(leaf, Interval{now, end});
        now = end;
        if (trace_.End(leaf) <= now) leaf = trace_.parent[leaf];
      }
      now = until;
    };
    for (const EventId frame : trace_.StartingIn(thread_.frames, {window.start + 1, window.end})) {
      advance(trace_.start[frame]);
      leaf = frame;
    }
    advance(window.end);
  }

  // Where the trace has no instants, they follow roughly from the frames' edges, which lie midway.
  [[nodiscard]] std::vector<Sample> Samples(Nanos interval) const {
    constexpr Nanos kMostInOneFrame = 1000;
    const std::vector<Nanos> known = SampleInstants(trace_);
    std::vector<Sample> all;
    ForEachLeaf(trace_.info.span, [&](EventId leaf, Interval span) {
      for (auto instant = std::ranges::lower_bound(known, span.start);
           instant != known.end() && *instant < span.end; ++instant)
        all.push_back({*instant, leaf});
      if (!known.empty()) return;
      const Nanos count =
          std::clamp<Nanos>((span.Length() + interval / 2) / interval, 1, kMostInOneFrame);
      const Nanos each = span.Length() / count;
      for (Nanos index = 0; index < count; ++index)
        all.push_back({span.start + each * index + each / 2, leaf});
    });
    return all;
  }

  [[nodiscard]] std::optional<Code> CodeOf(EventId leaf) const {
    const OwnFrame own = OwnFrameAround(trace_, leaf);
    if (own.frame == kNoEvent || own.is_frameworks) return std::nullopt;
    const std::string_view callee = trace_.NameIfAny(own.callee).value_or("");
    const EventId caller = OwnFrameAround(trace_, trace_.parent[own.frame]).frame;
    return Code{trace_.Name(own.frame), trace_.NameIfAny(caller).value_or(""), callee};
  }

  const Facts& facts_;
  const Trace& trace_;
  const Track& thread_;
  const IntervalSet& gil_;
};

// A function, in the steps of one phase.
using FunctionUse = std::pair<std::string_view, Phase>;

FunctionUse UseOf(const Facts& facts, const PauseSorter::Piece& piece) {
  const Step* step = facts.StepOrNull(facts.StepAt(piece.span.start));
  return {piece.code.function, step == nullptr ? Phase::kUnknown : step->phase};
}

// What only some steps do is periodic_work's or slow_step's, or a stall that struck by chance.
std::set<FunctionUse> RareUses(const Facts& facts, const std::vector<PauseSorter::Piece>& pieces) {
  constexpr double kLeastShareOfSteps = 0.45;  // So every other step is enough.
  struct Seen {
    std::set<int> steps;
    Nanos time = 0;
  };
  std::map<FunctionUse, Seen> uses;
  for (const PauseSorter::Piece& piece : pieces) {
    const int step = facts.StepAt(piece.span.start);
    if (!facts.IsSteady(step)) continue;
    Seen& seen = uses[UseOf(facts, piece)];
    seen.steps.insert(step);
    seen.time += piece.span.Length();
  }
  std::map<Phase, std::int64_t> steady;
  for (int step = 0; step < std::ssize(facts.steps); ++step)
    steady[facts.steps[step].phase] += facts.IsSteady(step) ? 1 : 0;
  // A brief one may be in every step, and be sampled in few.
  const Nanos sure = 2 * facts.trace.info.sampling_interval.value_or(0);
  std::set<FunctionUse> rare;
  for (const auto& [use, seen] : uses) {
    const std::int64_t steps = std::ssize(seen.steps);
    if (Share(steps, steady[use.second]) < kLeastShareOfSteps && seen.time / steps >= sure)
      rare.insert(use);
  }
  return rare;
}

void SortPauses(const Facts& facts, const PythonPauses& pauses, PauseSorter& sorter) {
  const IntervalSet outside = pauses.between_calls.Union(pauses.element_loops);
  if (pauses.is_sampled) {
    sorter.AddSampled({&outside, &pauses.in_autograd, &pauses.in_chores},
                      facts.trace.info.sampling_interval.value_or(1));
    return;
  }
  const IntervalSet own = outside.Union(pauses.in_autograd)
                              .Union(pauses.in_chores)
                              .Minus(facts.Shared<GilWaits>().time);
  for (const Interval pause : own.intervals()) {
    if (pauses.has_stacks) {
      sorter.AddTraced(pause);
    } else {
      sorter.AddUnknown(pause);
    }
  }
}

}  // namespace

PythonTime::PythonTime(const Facts& facts) {
  // Without operators all is a pause, and without steps a pause may be set-up.
  if (facts.trace.info.Count(Kind::kOperator) == 0 ||
      facts.steps[0].source == StepSource::kWholeTrace)
    return;
  PauseSorter sorter(facts);
  const auto& pauses = facts.Shared<PythonPauses>();
  SortPauses(facts, pauses, sorter);
  samples = sorter.samples;
  tracer_time = sorter.tracer_time;

  const std::set<FunctionUse> rare = RareUses(facts, sorter.pieces);
  const IntervalSet& collecting = facts.Shared<Collections>().time;
  const IntervalSet& steady = facts.Shared<HostTime>().steady;
  for (const PauseSorter::Piece& piece : sorter.pieces) {
    if (rare.contains(UseOf(facts, piece))) continue;
    const double share =
        piece.share * (1 - Share(collecting.LengthWithin(piece.span), piece.span.Length()));
    loss.Add(piece.span, share);
    const Nanos time = steady.LengthWithin(piece.span);
    if (time == 0) continue;
    const auto lost = [&](Nanos part) { return std::llround(share * static_cast<double>(part)); };
    by_code[piece.code] += lost(time);
    in_autograd += lost(pauses.in_autograd.LengthWithin(piece.span));
    in_chores += lost(pauses.in_chores.LengthWithin(piece.span));
    in_element_loops += lost(pauses.element_loops.LengthWithin(piece.span));
  }
  // Half, since a rank that waits for a later one would be the next limit.
  if (Share(loss.InSteadySteps(facts), steady.Length()) < kLeastShare / 2 ||
      (samples > 0 && samples < kFewestSamples))
    loss = {};
}

std::string_view OwnFunctionAt(const Facts& facts, TrackId thread, Nanos instant) {
  const Trace& trace = facts.trace;
  const EventId leaf = trace.InnermostAt(trace.tracks[thread].frames, instant);
  return trace.NameIfAny(OwnFrameAround(trace, leaf).frame).value_or("");
}

}  // namespace stepscope
