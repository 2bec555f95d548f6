#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "findings/engine/inquiry.h"
#include "findings/engine/phrases.h"
#include "symptoms/startup_time.h"

namespace stepscope::findings::startup {
namespace {

constexpr double kLeastShareOfSteps = 0.10;
constexpr double kLeastShareOfTrace = 0.80;

constexpr Measure kStartup{"startup_ns"};
constexpr Measure kTrace{"trace_ns"};
constexpr std::array<std::string_view, Startup::kCauses> kCauseNames = {
    "capturing graphs",
    "compiling",
    "autotuning",
    "loading GPU code",
    "the driver setting up its context and libraries",
    "first calls of operators"};

// How many times over a trace reaches one of the thresholds. Nobody is surprised by a slow first
// step.
double Severity(const RunFile& file, const Query& query) {
  const auto& causes = file.digest->Get<StartupTime>().by_cause;
  Nanos in_steps = 0;
  Nanos steps = 0;
  for (const StepRef ref : ChosenSteps(file, query)) {
    if (ref.step->is_cut || ref.step->is_warm_up) continue;
    in_steps += StartupIn(ref);
    steps += ref.step->span.Length();
  }
  const Nanos in_trace = query.extent.is_all() ? std::reduce(causes.begin(), causes.end()) : 0;
  return std::max(Share(in_steps, steps) / kLeastShareOfSteps,
                  Share(in_trace, file.info().span.Length()) / kLeastShareOfTrace);
}

std::optional<Finding> Judge(const Inquiry& inquiry) {
  const RunFile* worst = nullptr;
  double most = 1;
  for (const RunFile& file : inquiry.run.files) {
    if (!file.IsChosen(inquiry.query)) continue;
    if (const double severity = Severity(file, inquiry.query); severity > most)
      std::tie(worst, most) = std::pair(&file, severity);
  }
  if (worst == nullptr) return std::nullopt;
  Nanos in_judged_steps = 0;
  for (const JobStep& job_step : inquiry.job_steps) in_judged_steps += job_step.startup;

  const auto& startup = worst->digest->Get<StartupTime>();
  const std::size_t step = std::ranges::max_element(startup.by_step) - startup.by_step.begin();
  Finding finding{.step = {worst, &worst->digest->steps[step]},
                  .where = startup.longest,
                  .step_time = inquiry.mean_step,
                  .weight = in_judged_steps};
  for (std::size_t cause = 0; cause < Startup::kCauses; ++cause) {
    const bool is_first_call = cause == static_cast<std::size_t>(Startup::Cause::kFirstCall);
    if (startup.by_cause[cause] > 0)
      finding.evidence.Add(kStartup, startup.by_cause[cause], kCauseNames[cause],
                           is_first_call ? startup.first_call : "");
  }
  finding.evidence.Add(kTrace, worst->info().span.Length());
  return finding;
}

Wording Word(const Finding& finding) {
  const std::vector<Evidence::Item> causes = finding.evidence.Of(kStartup);
  double total = 0;
  for (const Evidence::Item& cause : causes) total += cause.value;
  std::vector<std::string> named;
  for (const Evidence::Item& cause : causes) {
    if (cause.value * 20 >= total)
      named.push_back(fmt::format("{} for {}{}", FormatDuration(std::llround(cause.value)),
                                  cause.subject,
                                  cause.detail.empty() ? "" : ", above all " + cause.detail));
  }
  return {
      fmt::format("Start-up fills {} of the trace: {}. A job pays that once, so the other "
                  "findings leave it out.",
                  FormatShare(total / finding.evidence.Real(kTrace)), Join(named, "; ")),
      causes[0].subject == kCauseNames[0]
          ? "To judge the job, trace it while it replays the graphs, and keep this trace in the "
            "same folder: it names their operators."
          : "To judge the job, run a few steps before the profiler starts, as a schedule's wait "
            "and warmup do."};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "startup",
      .title = "The trace shows start-up",
      .saving = "Null",
      .threshold = fmt::format("{} of the trace, or {} of the steps after the first",
                               Percent(kLeastShareOfTrace), Percent(kLeastShareOfSteps)),
      .judge = Judge,
      .word = Word,
  };
}

}  // namespace stepscope::findings::startup
