#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <span>
#include <vector>

#include "base/json_writer.h"
#include "base/text.h"
#include "run/step_logs.h"
#include "serve/job/routes.h"
#include "serve/scope.h"

namespace stepscope {
namespace {

// The recorder writes a log beside its process's last trace, and other traces into sub-folders.
bool IsLogBeside(const std::filesystem::path& log, const TraceInfo& trace) {
  const std::string name = log.filename();
  return Contains(name, fmt::format("_{}.", trace.process)) &&
         (!trace.rank || name.starts_with(fmt::format("rank{}_", *trace.rank))) &&
         (!log.has_parent_path() || trace.file.starts_with((log.parent_path() / "").string()));
}

// Only a file that the workspace has listed is ever read. Null if the run has no log.
const Candidate* ChooseStepLog(const std::vector<Candidate>& logs, const Loaded& loaded,
                               const Parameters& parameters) {
  const auto named = std::ranges::find(logs, parameters.Text("log"), &Candidate::path);
  if (named != logs.end()) return &*named;
  if (parameters.Text("run").empty()) return logs.empty() ? nullptr : logs.data();
  const Run& run = FindRun(loaded, parameters.Text("run"));
  const Selection workers = Selection::Parse(parameters.Text("worker"));
  for (const RunFile& file : run.files) {
    if (!workers.Holds(file.worker)) continue;
    for (const Candidate& log : logs) {
      if (IsLogBeside(log.path, file.info())) return &log;
    }
  }
  const auto beside = std::ranges::find(logs, run.name, &Candidate::run);
  return beside != logs.end() && workers.is_all() ? &*beside : nullptr;
}

// Steps in a trace.
struct TracedMoment {
  const Run* run = nullptr;
  const RunFile* file = nullptr;
  Interval wall;
};

std::vector<TracedMoment> TracesOfLog(const Loaded& loaded, const StepLog& log) {
  std::vector<TracedMoment> traces;
  for (const Run& run : loaded.runs) {
    for (const RunFile& file : run.files) {
      if (!log.rows.empty() && IsTraceOfLog(file.info(), log))
        traces.push_back({&run, &file, file.info().Wall()});
    }
  }
  return traces;
}

// Of the slowest of the rows that has a trace.
std::optional<TracedMoment> MomentOf(std::span<const LoggedSteps> rows,
                                     const std::vector<TracedMoment>& traces) {
  std::optional<TracedMoment> best;
  std::pair<Nanos, Nanos> best_merit;
  for (const LoggedSteps& row : rows) {
    const Interval wall{row.start, row.start + row.total};
    for (const TracedMoment& trace : traces) {
      const std::pair merit(row.longest, wall.Overlap(trace.wall));
      // Traces and the log place a step's edges a little differently.
      if (merit.second <= std::min(row.mean(), trace.wall.Length()) / 2) continue;
      if (best && merit <= best_merit) continue;
      best = {trace.run, trace.file, wall.Within(trace.wall)};
      best_merit = merit;
    }
  }
  return best;
}

void WriteHistoryPoint(JsonWriter& json, const StepLogHead& head, std::span<const LoggedSteps> rows,
                       const std::vector<TracedMoment>& traces) {
  const auto if_so = [](bool is_known, std::int64_t value) {
    return is_known ? std::optional(value) : std::nullopt;
  };
  LoggedSteps sum = rows[0];
  for (const LoggedSteps& row : rows.subspan(1)) sum.Extend(row);
  json.Open('{').Member("step", sum.first).Member("steps", sum.count);
  json.Member("time_ms", sum.start / kMillisecond).Member("duration_ns", sum.mean());
  json.Member("min_ns", if_so(sum.shortest > 0, sum.shortest))
      .Member("max_ns", if_so(sum.longest > 0, sum.longest))
      .Member("slowest_step", if_so(sum.longest > 0, sum.longest_step))
      .Member("memory_bytes", if_so(sum.most_memory > 0, sum.most_memory));
  json.Key("parts").Open('[');
  for (std::size_t part = 0; part < kStepParts; ++part)
    json.Value(if_so(head.has_part[part] && sum.steps_with_parts > 0,
                     sum.parts[part] / std::max<std::int64_t>(1, sum.steps_with_parts)));
  json.Close(']').Key("trace");
  if (const auto moment = MomentOf(rows, traces)) {
    const RunFile& file = *moment->file;
    json.Open('{').Member("run", moment->run->name).Member("file", moment->run->IndexOf(file));
    json.Member("from", file.Aligned(moment->wall.start - file.info().base_time))
        .Member("to", file.Aligned(moment->wall.end - file.info().base_time))
        .Close('}');
  } else {
    json.Raw("null");
  }
  json.Close('}');
}

// Rows whose first steps fall in the same stretch make one point. Its width is a power of two, so
// that the points of a growing log stay as they are.
void WriteHistoryPoints(JsonWriter& json, const StepLog& log, const Loaded& loaded,
                        const Parameters& parameters) {
  constexpr std::size_t kMostPoints = 4096;
  constexpr std::size_t kAnyStep = std::size_t{1} << 56;
  const auto points = static_cast<std::int64_t>(
      std::max<std::size_t>(2, parameters.Index("points", kMostPoints + 1)));
  const auto first = static_cast<std::int64_t>(parameters.Index("first", kAnyStep, 0));
  const auto last = static_cast<std::int64_t>(parameters.Index("last", kAnyStep, kAnyStep));
  auto row = std::ranges::lower_bound(log.rows, first, {}, &LoggedSteps::last);
  const auto end = std::ranges::upper_bound(row, log.rows.end(), last, {}, &LoggedSteps::first);
  std::int64_t width = 1;
  while (row != end && end[-1].first / width - row->first / width >= points) width *= 2;

  const std::vector<TracedMoment> traces = TracesOfLog(loaded, log);
  json.Key("points").Open('[');
  while (row != end) {
    const auto next = std::find_if(
        row, end, [&](const LoggedSteps& own) { return own.first / width != row->first / width; });
    WriteHistoryPoint(json, log.head, {row, next}, traces);
    row = next;
  }
  json.Close(']');
}

}  // namespace

std::string HistoryRoute(Workspace& workspace, const Loaded& loaded, const Parameters& parameters) {
  const std::vector<Candidate> logs = workspace.StepLogFiles();
  const Candidate* chosen = ChooseStepLog(logs, loaded, parameters);
  const ParsedStepLog parsed = chosen == nullptr ? ParsedStepLog() : ReadStepLog(chosen->path);
  const std::vector<LoggedSteps>& rows = parsed.log.rows;

  JsonWriter json;
  json.Open('{').List("logs", logs, [&](const Candidate& log) { json.Value(log.path); });
  json.Member("log", chosen == nullptr ? std::nullopt : std::optional(chosen->path));
  json.Member("rank", parsed.log.head.rank).Member("fault", parsed.fault).Key("whole");
  if (rows.empty()) {
    json.Raw("null");
  } else {
    json.Open('{').Member("first", rows.front().first).Member("last", rows.back().last());
    json.Member("start_ms", rows.front().start / kMillisecond)
        .Member("end_ms", (rows.back().start + rows.back().total) / kMillisecond)
        .Close('}');
  }
  WriteHistoryPoints(json, parsed.log, loaded, parameters);
  return json.Close('}').Take();
}

}  // namespace stepscope
