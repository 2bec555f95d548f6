#include "analysis/statistics.h"
#include "analysis/table_spec.h"

namespace stepscope {
namespace {

struct Worker {
  const Digest* first = nullptr;
  Mean step, compute, overlap, exposed, other, wait;
  std::int64_t matched = 0;
  std::int64_t last = 0;
};

void FromRun(const Run& run, const Query& query, Table& table) {
  std::vector<Worker> workers(run.workers);
  for (const Digest& digest : run.digests) {
    Worker& worker = workers[digest.worker];
    if (worker.first == nullptr) worker.first = &digest;
    for (const Collective& collective : digest.collectives.all) {
      if (collective.wait) ++worker.matched;
      if (collective.wait && collective.last_worker == digest.worker) ++worker.last;
    }
  }
  for (const auto [digest, step] : StepsForMeans(run, query)) {
    Worker& worker = workers[digest->worker];
    const Nanos overlap = step->communicating - step->exposed_comm;
    worker.step.Add(step->span.Length());
    worker.compute.Add(step->computing - overlap);
    worker.overlap.Add(overlap);
    worker.exposed.Add(step->exposed_comm);
    worker.other.Add(step->span.Length() - step->computing - step->exposed_comm);
    if (step->wait) worker.wait.Add(*step->wait);
  }
  const auto cell = [](const Mean& mean) {
    return mean.count() == 0 ? Cell() : Cell(mean.Rounded());
  };
  for (const Worker& worker : workers) {
    const TraceInfo& info = worker.first->info;
    if (!query.ranks.Holds(info.rank) || !query.workers.Holds(worker.first->worker)) continue;
    table.AddRow({info.rank, TextOrNull(info.host), TextOrNull(info.process), worker.step.count(),
                  cell(worker.step), cell(worker.compute), cell(worker.overlap),
                  cell(worker.exposed), cell(worker.other), cell(worker.wait),
                  RatioOrNull(worker.last, worker.matched),
                  run.clock_offsets[worker.first->worker]});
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
          },
      .from_run = FromRun,
  };
}

}  // namespace stepscope
