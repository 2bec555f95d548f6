#pragma once

#include <optional>
#include <span>
#include <vector>

#include <map>
#include "base/memo.h"
#include "findings/engine/finding.h"
#include "run/replay/workloads.h"

namespace stepscope {

// One steady step, on all the ranks that have it.
struct JobStep {
  [[nodiscard]] const Step& first() const { return *steps[0].step; }

  std::vector<StepRef> steps;
  Nanos duration = 0;       // Their median.
  Nanos startup = 0;        // The most of any rank.
  Nanos usual = 0;          // The median duration of its like. 0 if it has too few.
  bool is_slow = false;     // An outlier, which only slow_step or periodic_work accounts for.
  bool is_outlier = false;  // Whichever kind accounts for it.
};

// The chosen steady steps by phase, in time order. Those that accumulate are with those that train.
using StepsByPhase = std::map<Phase, std::vector<JobStep>>;
[[nodiscard]] StepsByPhase GatherSteadySteps(const Run& run, const Query& query);

[[nodiscard]] Nanos StartupIn(StepRef step);

// What the kinds of finding have to go on, for the steps of one phase.
class Inquiry {
 public:
  // `of_run` keeps what does not depend on the phase.
  Inquiry(const Run& of, const Query& asked, const StepsByPhase& all, Phase judged,
          const Memo& of_run);

  // What a change saves in the mean step, by replay. The steps of `worker` alone, if it is given.
  // Slow steps are left out of the mean.
  [[nodiscard]] Nanos Saving(const Plan& plan, std::optional<std::size_t> worker = {}) const;
  [[nodiscard]] Nanos Saving(const JobGraph::Delays& delays,
                             std::optional<std::size_t> worker = {}) const;

  // The one T made from this inquiry, for what several kinds need to know.
  template <typename T>
  const T& Shared() const {
    if constexpr (std::is_constructible_v<T, const Run&>) {
      return of_run_.Get<T>(run);
    } else {
      return memo_.Get<T>(*this);
    }
  }

  const Run& run;
  const Query& query;
  const StepsByPhase& phases;
  std::vector<JobStep> job_steps;  // Those of the phase, on all ranks. There may be none.
  Nanos mean_step = 0;

 private:
  const Memo& of_run_;
  Memo memo_;
};

// Null if the trace does not show it.
[[nodiscard]] const Symptom* SymptomOf(const RunFile& file, const FindingKind& kind);
[[nodiscard]] Nanos LostTo(StepRef step, const FindingKind& kind);

}  // namespace stepscope
