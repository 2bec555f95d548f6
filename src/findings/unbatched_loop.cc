#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "facts/host/own_frame.h"
#include "facts/host/sampled_frames.h"
#include "facts/interval_cursor.h"
#include "findings/engine/phrases.h"
#include "symptoms/host/call_costs.h"
#include "symptoms/host/operator_loops.h"

namespace stepscope::findings::unbatched_loop {
namespace {

// Its subject is the function with the loop, if known, and its detail a turn's operators.
constexpr Measure kTurns{"turns", Unit::kCount};
constexpr Measure kOperatorsInATurn{"operators_per_turn", Unit::kCount};
constexpr Measure kRunsModel{"runs_model", Unit::kFlag};

using Loop = OperatorLoops::Loop;

// The innermost function of the job's own that is on the stack for most of the loops' time.
std::string_view FunctionWith(const Facts& facts, std::span<const Loop* const> loops) {
  constexpr int kMostLevels = 16;
  const Trace& trace = facts.trace;
  IntervalSet looping;
  for (const Loop* loop : loops) looping.Add(loop->span);
  IntervalCursor in_loops(looping);
  std::map<std::string_view, Nanos> times;
  std::map<std::string_view, int> levels;
  Nanos total = 0;
  facts.Shared<FrameSamples>().ForEachStretch(
      facts.steps[0].thread, [&](const FrameSamples::Stretch& stretch) {
        if (!in_loops.Touches({stretch.Middle(), stretch.Middle() + 1})) return;
        total += stretch.span.Length();
        EventId frame = OwnFrameAround(trace, stretch.frame).frame;
        for (int level = 0; frame != kNoEvent && level < kMostLevels; ++level) {
          times[trace.Name(frame)] += stretch.span.Length();
          levels[trace.Name(frame)] = std::max(levels[trace.Name(frame)], level);
          frame = OwnFrameAround(trace, trace.parent[frame]).frame;
        }
      });
  std::erase_if(levels, [&](const auto& entry) { return times[entry.first] * 4 < total * 3; });
  const auto innermost =
      std::ranges::min_element(levels, {}, [](const auto& entry) { return entry.second; });
  return innermost == levels.end() ? "" : innermost->first;
}

// The loops with the most time, of those that are alike. By start.
std::vector<const Loop*> CostliestOf(std::span<const Loop> loops) {
  struct Alike {
    Nanos time = 0;
    std::vector<const Loop*> loops;
  };
  std::map<std::size_t, Alike> by_length;
  for (const Loop& loop : loops) {
    Alike& alike = by_length[loop.turn.size()];
    alike.time += loop.span.Length();
    alike.loops.push_back(&loop);
  }
  std::vector<const Loop*> costliest =
      std::ranges::max_element(by_length, {}, [](const auto& entry) {
        return entry.second.time;
      })->second.loops;
  std::ranges::sort(costliest, {}, [](const Loop* loop) { return loop->span.start; });
  return costliest;
}

std::optional<Symptom> Observe(const Facts& facts) {
  const Trace& trace = facts.trace;
  const auto& costs = facts.Shared<CallCosts>();
  if (costs.loss.empty()) return std::nullopt;
  Symptom symptom = costs.loss.ToSymptom(facts);
  const std::vector<const Loop*> costliest = CostliestOf(costs.loops.all);
  const Loop& example = *costliest[costliest.size() / 2];
  symptom.where = example.span;
  symptom.evidence.Add(kTurns, example.turns, FunctionWith(facts, costliest),
                       ListOperators(trace, example.turn));
  symptom.evidence.Add(kOperatorsInATurn, example.turn.size());
  symptom.evidence.Add(kRunsModel, example.runs_model);
  return symptom;
}

std::string AdviceFor(const Evidence& evidence) {
  if (evidence.Integer(kRunsModel) != 0)
    return "If it takes one sample or a few at a time, pass the whole batch; torch.func.vmap gives "
           "each sample's gradient. If each turn needs the last one's result, use a layer with the "
           "loop inside, such as nn.LSTM.";
  return "Replace it with operators on whole tensors, or with torch._foreach_* for a list such as "
         "the parameters. If it only logs, run it in fewer steps.";
}

Wording Word(const Finding& finding) {
  const Evidence& evidence = finding.evidence;
  const Evidence::Item loop = evidence.Top(kTurns);
  return {fmt::format("A loop makes {} of {} each ({}){}. Calling them once for all turns "
                      "would save {}, as an estimate.",
                      Counted(evidence.Integer(kTurns), "turn"),
                      Counted(evidence.Integer(kOperatorsInATurn), "small operator"), loop.detail,
                      loop.subject.empty() ? "" : ", in " + loop.subject, Cost(finding)),
          AdviceFor(evidence)};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "unbatched_loop",
      .title = "A loop repeats small operators",
      .saving = fmt::format(
          "An estimate: in the loop and its backward pass, each operator takes {} less, "
          "and neither the Python between them nor adding up gradients takes time",
          FormatDuration(CallCosts::kTimePerCall)),
      .threshold = fmt::format("{}, for {} turns or more. Only without a GPU.",
                               Percent(CallCosts::kLeastShare), OperatorLoops::kFewestTurns),
      .observe = Observe,
      .least_share = CallCosts::kLeastShare,
      .saves_at_most_its_loss = true,
      .word = Word,
  };
}

}  // namespace stepscope::findings::unbatched_loop
