#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <string>

#include "base/text.h"
#include "base/units.h"
#include "run/phases.h"
#include "trace/missing_launches.h"
#include "workspace/phase_lines.h"
#include "workspace/summary_page.h"

namespace stepscope {

// A server's rates are worth a line even if it has only one phase.
bool SummaryPage::ShowsPhases() const {
  return phases_.size() > 1 || Generates(steps_[0].step->phase);
}

// The noun for the steps behind the headline figures.
std::string SummaryPage::StepNoun() const {
  const std::string phase = ShowsPhases() || query_.extent.phase ? NameOfPhases(steps_) : "";
  return phase.empty() ? "step" : phase + " step";
}

void SummaryPage::Phases() {
  if (!ShowsPhases()) return;
  const std::string phase = NameOfPhases(steps_);
  std::string line = "only " + phase;
  if (phases_.size() > 1) {
    line = ByPhase(steps_).size() > 1
               ? "the figures after these cover train and accumulate together, as the training loop"
               : fmt::format("the figures after these cover {}",
                             phase.empty() ? "the unknown one" : phase);
  }
  Heading("Phases", line);
  text_ += PhaseLines(phases_, width_);
}

std::string SummaryPage::MissingWorkNote() const {
  Nanos longest = 0;
  for (const StepRef ref : steps_) {
    const Step& step = *ref.step;
    if (step.missing_work.Length() > 0 && step.device_events > 0)
      longest = std::max(longest, step.missing_work.end - step.host.start);
  }
  return longest == 0 ? ""
                      : fmt::format("; leaves out {} queued behind work that is not in the file",
                                    FormatDuration(longest));
}

void SummaryPage::Steps() {
  const Step& example = *steps_[0].step;
  const std::int64_t count = JobNumber("steps");
  std::string line = JobText("step_ns");
  if (example.source == StepSource::kWholeTrace) {
    Heading("Whole trace", line + " (no steps found)" + MissingWorkNote());
  } else {
    const std::int64_t ranks = JobNumber("ranks");
    line += count == 1
                ? " for the only " + StepNoun()
                : fmt::format(" mean of {}", ranks > 1 && count % ranks == 0
                                                 ? Counted(count / ranks, StepNoun()) + " per rank"
                                                 : Counted(count, StepNoun()));
    if (count > 1)
      line += fmt::format(" (median {}, range {} to {})", JobText("median_step_ns"),
                          JobText("min_step_ns"), JobText("max_step_ns"));
    if (example.source != StepSource::kMark) line += "; steps are inferred";
    if (example.is_cut) {
      line += "; not recorded whole, so do not rely on it";
    } else if (JobNumber("cut_steps") > 0) {
      line += fmt::format("; {} left out", Counted(JobNumber("cut_steps"), "cut-off step"));
    }
    if (JobNumber("warm_up_steps") > 0)
      line += fmt::format("; {} left out", Counted(JobNumber("warm_up_steps"), "slow first step"));
    Heading("Step time", line + MissingWorkNote());
  }
  const bool shows_host = std::ranges::any_of(run_.files, [](const RunFile& file) {
    return ShowsHost(file.info()) || file.info().devices.empty();
  });
  for (const PartInfo& part : kParts) {
    const std::string_view label =
        shows_host || &part != &kParts.back() ? part.label : kIdleWithoutHost;
    const double share = Share(JobNumber(part.column), JobNumber("step_ns"));
    if (share >= 0.001) Row(label, JobNumber(part.column), share, "");
  }
}

void SummaryPage::Gpu() {
  const Cell busy = job_.At(0, "gpu_utilization");
  if (busy.is_null()) return;
  std::string line = fmt::format("busy {} of that time, idle {}", JobText("gpu_utilization"),
                                 FormatShare(1 - busy.real()));
  if (job_.At(0, "gpu_comm").real() > 0)
    line += fmt::format("; communicating {}, {} with no compute beside it", JobText("gpu_comm"),
                        JobText("gpu_exposed_comm"));
  Heading("GPU", line);
}

}  // namespace stepscope
