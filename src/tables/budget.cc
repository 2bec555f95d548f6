#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/statistics.h"
#include "base/units.h"
#include "facts/device/queues.h"
#include "facts/graph/graph.h"
#include "facts/roofline/modelled_calls.h"
#include "findings/diagnosis.h"
#include "findings/engine/inquiry.h"
#include "findings/engine/whole_life.h"
#include "run/phases.h"
#include "tables/engine/table_spec.h"
#include "tables/verdict.h"

namespace stepscope {
namespace {

// What the device's limits would allow for each step's modelled operators.
struct RooflineTimes {
  static constexpr std::string_view kName = "roofline_times";
  static RooflineTimes From(const Facts& facts) {
    RooflineTimes times{std::vector<OfStep>(facts.steps.size())};
    if (facts.trace.work.empty() && !facts.settings.peaks.flops && facts.settings.peaks.gpu.empty())
      return times;
    const auto devices =
        static_cast<double>(std::max<std::size_t>(1, facts.trace.info.devices.size()));
    ForEachModelledCall(facts, [&](const ModelledCall& call) {
      const int step = facts.StepIndex(call.call);
      if (step == kNoStep) return;
      const auto allowed = [&](std::optional<double> seconds) {
        return std::min(static_cast<double>(call.time), seconds.value_or(0) * kSecond) / devices;
      };
      OfStep& own = times.by_step[step];
      own.modelled += static_cast<double>(call.time) / devices;
      (call.work->IsDense() ? own.dense : own.light) +=
          std::max(allowed(call.compute_seconds), allowed(call.memory_seconds));
      if (call.work->IsDense()) own.at_peak_flops += allowed(call.compute_seconds);
    });
    return times;
  }

  struct OfStep {
    double modelled = 0;  // As measured.
    double dense = 0;
    double light = 0;  // Of the operators that are no products.
    double at_peak_flops = 0;
  };
  std::vector<OfStep> by_step;
};

// How long work in each step started late for no reason that the trace shows.
struct HeldBack {
  static constexpr std::string_view kName = "held_back";
  static HeldBack From(const Facts& facts) {
    HeldBack held{std::vector<Nanos>(facts.steps.size())};
    const auto& graph = facts.Shared<Graph>();
    for (TaskId id = 0; id < graph.size(); ++id) {
      const Task& task = graph.tasks[id];
      if (task.kind != TaskKind::kWork || graph.EdgesInto(id).empty()) continue;
      const Nanos delay = task.span.start - graph.tasks[graph.EdgesInto(id)[0].from].span.end;
      const int step = delay > kLongestLaunchLatency ? facts.StepIndex(task.event) : kNoStep;
      if (step != kNoStep) held.by_step[step] += delay;
    }
    return held;
  }

  std::vector<Nanos> by_step;
};

struct MeanStep {
  explicit MeanStep(std::span<const StepRef> steps) {
    for (const StepRef ref : steps) {
      const RooflineTimes::OfStep& roofline =
          ref.file->digest->Get<RooflineTimes>().by_step[ref.index()];
      length.Add(ref.step->span.Length());
      computing.Add(ref.step->computing);
      exposed_comm.Add(ref.step->exposed_comm);
      copying.Add(ref.step->PartTime(Part::kMemcpy) + ref.step->PartTime(Part::kMemset));
      startup.Add(StartupIn(ref));
      held_back.Add(ref.file->digest->Get<HeldBack>().by_step[ref.index()]);
      modelled.Add(std::llround(roofline.modelled));
      dense.Add(std::llround(roofline.dense));
      light.Add(std::llround(roofline.light));
      at_peak_flops.Add(std::llround(roofline.at_peak_flops));
    }
  }

  Mean length, computing, exposed_comm, copying, startup, held_back, modelled, dense, light,
      at_peak_flops;
};

// What is known of the time outside computation, and what would tell more.
std::string NextStep(const Run& run, StepRef example, const MeanStep& mean, Nanos unexplained) {
  const TraceInfo& info = example.file->info();
  const Nanos comm = mean.exposed_comm.Rounded();
  const Nanos copying = mean.copying.Rounded();
  const Nanos idle = mean.length.Rounded() - mean.computing.Rounded() - comm - copying;
  if (comm > std::max(idle, copying))
    return fmt::format("Collectives run with no computation beside them for {}. {}",
                       FormatDuration(comm),
                       std::cmp_greater(info.world_size.value_or(0), run.workers)
                           ? "Record all ranks, to tell waiting from transfer."
                           : "The job_path table shows what they wait for.");
  if (copying > idle)
    return fmt::format("The GPU only copies for {}. The copies table shows from where.",
                       FormatDuration(copying));
  if (const Nanos held = std::min(idle, mean.held_back.Rounded()); held * 2 > unexplained)
    return fmt::format(
        "For {}, launched work waits for nothing that the trace shows. The GPU is probably busy "
        "with another "
        "process, or with kernels that were not recorded, as in graphs on older drivers.",
        FormatDuration(held));
  const bool has_device = info.Count(Kind::kKernel) > 0;
  const std::string known =
      fmt::format("{} for {}.", has_device ? "The GPU is idle" : "The host is outside any operator",
                  FormatDuration(std::min(idle, unexplained)));
  if (example.step->source == StepSource::kWholeTrace)
    return known + " Without steps, that may be set-up. Mark the steps, or trace only the loop.";
  if (info.Count(Kind::kOperator) == 0)
    return known + " Record the host too, with ProfilerActivity.CPU.";
  if (info.sampling_interval && info.Count(Kind::kPythonCall) > 0)
    return fmt::format("{} The {} table shows where.", known, has_device ? "idle" : "stacks");
  if (info.Count(Kind::kPythonCall) > 0)
    return fmt::format(
        "{} The {} table shows where, though recording stacks itself slows the host.", known,
        has_device ? "idle" : "stacks");
  return known + (has_device
                      ? " The idle table says why. For the Python functions, use `stepscope "
                        "record` or with_stack=True."
                      : " To see the Python functions, use `stepscope record` or with_stack=True.");
}

bool IsAbout(const Finding& finding, Phase phase) {
  return finding.lost && !finding.evidence.Has(kIsBeyondTraces) && finding.phase == LoopOf(phase) &&
         LoopOf(finding.step.step->phase) == LoopOf(phase);
}

}  // namespace

void AddBudgetRows(const Run& run, const Query& query, std::span<const Finding> findings,
                   Table& table) {
  const std::vector<StepRef> steps = StepsForMeans(run, query);
  if (steps.empty()) return;
  const MeanStep mean(steps);
  const Nanos step = mean.length.Rounded();
  Nanos computing = std::min(step, mean.computing.Rounded());
  Nanos waiting = step - computing;

  // Savings can overlap, so each gets what those before it have left: `first` of the computation,
  // then
  // of the waiting, and then more of the computation.
  std::vector<std::pair<std::string_view, Nanos>> claims;
  const auto claim = [&](std::string_view part, Nanos time, Nanos most_of_computing, Nanos first) {
    Nanos of_computing = std::min({first, time, computing});
    const Nanos of_waiting = std::min(time - of_computing, waiting);
    of_computing =
        std::max(of_computing, std::min({most_of_computing, time - of_waiting, computing}));
    computing -= of_computing;
    waiting -= of_waiting;
    if (of_computing + of_waiting > 0) claims.emplace_back(part, of_computing + of_waiting);
  };
  claim("startup", mean.startup.Rounded(), step, 0);
  Nanos light = mean.light.Rounded();
  for (const Finding& finding : findings) {
    if (!IsAbout(finding, steps[0].step->phase)) continue;
    const FindingKind& kind = *finding.kind;
    const Nanos in_kernels =
        kind.saves_computation
            ? std::max<Nanos>(0, *finding.lost - finding.evidence.Integer(kIdleWithin))
            : 0;
    // What one trace shows of an idle GPU is never computation. Slow steps and late ranks can be.
    const bool may_be_either = kind.observe == nullptr || finding.step.step->device_events == 0;
    claim(kind.name, *finding.lost, may_be_either ? step : 0, in_kernels);
    // The passes over memory that fusing would remove are of no use.
    if (kind.name.starts_with("unfused_")) light -= in_kernels;
  }

  const auto add = [&](std::string_view part, Nanos time, std::string_view note = {}) {
    table.Add({{"part", part},
               {"mean_ns", time},
               {"share", RatioOrNull(time, step)},
               {"note", TextOrNull(note)}});
  };
  // A roofline for the smaller part of the work would mislead.
  const bool is_modelled = mean.modelled.value() * 2 >= mean.computing.value();
  const Nanos useful =
      is_modelled ? std::min(computing, mean.dense.Rounded() + std::max<Nanos>(0, light)) : 0;
  if (useful > 0)
    add("roofline", useful,
        mean.at_peak_flops.Rounded() * 1000 < step
            ? ""
            : fmt::format("The step reaches {} of peak FLOPs, by the operators with a work model.",
                          FormatShare(Share(mean.at_peak_flops.Rounded(), step))));
  add("computation", computing - useful);
  for (const auto& [part, time] : claims) add(part, time);
  add(kUnexplained, waiting,
      Share(waiting, step) > kMostUnexplained ? NextStep(run, steps[0], mean, waiting) : "");
}

TableSpec BudgetTable() {
  TableSpec spec = {
      .name = "budget",
      .row = "a use of the mean steady step; the rows add up to it",
      .rows = Rows::kPerRun,
      .fields =
          {
              {"part", Unit::kText,
               "roofline: the least that the device's limits allow for operators with a work "
               "model. "
               "computation: the rest of the time in kernels, or in operators without a GPU. Then "
               "each finding, "
               "and unexplained."},
              {"mean_ns", Unit::kDuration,
               "For a finding, as much of its saving as those before it leave."},
              {"share", Unit::kShare, "Of the step."},
              {"note", Unit::kProse,
               "The share of peak FLOPs, or what is known of much unexplained time."},
          },
      .from_run =
          [](const Run& run, const Query& query, Table& table) {
            if (!run.IsOfSnapshots()) AddBudgetRows(run, query, Diagnose(run, query), table);
          },
      .needs = DiagnosisParts(),
  };
  spec.needs.push_back(PartSpec::Of<RooflineTimes>());
  spec.needs.push_back(PartSpec::Of<HeldBack>());
  return spec;
}

}  // namespace stepscope
