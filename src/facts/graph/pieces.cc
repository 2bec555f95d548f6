#include "facts/graph/pieces.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "base/interval_set.h"
#include "facts/comm/collective.h"
#include "facts/host/threads.h"

namespace stepscope {
namespace {

// The engine's operators come one by one, so those with no other operator between are joined.
IntervalSet BackwardPasses(const Facts& facts) {
  const Trace& trace = facts.trace;
  const auto& threads = facts.Shared<HostThreads>();
  BigVector<Interval> spans;
  for (const EventId call : threads.backward()) {
    if (threads.IsStepping(trace.TrackIdOf(call))) spans.push_back(trace.Span(call));
  }
  const IntervalSet calls = IntervalSet::FromUnsorted(std::move(spans));
  IntervalSet passes;
  int step = kNoStep;
  std::span<const EventId> later;  // The calls of its thread that end after the last gap began.
  for (const Interval span : calls.intervals()) {
    const Interval gap{passes.empty() ? span.start : passes.intervals().back().end, span.start};
    if (step == kNoStep || !facts.steps[step].span.Holds(span.start)) {
      step = facts.StepAt(span.start);
      later = threads.Outermost(facts.steps[std::max(step, 0)].thread);
    }
    const auto has_ended = [&](EventId call) { return trace.End(call) <= gap.start; };
    if (!later.empty() && has_ended(later[0]))
      later = {std::ranges::partition_point(later, has_ended), later.end()};
    const bool continues = later.empty() || trace.start[later[0]] >= gap.end;
    passes.Add({continues ? gap.start : span.start, span.end});
  }
  return passes;
}

}  // namespace

Pieces::Pieces(const Facts& facts) {
  const IntervalSet backward = BackwardPasses(facts);
  std::vector<Nanos> cuts = {std::numeric_limits<Nanos>::min()};
  for (const Step& step : facts.steps) cuts.insert(cuts.end(), {step.host.start, step.host.end});
  for (const Interval pass : backward.intervals()) cuts.insert(cuts.end(), {pass.start, pass.end});
  const auto& collectives = facts.Shared<TraceCollectives>();
  for (const Collective& collective : collectives.all) {
    if (collectives.shapes[collective.shape].IsPointToPoint()) cuts.push_back(collective.issued);
  }
  std::ranges::sort(cuts);
  cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());

  auto next_step = facts.steps.begin();
  for (const Nanos cut : cuts) {
    Piece& piece = pieces_.emplace_back(Piece{cut});
    while (next_step != facts.steps.end() && next_step->host.start <= cut) ++next_step;
    if (next_step == facts.steps.begin() || !next_step[-1].host.Holds(cut)) continue;
    piece.step = static_cast<int>(next_step - facts.steps.begin()) - 1;
    const std::span<const Interval> passes = backward.Touching(next_step[-1].host);
    if (!backward.Touching({cut, cut + 1}).empty()) {
      piece.pass = Pass::kBackward;
    } else if (passes.empty() || cut < passes.back().start) {
      piece.pass = Pass::kForward;
    }
  }
}

std::uint32_t Pieces::At(Nanos instant) const {
  const auto after = std::ranges::upper_bound(pieces_, instant, {}, &Piece::start);
  return static_cast<std::uint32_t>(after - pieces_.begin()) - 1;
}

}  // namespace stepscope
