#include <fmt/chrono.h>
#include <fmt/format.h>

#include <map>

#include "run/step_logs.h"
#include "tables/engine/table_spec.h"

namespace stepscope {
namespace {

constexpr std::array<std::string_view, kStepParts> kHistoryParts = {
    "loading_ns", "forward_ns", "backward_ns", "optimizer_ns", "collectives_ns", "gc_ns"};

std::string UtcText(Nanos wall) {
  return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(static_cast<std::time_t>(wall / kSecond)),
                     wall % kSecond / kMillisecond);
}

Cell UnlessZero(std::int64_t value) { return value == 0 ? Cell() : Cell(value); }

// The run's own traces, by when they end.
using TracesByEnd = std::multimap<Nanos, const RunFile*>;

const RunFile* TraceAt(const TracesByEnd& traces, const LoggedSteps& row) {
  // Traces and the log place a step's edges a little differently.
  const Nanos margin = row.mean() / 2;
  const auto next = traces.lower_bound(row.start + margin);
  return next != traces.end() && next->second->info().Wall().start <= row.start + row.total - margin
             ? next->second
             : nullptr;
}

void AddHistoryRows(const StepLogs::OfProcess& process, const Query& query, Table& table) {
  const StepLogHead& head = process.log.head;
  const std::string worker = fmt::format(
      "{}{}:{}", head.rank ? fmt::format("rank{}:", *head.rank) : "", head.host, head.pid);
  TracesByEnd traces;
  for (const RunFile* file : process.files) traces.emplace(file->info().Wall().end, file);
  for (const LoggedSteps& row : process.log.rows) {
    if (!query.extent.steps.Holds(row.first) && !query.extent.steps.Holds(row.last())) continue;
    const std::string time = UtcText(row.start);
    const RunFile* file = TraceAt(traces, row);
    std::vector<NamedCell> cells = {
        {"rank", head.rank},
        {"step", row.first},
        {"steps", row.count},
        {"time", time},
        {"duration_ns", row.mean()},
        {"min_ns", UnlessZero(row.shortest)},
        {"max_ns", UnlessZero(row.longest)},
        {"slowest_step", row.longest == 0 ? Cell() : Cell(row.longest_step)},
        {"memory_bytes", UnlessZero(row.most_memory)},
        {"file", TextOrNull(file != nullptr ? file->info().file : process.saved.Holding(row))},
        {"worker", worker}};
    for (std::size_t part = 0; part < kStepParts; ++part) {
      if (head.has_part[part] && row.steps_with_parts > 0)
        cells.push_back({kHistoryParts[part], row.parts[part] / row.steps_with_parts});
    }
    if (file != nullptr) cells.push_back({"window", file->window});
    if (!process.files.empty()) {
      const RunFile& clock = *process.files[0];
      cells.push_back({"start_ns", clock.SinceStart(row.start - clock.info().base_time)});
    }
    table.Add(cells);
  }
}

void HistoryFromRun(const Run& run, const Query& query, Table& table) {
  const StepLogs logs(run);
  for (const StepLogs::OfProcess& process : logs.all) {
    const bool is_chosen = process.files.empty()
                               ? query.files.workers.is_all()
                               : query.files.workers.Holds(process.files[0]->worker);
    if (is_chosen && query.files.ranks.Holds(process.log.head.rank))
      AddHistoryRows(process, query, table);
  }
}

}  // namespace

TableSpec HistoryTable() {
  return {
      .name = "history",
      .row = "a step of a recorded job, or a range of old ones",
      .rows = Rows::kPerRun,
      .fields =
          {
              kRankColumn,
              {"step", Unit::kId, "Its number, or that of the range's first."},
              {"steps", Unit::kCount, "How many the row stands for."},
              {"time", Unit::kText, "When it began, in UTC."},
              Field("start_ns", Unit::kInstant,
                    "The same, and negative before the run's traces. Null if the process has none.")
                  .Detail(),
              {"duration_ns", Unit::kDuration, "The mean step. Step 0 includes the start-up."},
              Field("min_ns", Unit::kDuration,
                    "The shortest. Null if the buffer was overwritten before it was seen.")
                  .Detail(),
              {"max_ns", Unit::kDuration, "The longest, likewise."},
              Field("slowest_step", Unit::kId, "The longest one's number.").Detail(),
              {kHistoryParts[0], Unit::kDuration,
               "The mean time in the data loader. Each part is the host's time, and null if the "
               "process never showed it or its records were lost."},
              {kHistoryParts[1], Unit::kDuration,
               "In operators outside the loader, the backward pass and the optimizer."},
              {kHistoryParts[2], Unit::kDuration, "In the backward pass."},
              {kHistoryParts[3], Unit::kDuration, "In the optimizer's step."},
              {kHistoryParts[4], Unit::kDuration,
               "With a collective open on the host. It may overlap the other parts."},
              {kHistoryParts[5], Unit::kDuration, "In Python's garbage collection. It may too."},
              {"memory_bytes", Unit::kBytes,
               "The process's resident memory without files and shared memory, read five times a "
               "second. For a range, the most."},
              Field("file", Unit::kPath,
                    "A saved trace with some of these steps, in this run or in a sub-folder.")
                  .Detail(),
              Field("window", Unit::kId, "That trace's number, if it is in this run.").Detail(),
              kWorkerColumn,
          },
      .if_empty = "No history was found. It is in the folder that `stepscope record` wrote to.",
      .from_run = HistoryFromRun,
  };
}

}  // namespace stepscope
