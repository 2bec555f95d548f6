#include "base/statistics.h"
#include "run/phases.h"
#include "tables/engine/table_spec.h"
#include "tables/phases.h"

namespace stepscope {
namespace {

struct Worker {
  const RunFile* first = nullptr;
  Mean step, compute, overlap, exposed, other, wait;
  std::int64_t matched = 0;
  std::int64_t last = 0;
};

void RanksFromRun(const Run& run, const Query& query, Table& table) {
  std::vector<Worker> workers(run.workers);
  for (const RunFile& file : run.files) {
    Worker& worker = workers[file.worker];
    if (worker.first == nullptr) worker.first = &file;
    const Extent extent = file.ExtentOf(query);
    for (std::size_t index = 0; index < file.matches->collectives.size(); ++index) {
      const CollectiveMatch& match = file.matches->collectives[index];
      if (!match.wait ||
          !extent.Holds(file.digest->steps[file.digest->collectives.all[index].step]))
        continue;
      ++worker.matched;
      if (match.last_worker == file.worker) ++worker.last;
    }
  }
  const std::vector<StepRef> steps =
      run.IsOfSnapshots() ? std::vector<StepRef>() : StepsForMeans(run, query);
  const std::string phase = NameOfPhases(steps);
  for (const StepRef ref : steps) {
    const Step* step = ref.step;
    Worker& worker = workers[ref.file->worker];
    const Nanos overlap = step->communicating - step->exposed_comm;
    worker.step.Add(step->span.Length());
    worker.compute.Add(step->computing - overlap);
    worker.overlap.Add(overlap);
    worker.exposed.Add(step->exposed_comm);
    worker.other.Add(step->span.Length() - step->computing - step->exposed_comm);
    if (ref.wait()) worker.wait.Add(*ref.wait());
  }
  const auto cell = [](const Mean& mean) {
    return mean.count() == 0 ? Cell() : Cell(mean.Rounded());
  };
  for (const Worker& worker : workers) {
    const TraceInfo& info = worker.first->info();
    if (!query.files.ranks.Holds(info.rank) || !query.files.workers.Holds(worker.first->worker))
      continue;
    table.Add({{"rank", info.rank},
               {"host", TextOrNull(info.host)},
               {"process", TextOrNull(info.process)},
               {"steps", worker.step.count()},
               {"step_ns", cell(worker.step)},
               {"compute_ns", cell(worker.compute)},
               {"overlap_ns", cell(worker.overlap)},
               {"exposed_comm_ns", cell(worker.exposed)},
               {"other_ns", cell(worker.other)},
               {"wait_ns", cell(worker.wait)},
               {"arrives_last", RatioOrNull(worker.last, worker.matched)},
               {"clock_offset_ns", worker.first->clock_offset},
               {"phase", TextOrNull(phase)},
               {"worker", worker.first->worker_name}});
  }
}

}  // namespace

TableSpec RanksTable() {
  return {
      .name = "ranks",
      .row = "a rank, or a process without one",
      .rows = Rows::kPerRun,
      .fields =
          {
              kRankColumn,
              {"host", Unit::kText, "The machine's name, if recorded."},
              {"process", Unit::kText, "The process id."},
              {"steps", Unit::kCount, "The whole steps behind the means that follow."},
              {"step_ns", Unit::kDuration, "The mean step. The next four add up to it."},
              {"compute_ns", Unit::kDuration,
               "Computing only: in kernels, or in operators if the rank has no device work."},
              {"overlap_ns", Unit::kDuration, "Computing and communicating."},
              {"exposed_comm_ns", Unit::kDuration, "Communicating only."},
              {"other_ns", Unit::kDuration, "Neither."},
              {"wait_ns", Unit::kDuration,
               "Waiting for other ranks in any collective, with or without computation beside it. "
               "A straggler has the least."},
              {"arrives_last", Unit::kShare,
               "The share of its collectives at which it is the last."},
              {"clock_offset_ns", Unit::kDuration,
               "How far its clock is ahead of the first rank's: the median difference between the "
               "ends of their collectives."},
              kMainPhaseColumn,
              kWorkerColumn,
          },
      .from_run = RanksFromRun,
  };
}

}  // namespace stepscope
