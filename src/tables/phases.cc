#include "tables/phases.h"

#include "base/quantile.h"
#include "base/statistics.h"
#include "run/batch_cost.h"
#include "run/phases.h"
#include "tables/engine/table_spec.h"

namespace stepscope {
namespace {

Cell TokensPerSecond(std::span<const StepRef> steps) {
  double tokens = 0;
  double time = 0;
  for (const StepRef ref : steps) {
    if (!ref.step->tokens) continue;
    tokens += static_cast<double>(*ref.step->tokens);
    time += static_cast<double>(ref.step->span.Length());
  }
  return RatioOrNull(tokens * kSecond, time);
}

void PhasesFromRun(const Run& run, const Query& query, Table& table) {
  const std::vector<StepRef> all = StepsOfAllPhases(run, query);
  if (all.empty() || all[0].step->source == StepSource::kWholeTrace) return;
  for (const auto& [phase, steps] : ByPhase(all)) {
    std::vector<Nanos> durations;
    durations.reserve(steps.size());
    for (const StepRef ref : steps) durations.push_back(ref.step->span.Length());
    std::ranges::sort(durations);
    const std::optional<std::int64_t> tokens = MedianOf(steps, &Step::tokens);
    std::vector<NamedCell> row = {{"phase", TextOrNull(NameOf(phase))},
                                  {"steps", steps.size()},
                                  {"share", RatioOrNull(TimeIn(steps), TimeIn(all))},
                                  {"step_ns", RatioOrNull(TimeIn(steps), steps.size())},
                                  {"median_step_ns", Median(durations)},
                                  {"p99_step_ns", std::llround(Quantile(durations, 0.99))},
                                  {"requests", MedianOf(steps, &Step::requests)},
                                  {"tokens", tokens},
                                  {"tokens_per_s", TokensPerSecond(steps)}};
    if (const auto cost = FitBatchCost(steps, tokens ? &Step::tokens : &Step::requests))
      row.insert(row.end(), {{"fixed_ns", cost->fixed},
                             {tokens ? "per_token_ns" : "per_request_ns", cost->each}});
    table.Add(row);
  }
}

}  // namespace

std::optional<std::int64_t> MedianOf(std::span<const StepRef> steps,
                                     std::optional<std::int64_t> Step::*count) {
  std::vector<std::int64_t> counts;
  for (const StepRef ref : steps) {
    if (const std::optional<std::int64_t> own = ref.step->*count) counts.push_back(*own);
  }
  return counts.empty() ? std::nullopt : std::optional(Median(std::move(counts)));
}

TableSpec PhasesTable() {
  return {
      .name = "phases",
      .row = "a phase of a run's steps",
      .rows = Rows::kPerRun,
      .fields =
          {
              {"phase", Unit::kText, "As in the steps table. Null if unknown."},
              {"steps", Unit::kCount,
               "Its steady steps, on all ranks. If the run has none, its warm-ups, and then its "
               "cut steps."},
              {"share", Unit::kShare, "Of the time in all rows' steps."},
              {"step_ns", Unit::kDuration, "The mean step."},
              {"median_step_ns", Unit::kDuration, "The median step."},
              {"p99_step_ns", Unit::kDuration, "The 99th percentile, interpolated."},
              {"requests", Unit::kCount, "The median number in a step."},
              {"tokens", Unit::kCount, "Likewise."},
              {"tokens_per_s", Unit::kNumber,
               "Its steps' tokens over their time. Ranks are not added up, since those that share "
               "a model process the same tokens."},
              {"fixed_ns", Unit::kDuration,
               "What a step costs whatever its batch, from a fitted line. Null if the batch varies "
               "too little, or does not explain the times."},
              {"per_token_ns", Unit::kDuration, "What each token adds to that."},
              {"per_request_ns", Unit::kDuration, "Or each request, where tokens are unknown."},
          },
      .if_empty = "No steps were found. Name the event that marks one with --step-marker.",
      .from_run = PhasesFromRun,
  };
}

}  // namespace stepscope
