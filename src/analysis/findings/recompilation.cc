#include <fmt/format.h>

#include <set>

#include "analysis/findings/idle_losses.h"
#include "analysis/findings/kinds.h"
#include "analysis/host/threads.h"
#include "base/units.h"

namespace stepscope {

std::optional<Symptom> ObserveRecompilation(const Facts& facts) {
  const IntervalSet compiling = facts.Shared<HostThreads>().TimeIn(Role::kCompile);
  LostTime on_host(facts);
  std::set<int> steps;
  Nanos longest = 0;
  for (const Interval span : compiling.intervals()) {
    on_host.Add(span);
    // The first step has a right to compile.
    const int step = facts.StepAt(span.end - 1);
    if (step == 0 || !facts.IsSteady(step)) continue;
    steps.insert(step);
    longest = std::max(longest, span.Length());
  }
  if (steps.empty()) return std::nullopt;
  const LostTime& lost = facts.trace.work.empty() ? on_host : facts.Shared<IdleLosses>().compile;
  Symptom symptom = lost.Describe(
      "torch.compile holds up the job",
      fmt::format("It compiles in {} after the first, from step {} on, for up to {} at a time.",
                  Counted(std::ssize(steps), "step"), facts.steps[*steps.begin()].number,
                  FormatDuration(longest)),
      "Run with TORCH_LOGS=recompiles to see which guard fails. Pad inputs to a few sizes or pass "
      "dynamic=True, and pass changing numbers as tensors.");
  symptom.lost[0] = 0;
  return symptom;
}

}  // namespace stepscope
