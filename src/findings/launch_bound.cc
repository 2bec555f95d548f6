#include <fmt/format.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/statistics.h"
#include "base/units.h"
#include "facts/comm/collective.h"
#include "facts/host/threads.h"
#include "findings/engine/phrases.h"
#include "symptoms/idle_losses.h"

namespace stepscope::findings::launch_bound {
namespace {

constexpr double kLeastShare = 0.10;
// With fewer in a step, launching is not what takes the time.
constexpr std::int64_t kFewestKernels = 20;

constexpr Measure kShortGaps{"short_gaps_ns", Unit::kDuration, Combine::kPerStep};
constexpr Measure kLongGaps{"long_gaps_ns", Unit::kDuration, Combine::kPerStep};
constexpr Measure kPauses{"long_gaps_in_ns", Unit::kDuration, Combine::kPerStep};
constexpr Measure kKernels{"kernels", Unit::kNumber, Combine::kPerStep};
constexpr Measure kGraphKernels{"kernels_in_graphs", Unit::kNumber, Combine::kPerStep};
constexpr Measure kMedianKernel{"median_kernel_ns"};
constexpr Measure kHasStacks{"has_stacks", Unit::kFlag};
constexpr Measure kIsSampled{"stacks_are_sampled", Unit::kFlag};

bool IsMostlyPauses(const Evidence& evidence) {
  return evidence.Real(kLongGaps) > evidence.Real(kShortGaps);
}

std::optional<Symptom> Observe(const Facts& facts) {
  const Trace& trace = facts.trace;
  const auto& idle = facts.Shared<IdleLosses>();
  LostTime lost = idle.short_gaps;
  lost.Add(idle.long_gaps);
  // Without its syncs, the host may still be too slow.
  lost.Add(idle.sync);
  // A rank that waits for a later one loses nothing, yet would be the next limit if left uncured.
  if (trace.work.empty() || (!lost.Matters() && facts.Shared<TraceCollectives>().all.empty()))
    return std::nullopt;

  std::vector<Nanos> durations;
  durations.reserve(trace.work.size());
  std::int64_t in_graphs = 0;
  int step = kNoStep;
  bool is_steady = false;
  for (const Work work : trace.work) {
    if (trace.KindOf(work.event) != Kind::kKernel) continue;
    if (const int own = facts.StepIndex(work.event); own != step)
      is_steady = facts.IsSteady(step = own);
    if (!is_steady) continue;
    durations.push_back(trace.RunSpan(work.event).Length());
    if (trace.RoleOf(trace.parent[work.event]) == Role::kGraphLaunch) ++in_graphs;
  }
  Symptom symptom = lost.ToSymptom();

  Evidence& evidence = symptom.evidence;
  evidence.Add(kShortGaps, idle.short_gaps.total());
  evidence.Add(kLongGaps, idle.long_gaps.total());
  idle.long_gaps.AddPlaces(evidence, kPauses);
  evidence.Add(kKernels, durations.size());
  evidence.Add(kGraphKernels, in_graphs);
  if (!durations.empty()) evidence.Add(kMedianKernel, Median(std::move(durations)));
  evidence.Add(kHasStacks, trace.info.Count(Kind::kPythonCall) > 0);
  if (trace.info.sampling_interval) evidence.Add(kIsSampled, true);
  if (!IsMostlyPauses(evidence) && evidence.Integer(kKernels) < kFewestKernels) return std::nullopt;
  Change cure(facts);
  IntervalSet always;
  always.Add(trace.info.span);
  cure.ScaleHost(always.Minus(facts.Shared<HostThreads>().TimeIn(Role::kDataLoading)), 0);
  symptom.Cure(facts, cure);
  return symptom;
}

std::string AdviceFor(const JobKind& job, bool is_mostly_graphs) {
  const std::string_view graphs = job.is_on_amd ? "HIP graphs" : "CUDA graphs";
  if (is_mostly_graphs)
    return "Capture more of the step in each graph, or give each step more work.";
  if (job.serves && job.uses_graphs)
    return fmt::format(
        "Most of these kernels run outside the server's {}. Capture graphs for this "
        "batch size, and whole steps rather than pieces.",
        graphs);
  if (job.serves)
    return fmt::format(
        "Turn on the server's {}, which --enforce-eager and --disable-cuda-graph turn "
        "off, or give each step more tokens.",
        graphs);
  const std::string_view rest = job.OnlyInfers() ? "or" : "a fused optimizer, or";
  if (job.is_compiled)
    return fmt::format(
        "Launch fewer kernels: pass mode=\"reduce-overhead\" to torch.compile, which "
        "adds {}, and compile more of the step. Or use {}a larger batch.",
        graphs, job.OnlyInfers() ? "" : "a fused optimizer or ");
  return fmt::format(
      "Launch fewer, larger kernels: use torch.compile (mode=\"reduce-overhead\" adds "
      "{}), {} a larger batch.",
      graphs, rest);
}

Wording Word(const Finding& finding) {
  const Evidence& evidence = finding.evidence;
  const bool has_stacks = evidence.Integer(kHasStacks) != 0;
  const std::string overhead =
      has_stacks && !evidence.Has(kIsSampled)
          ? " Recording Python stacks slows the host, so confirm this without them."
          : "";
  if (IsMostlyPauses(evidence)) {
    return {fmt::format("The GPU waits for the host for {}. Most of that is long pauses, in {}.",
                        Cost(finding), NamePlaces(evidence, kPauses)),
            "Shorten that host work, or move it to another thread or process." +
                (has_stacks ? overhead
                            : " To see the Python function, use `stepscope record`, `capture "
                              "--stacks` or with_stack=True.")};
  }
  const bool uses_graphs = evidence.Real(kGraphKernels) * 2 > evidence.Real(kKernels);
  return {
      fmt::format("The GPU waits for the host to launch work for {}. It gets {} {}, half of them "
                  "shorter than {}.",
                  Cost(finding), Counted(evidence.Integer(kKernels), "kernel"), PerStep(finding),
                  FormatDuration(evidence.Integer(kMedianKernel))),
      AdviceFor(finding.job, uses_graphs) + overhead};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "launch_bound",
      .title = "The host launches work too slowly",
      .saving = "The host takes no time, less what other findings account for",
      .threshold = Percent(kLeastShare),
      .observe = Observe,
      .least_share = kLeastShare,
      .comes_after = {"anomaly_detection", "blocking_sync", "unfused_attention",
                      "unfused_optimizer"},
      .word = Word,
  };
}

}  // namespace stepscope::findings::launch_bound
