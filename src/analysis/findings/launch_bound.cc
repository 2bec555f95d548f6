#include <fmt/format.h>

#include "analysis/findings/idle_losses.h"
#include "analysis/findings/kinds.h"
#include "analysis/statistics.h"
#include "base/units.h"

namespace stepscope {

std::optional<Symptom> ObserveLaunchBound(const Facts& facts) {
  constexpr std::int64_t kFewestKernels = 20;
  const Trace& trace = facts.trace;
  const auto& idle = facts.Shared<IdleLosses>();
  LostTime lost = idle.short_gaps;
  lost.Add(idle.long_gaps);
  if (!lost.Matters()) return std::nullopt;

  std::vector<Nanos> durations;
  std::int64_t in_graphs = 0;
  for (const Work work : trace.work) {
    if (trace.KindOf(work.event) != Kind::kKernel || !facts.IsSteady(facts.StepIndex(work.event)))
      continue;
    durations.push_back(trace.duration[work.event]);
    if (trace.RoleOf(trace.parent[work.event]) == Role::kGraphLaunch) ++in_graphs;
  }
  const std::int64_t kernels = PerSteadyStep(facts, std::ssize(durations));
  const std::string_view overhead =
      trace.info.Count(Kind::kPythonCall) > 0
          ? " Recording Python stacks slows the host, so confirm this without them."
          : "";
  if (idle.long_gaps.total() > idle.short_gaps.total()) {
    return lost.Describe(
        "The GPU waits for the host",
        fmt::format("Most of that is long pauses, in {}.", idle.long_gaps.NameWorst()),
        fmt::format(
            "Shorten that host work, or move it to another thread or process.{}",
            overhead.empty()
                ? " Trace with with_stack=True or `capture --stacks` to see the Python function."
                : overhead));
  }
  if (kernels < kFewestKernels) return std::nullopt;
  const bool uses_graphs = in_graphs * 2 > std::ssize(durations);
  return lost.Describe(
      "The GPU waits for the host to launch work",
      fmt::format("It gets {} {}, half of them shorter than {}.", Counted(kernels, "kernel"),
                  PerStepWords(facts.steps[0]), FormatDuration(Median(durations))),
      fmt::format("{}{}",
                  uses_graphs
                      ? "Capture more of the step in each graph, or give each step more work."
                      : "Launch fewer, larger kernels: use torch.compile (mode=\"reduce-overhead\" "
                        "adds CUDA graphs), fused optimizers, or a larger batch.",
                  overhead));
}

}  // namespace stepscope
