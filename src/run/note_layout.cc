#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "run/match.h"
#include "run/timetable.h"
#include "trace/defect_kinds.h"

namespace stepscope {
namespace {

void NoteMissingRanks(const Run& run, std::vector<Defect>& defects) {
  constexpr std::size_t kMostNamed = 8;
  std::int64_t world_size = 0;
  std::set<std::int64_t> ranks;
  for (const RunFile& file : run.files) {
    if (!file.info().rank) return;
    ranks.insert(*file.info().rank);
    world_size = std::max(world_size, file.info().world_size.value_or(0));
  }
  const std::int64_t missing = world_size - std::ssize(ranks);
  if (missing <= 0) return;
  std::vector<std::string> named;
  for (std::int64_t rank = 0; rank < world_size && named.size() < kMostNamed; ++rank) {
    if (!ranks.contains(rank)) named.push_back(std::to_string(rank));
  }
  defects.push_back(
      DefectName("missing_ranks")
          .With(missing,
                fmt::format(
                    "The run has no trace for {} of its {} ranks: {}{}. Waiting for them counts as "
                    "transfer, which a replay keeps, and none of them can be named as a straggler. "
                    "Put all ranks' traces in one folder.",
                    missing, world_size, Join(named, ", "),
                    missing > std::ssize(named) ? " and more" : "")));
}

void NoteReplicas(Run& run) {
  const auto replicas = static_cast<std::int64_t>(run.files.back().replica) + 1;
  if (replicas == 1) return;
  run.defects.push_back(
      {run.name,
       DefectName("replicas")
           .With(replicas, fmt::format("Processes that ran at the same time have the same rank, so "
                                       "they were taken for {} of the job, "
                                       "grouped by when their collectives end. The worker column "
                                       "tells them apart. If they are different "
                                       "jobs, pass the files of one.",
                                       Counted(replicas, "replica")))});
}

void NoteRestarts(Run& run) {
  std::map<std::size_t, std::set<std::string_view>> processes;  // By worker.
  std::vector<Interval> rankless;
  for (const RunFile& file : run.files) {
    processes[file.worker].insert(file.worker_name);
    if (file.info().rank) continue;
    if (file.window == 0) rankless.push_back(file.info().Wall());
    rankless.back() = rankless.back().Hull(file.info().Wall());
  }
  std::ranges::sort(rankless, {}, &Interval::start);
  std::int64_t attempts = 0;
  for (Nanos end = std::numeric_limits<Nanos>::min(); const Interval span : rankless) {
    attempts += span.start > end ? 1 : 0;
    end = std::max(end, span.end);
  }
  for (const auto& [worker, names] : processes) attempts = std::max(attempts, std::ssize(names));
  if (attempts < 2) return;
  run.defects.push_back(
      {run.name,
       DefectName("restarted")
           .With(attempts,
                 fmt::format("The job ran {}, in different processes. Means and totals cover them "
                             "all, and only steps that ran together "
                             "are matched. To compare two, pass their files to `stepscope diff`.",
                             Counted(attempts, "time")))});
}

bool NoteIncompleteWindows(Run& run) {
  std::map<std::size_t, std::set<std::size_t>> workers;                // By replica.
  std::map<std::pair<std::size_t, std::int64_t>, std::size_t> traces;  // By replica and window.
  for (const RunFile& file : run.files) {
    if (!file.info().rank) continue;
    workers[file.replica].insert(file.worker);
    ++traces[{file.replica, file.window}];
  }
  const auto is_incomplete = [&](const auto& entry) {
    return entry.second < workers[entry.first.first].size();
  };
  const auto first = std::ranges::find_if(traces, is_incomplete);
  if (first == traces.end()) return false;
  const std::int64_t count = std::ranges::count_if(traces, is_incomplete);
  run.defects.push_back(
      {run.name,
       DefectName("incomplete_window")
           .With(count, fmt::format(
                            "Some ranks have no trace of {}, such as window {}, which has {} of "
                            "{}. Waiting for them there counts as transfer. "
                            "If the ranks did run together, their hosts' clocks are over {} apart.",
                            Counted(count, "window"), first->first.second, first->second,
                            Counted(std::ssize(workers[first->first.first]), "rank"),
                            FormatDuration(kMostClockSkew)))});
  return true;
}

// Captures that barely overlap are still one window. It is usual to differ by a step at each end.
void NoteUnsharedSteps(Run& run, std::span<const Matches> matches) {
  std::map<std::size_t, std::set<std::size_t>> workers;  // By replica.
  std::vector<std::size_t> ranks(run.job_steps);
  std::vector<std::optional<StepRef>> communicating(run.job_steps);  // Any rank's whole step.
  for (const RunFile& file : run.files) {
    if (!file.info().rank) continue;
    workers[file.replica].insert(file.worker);
    const std::vector<StepMatch>& steps = matches[run.IndexOf(file)].steps;
    for (const StepMatch& step : steps) ++ranks[step.job_step];
    const Collectives& collectives = file.digest->collectives;
    for (const Collective& collective : collectives.all) {
      // Sends and receives have missing_peers.
      if (collective.step == kNoStep || collectives.shapes[collective.shape].IsPointToPoint())
        continue;
      if (const Step& step = file.digest->steps[collective.step]; !step.is_cut)
        communicating[steps[collective.step].job_step] = StepRef{&file, &step};
    }
  }
  std::int64_t all = 0;
  std::vector<std::int64_t> shared;
  for (std::size_t job_step = 0; job_step < run.job_steps; ++job_step) {
    const std::optional<StepRef> own = communicating[job_step];
    if (!own) continue;
    ++all;
    if (ranks[job_step] >= workers[own->file->replica].size()) shared.push_back(own->step->number);
  }
  const std::int64_t unshared = all - std::ssize(shared);
  if (unshared * 3 <= all) return;
  run.defects.push_back(
      {run.name,
       DefectName("incomplete_window")
           .With(
               unshared,
               fmt::format("The ranks' traces share only {} of their {}{}. In the others, waiting "
                           "for a rank counts as transfer, so a straggler can go unnoticed. "
                           "Record the same steps on all ranks.",
                           shared.size(), Counted(all, "step"),
                           shared.empty() ? "" : fmt::format(", from step {}", shared[0])))});
}

}  // namespace

void NoteLayout(Run& run, std::span<Matches> matches) {
  NoteMissingRanks(run, matches[0].defects);
  NoteReplicas(run);
  NoteRestarts(run);
  if (!NoteIncompleteWindows(run)) NoteUnsharedSteps(run, matches);
}

}  // namespace stepscope
