#include <set>

#include "base/statistics.h"
#include "base/text.h"
#include "facts/device/device_time.h"
#include "facts/device/step_load.h"
#include "run/phases.h"
#include "tables/engine/table_spec.h"
#include "tables/phases.h"
#include "trace/dump_marks.h"

namespace stepscope {
namespace {

struct Job {
  std::int64_t files = 0;
  std::set<std::size_t> workers;
  std::optional<std::int64_t> world_size;
  std::set<std::pair<std::size_t, std::int64_t>> devices;
  std::set<std::string> models;
  Nanos gpu_span = 0;
  Nanos gpu_busy = 0;
  std::int64_t cut_steps = 0;
  std::int64_t whole_steps = 0;
  std::int64_t partial_files = 0;
};

Job Survey(const Run& run, const Query& query) {
  Job job;
  for (const RunFile& file : run.files) {
    if (!file.IsChosen(query)) continue;
    ++job.files;
    job.workers.insert(file.worker);
    job.world_size = std::max(job.world_size, file.info().world_size);
    for (const DeviceTime& time : file.digest->Get<DeviceTimes>().all) {
      job.devices.emplace(file.worker, time.device);
      job.models.insert(file.info().FindDevice(time.device)->name);
      job.gpu_span += time.span.Length();
      job.gpu_busy += time.busy;
    }
    for (const StepRef ref : ChosenSteps(file, query)) {
      if (ref.step->source != StepSource::kWholeTrace)
        ++(ref.step->is_cut ? job.cut_steps : job.whole_steps);
    }
    if (file.info().HasLosses()) ++job.partial_files;
  }
  for (const RunDefect& own : run.defects)
    job.partial_files += own.defect.severity == Severity::kPartial ? 1 : 0;
  job.models.erase("");
  return job;
}

// Shares of the steps' time on all devices.
void AddLoad(const std::vector<StepRef>& steps, std::vector<NamedCell>& row) {
  double time = 0;
  double busy = 0;
  double comm = 0;
  double exposed_comm = 0;
  for (const StepRef ref : steps) {
    const StepLoad& load = ref.file->digest->Get<StepLoads>().by_step.at(ref.index());
    time += static_cast<double>(ref.step->span.Length()) *
            static_cast<double>(ref.file->info().devices.size());
    busy += static_cast<double>(load.busy);
    comm += static_cast<double>(load.comm);
    exposed_comm += static_cast<double>(load.exposed_comm);
  }
  row.insert(row.end(), {{"gpu_utilization", RatioOrNull(busy, time)},
                         {"gpu_comm", RatioOrNull(comm, time)},
                         {"gpu_exposed_comm", RatioOrNull(exposed_comm, time)}});
}

void RunsFromRun(const Run& run, const Query& query, Table& table) {
  const Job job = Survey(run, query);
  const std::vector<StepRef> steps = StepsForMeans(run, query);
  if (steps.empty()) return;
  if (run.IsOfSnapshots()) {
    table.Add({{"files", job.files},
               {"ranks", job.workers.size()},
               {"partial_files", job.partial_files}});
    return;
  }
  if (IsCollectiveDump(run.files[0].info()))
    return table.Add({{"files", job.files},
                      {"ranks", job.workers.size()},
                      {"world_size", job.world_size},
                      {"partial_files", job.partial_files}});
  std::vector<Nanos> durations;
  std::array<double, kParts.size() + 1> sums{};
  for (const auto [file, step] : steps) {
    durations.push_back(step->span.Length());
    sums[0] += static_cast<double>(durations.back());
    for (std::size_t part = 0; part < kParts.size(); ++part)
      sums[part + 1] += static_cast<double>(step->parts[part]);
  }
  const std::string models = Join({job.models.begin(), job.models.end()}, ", ");
  std::vector<NamedCell> row = {{"files", job.files},
                                {"ranks", job.workers.size()},
                                {"world_size", job.world_size},
                                {"devices", job.devices.size()},
                                {"device_name", TextOrNull(models)},
                                {"gpu_busy", RatioOrNull(job.gpu_busy, job.gpu_span)},
                                {"partial_files", job.partial_files},
                                {"steps", steps.size()},
                                {"cut_steps", job.cut_steps},
                                {"median_step_ns", Median(durations)},
                                {"min_step_ns", std::ranges::min(durations)},
                                {"max_step_ns", std::ranges::max(durations)},
                                {"step_ns", RatioOrNull(sums[0], steps.size())}};
  for (std::size_t part = 0; part < kParts.size(); ++part)
    row.push_back({kParts[part].column, RatioOrNull(sums[part + 1], steps.size())});
  AddLoad(steps, row);
  const std::int64_t left_out = job.whole_steps - std::ssize(StepsOfAllPhases(run, query));
  const std::string phase = NameOfPhases(steps);
  row.insert(row.end(), {{"warm_up_steps", std::max<std::int64_t>(0, left_out)},
                         {"phase", TextOrNull(phase)}});
  table.Add(row);
}

}  // namespace

TableSpec RunsTable() {
  TableSpec spec = {
      .name = "runs",
      .row = "a run, with the summary's headline numbers",
      .rows = Rows::kPerRun,
      .fields =
          {
              {"files", Unit::kCount, "Traces."},
              {"ranks", Unit::kCount, "Ranks, and processes without one."},
              Field("world_size", Unit::kCount, "How many ranks the job had.").Detail(),
              Field("devices", Unit::kCount, "Devices that did work, over all ranks.").Detail(),
              {"device_name", Unit::kText, "Their models."},
              Field("gpu_busy", Unit::kShare,
                    "Their busy time over their spans, each from its first work to its last.")
                  .Detail(),
              {"partial_files", Unit::kCount,
               "Traces that lost events or links, or could not be read."},
              {"steps", Unit::kCount,
               "The steps of all ranks behind the times that follow: the steady ones of the main "
               "phase. Failing "
               "those the warm-ups, and then the cut ones."},
              Field("cut_steps", Unit::kCount, "Steps that recording cut short.").Detail(),
              Field("median_step_ns", Unit::kDuration, "The median step.").Detail(),
              Field("min_step_ns", Unit::kDuration, "The shortest step.").Detail(),
              Field("max_step_ns", Unit::kDuration, "The longest step.").Detail(),
              {"step_ns", Unit::kDuration,
               "The mean step. Its parts follow, as in the steps table."},
          },
      .from_run = RunsFromRun,
      .needs = {PartSpec::Of<DeviceTimes>(), PartSpec::Of<StepLoads>()},
  };
  for (const PartInfo& part : kParts)
    spec.fields.push_back(Field(part.column, Unit::kDuration, part.description).Detail());
  spec.fields.insert(
      spec.fields.end(),
      {{"gpu_utilization", Unit::kShare,
        "The devices' busy time in those steps, over the steps' time."},
       Field("gpu_comm", Unit::kShare, "Likewise, their time in communication.").Detail(),
       Field("gpu_exposed_comm", Unit::kShare, "Likewise, with no computation beside it.").Detail(),
       Field("warm_up_steps", Unit::kCount, "Slow first steps that were left out.").Detail(),
       kMainPhaseColumn});
  return spec;
}

}  // namespace stepscope
