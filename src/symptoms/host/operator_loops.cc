#include "symptoms/host/operator_loops.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>

#include "facts/host/threads.h"
#include "facts/interval_cursor.h"
#include "facts/steps/periods.h"
#include "read/dialect/categories.h"
#include "read/dialect/cues.h"
#include "read/dialect/names.h"
#include "symptoms/anomaly_checks.h"
#include "symptoms/host/host_loss.h"
#include "symptoms/host/python_pauses.h"
#include "symptoms/optimizer_time.h"

namespace stepscope {
namespace {

// Symbols [first, end), of which each equals the one `length` later.
struct RepeatedRun {
  [[nodiscard]] std::size_t turns() const { return (end - first) / length; }

  std::size_t first = 0;
  std::size_t end = 0;
  std::size_t length = 0;
};

// Those with enough turns. One may lie in another.
std::vector<RepeatedRun> FindRepeatedRuns(std::span<const std::uint32_t> symbols) {
  std::vector<RepeatedRun> runs;
  for (const Period& period : FindPeriods(symbols)) {
    const std::size_t length = period.length;
    RepeatedRun run;
    for (const std::size_t anchor : period.regular) {
      if (anchor + length <= run.end) continue;
      run = {anchor, anchor + length, length};
      while (run.first > 0 && symbols[run.first - 1] == symbols[run.first - 1 + length])
        --run.first;
      while (run.end < symbols.size() && symbols[run.end] == symbols[run.end - length]) ++run.end;
      if (run.turns() >= OperatorLoops::kFewestTurns) runs.push_back(run);
    }
  }
  return runs;
}

class LoopFinder {
 public:
  LoopFinder(const Facts& facts, const IntervalSet& left_out)
      : trace_(facts.trace),
        thread_(facts.steps[0].thread),
        threads_(facts.Shared<HostThreads>()),
        left_out_(left_out),
        has_backward_(trace_.size()) {
    for (const BackwardLink link : trace_.backward_links) has_backward_[link.forward] = true;
  }

  void Scan(const Step& step, std::vector<OperatorLoops::Loop>& loops) {
    Read(step);
    for (const RepeatedRun run : runs_) {
      const Interval span{trace_.start[forward_[run.first]], trace_.End(forward_[run.end - 1])};
      const auto turn = std::span(forward_).subspan(run.first, run.length);
      const std::int64_t layers = CountLayers(turn);
      if ((layers == 0 || SharesWeights(span, static_cast<std::int64_t>(run.turns()), layers)) &&
          !MustKeepItsTurns(span))
        loops.push_back({span, run.turns(), {turn.begin(), turn.end()}, layers > 0});
    }
  }

 private:
  void Read(const Step& step) {
    forward_.clear();
    weights_.clear();
    std::vector<std::uint32_t> symbols;
    for (const EventId call : threads_.OutermostTouching(thread_, step.host)) {
      if (trace_.FormOf(call).Has(Trait::kAutograd)) {
        if (StoresAGradient(trace_.Name(call))) weights_.push_back(call);
      } else if (!left_out_.Touches(trace_.Span(call))) {
        forward_.push_back(call);
        symbols.push_back(trace_.FormOf(call).name);
      }
    }
    if (symbols == symbols_) return;
    symbols_ = std::move(symbols);
    runs_ = FindRepeatedRuns(symbols_);
  }

  [[nodiscard]] std::span<const EventId> CallsIn(Interval span) const {
    return trace_.StartingIn(trace_.tracks[thread_].calls, span);
  }

  // Those that may have weights, as another library's operator or a compiled region may.
  [[nodiscard]] std::int64_t CountLayers(std::span<const EventId> turn) const {
    return std::ranges::count_if(turn, [&](EventId outer) {
      const Category category = CategoryOfOperator(trace_.Name(outer));
      if (!IsPrimitiveOperator(trace_.Name(outer)) || category == Category::kMatmul ||
          category == Category::kConvolution)
        return true;
      Cues cues;
      for (const EventId call : CallsIn(trace_.Span(outer)))
        cues.Add(CuesOf(trace_, trace_.FormOf(call)));
      return (cues.Has(Cue::kProduct) || cues.Has(Cue::kEmbedding)) &&
             category != Category::kAttention;
    });
  }

  // Each turn has its own backward pass. Or the step's goes through the loop, and ends in about as
  // many weights as one turn uses: frozen layers have fewer, and others more.
  [[nodiscard]] bool SharesWeights(Interval span, std::int64_t turns, std::int64_t layers) const {
    constexpr std::int64_t kMostInALayer = 4;  // With its bias, and those of a norm.
    constexpr std::int64_t kMostAround = 4;
    if (std::ssize(trace_.StartingIn(weights_, span)) * 2 >= turns) return true;
    const std::int64_t weights = std::ssize(weights_);
    if (weights * 4 < layers * 3 || weights > kMostInALayer * layers + kMostAround ||
        weights * 4 >= layers * turns)
      return false;
    const auto has_backward = [&](EventId call) { return has_backward_[call]; };
    return std::ranges::count_if(CallsIn(span), has_backward) >= layers * turns;
  }

  // Such as a pipeline's schedule, or whole steps of training within one mark.
  [[nodiscard]] bool MustKeepItsTurns(Interval span) const {
    return std::ranges::any_of(CallsIn(span), [&](EventId call) {
      return trace_.RoleOf(call) == Role::kCollectiveCall ||
             trace_.RoleOf(call) == Role::kOptimizerStep;
    });
  }

  const Trace& trace_;
  TrackId thread_;
  const HostThreads& threads_;
  IntervalCursor left_out_;
  std::vector<bool> has_backward_;  // By event.
  // Of the step.
  std::vector<EventId> forward_;        // Its outermost calls, but for the backward pass.
  std::vector<std::uint32_t> symbols_;  // Their names.
  std::vector<RepeatedRun> runs_;
  std::vector<EventId> weights_;  // The calls that store their gradients.
};

IntervalSet WithBackwardPass(const Trace& trace, const IntervalSet& forward) {
  BigVector<Interval> backward;
  for (const BackwardLink link : trace.backward_links) {
    if (!forward.Touching(trace.Span(link.forward)).empty())
      backward.push_back(trace.Span(link.backward));
  }
  return forward.Union(IntervalSet::FromUnsorted(std::move(backward)));
}

}  // namespace

OperatorLoops::OperatorLoops(const Facts& facts) {
  const auto& pauses = facts.Shared<PythonPauses>();
  const IntervalSet left_out = TimeInOptimizer(facts)
                                   .Union(facts.Shared<HostTime>().spoken_for)
                                   .Union(facts.Shared<AnomalyChecks>().time)
                                   .Union(pauses.element_loops)
                                   .Union(pauses.in_chores);
  LoopFinder finder(facts, left_out);
  for (int step = 0; step < std::ssize(facts.steps); ++step) {
    if (facts.IsSteady(step)) finder.Scan(facts.steps[step], all);
  }
  if (all.empty()) return;
  BigVector<Interval> spans;
  for (const Loop& loop : all) spans.push_back(loop.span);
  time = WithBackwardPass(facts.trace, IntervalSet::FromUnsorted(std::move(spans))).Minus(left_out);
}

}  // namespace stepscope
