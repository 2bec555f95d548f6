#include "tables/last_stacks.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "base/text.h"
#include "findings/diagnosis.h"
#include "findings/engine/job_ending.h"
#include "symptoms/last_stacks.h"
#include "tables/engine/table_spec.h"

namespace stepscope {
namespace {

// Threads whose functions and lines are all the same.
struct EqualStacks {
  std::vector<LastStacks::Frame> frames;  // Each with the shortest time of any thread.
  std::set<std::string_view> names;
  std::set<std::int64_t> ranks;
  std::set<std::string_view> processes;  // Those without a rank.
  std::int64_t threads = 0;
  bool runs_steps = false;
  bool has_culprit = false;
};

std::vector<EqualStacks> GroupStacks(std::span<const RunFile* const> files,
                                     const RunFile* culprit) {
  std::vector<EqualStacks> groups;
  std::map<std::pair<bool, std::vector<std::string>>, std::size_t> known;
  for (const RunFile* file : files) {
    for (const LastStacks::Thread& thread : file->digest->Get<LastStacks>().threads) {
      std::vector<std::string> key;
      key.reserve(thread.frames.size());
      for (const LastStacks::Frame& frame : thread.frames) key.push_back(frame.Text());
      const auto [place, is_new] =
          known.try_emplace({thread.runs_steps, std::move(key)}, groups.size());
      if (is_new) groups.push_back({.frames = thread.frames, .runs_steps = thread.runs_steps});
      EqualStacks& group = groups[place->second];
      for (std::size_t depth = 0; depth < group.frames.size(); ++depth)
        group.frames[depth].seen_for =
            std::min(group.frames[depth].seen_for, thread.frames[depth].seen_for);
      group.names.insert(thread.name);
      if (const TraceInfo& info = file->info(); info.rank) {
        group.ranks.insert(*info.rank);
      } else {
        group.processes.insert(info.process);
      }
      ++group.threads;
      group.has_culprit = group.has_culprit || file == culprit;
    }
  }
  // A stack that few ranks have says more than one that all have, as does one in the user's code.
  std::ranges::stable_sort(groups, {}, [](const EqualStacks& group) {
    return std::tuple(!group.runs_steps, !group.has_culprit,
                      group.ranks.size() + group.processes.size(),
                      std::ranges::none_of(group.frames, &LastStacks::Frame::is_user_code));
  });
  return groups;
}

// As in "ranks 0-2, 5" or "process 4711".
std::string OwnersOf(const EqualStacks& group) {
  std::vector<std::string> runs;
  for (auto rank = group.ranks.begin(); rank != group.ranks.end();) {
    const std::int64_t first = *rank;
    std::int64_t last = first;
    while (++rank != group.ranks.end() && *rank - 1 == last) last = *rank;
    runs.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  std::vector<std::string> parts;
  if (!runs.empty())
    parts.push_back((group.ranks.size() == 1 ? "rank " : "ranks ") + Join(runs, ", "));
  if (!group.processes.empty())
    parts.push_back(fmt::format("{} {}", group.processes.size() == 1 ? "process" : "processes",
                                fmt::join(group.processes, ", ")));
  return Join(parts, " and ");
}

std::string ThreadNamesOf(const EqualStacks& group) {
  return group.names.size() > 2
             ? fmt::format("{} and {} more", *group.names.begin(), group.names.size() - 1)
             : fmt::format("{}", fmt::join(group.names, " and "));
}

}  // namespace

void AddLastStackRows(const Run& run, const Query& query, std::span<const Finding> findings,
                      Table& table) {
  const RunFile* culprit =
      !findings.empty() && findings[0].kind->stops_job ? findings[0].step.file : nullptr;
  std::vector<const RunFile*> files = FilesAtTheEnd(run, query);
  std::erase_if(files, [&](const RunFile* file) { return !file->IsChosen(query); });
  std::int64_t number = 0;
  for (const EqualStacks& group : GroupStacks(files, culprit)) {
    ++number;
    const std::string owners = OwnersOf(group);
    const std::string names = ThreadNamesOf(group);
    std::int64_t depth = 0;
    for (const LastStacks::Frame& frame : group.frames)
      table.Add({{"stack", number},
                 {"where", owners},
                 {"thread", names},
                 {"threads", group.threads},
                 {"runs_steps", group.runs_steps},
                 {"frame", depth++},
                 {"function", frame.function},
                 {"file", TextOrNull(frame.file)},
                 {"line", frame.line == 0 ? Cell() : Cell(frame.line)},
                 {"is_user_code", frame.is_user_code},
                 {"seen_for_ns", frame.seen_for}});
  }
}

TableSpec LastStacksTable() {
  return {
      .name = "last_stacks",
      .row = "a frame of a Python stack that threads had at the last sample",
      .rows = Rows::kPerRun,
      .fields =
          {
              {"stack", Unit::kId,
               "Threads with equal stacks share one. From 1: the threads that run steps, the rank "
               "of a hang or crash first, and then the others likewise."},
              {"where", Unit::kText, "The ranks that have it, or the processes without a rank."},
              {"thread", Unit::kText, "The threads' names."},
              Field("threads", Unit::kCount, "How many have it.").Detail(),
              Field("runs_steps", Unit::kFlag, "Whether they are the ones that run the steps.")
                  .Detail(),
              Field("frame", Unit::kId, "0 for the innermost.").Detail(),
              {"function", Unit::kText, "The frame's function."},
              {"file", Unit::kPath, "Its file, without the import path."},
              {"line", Unit::kId, "The line that it was running."},
              Field("is_user_code", Unit::kFlag,
                    "Whether it is outside PyTorch and the common libraries.")
                  .Detail(),
              {"seen_for_ns", Unit::kDuration,
               "For how long every sample had it, on any line; the least of the threads."},
          },
      .if_empty =
          "No stack was sampled at the end. `stepscope record` has them for a hang, a crash or a "
          "dump.",
      .from_run = [](const Run& run, const Query& query,
                     Table& table) { AddLastStackRows(run, query, Diagnose(run, query), table); },
      .needs = DiagnosisParts(),
  };
}

}  // namespace stepscope
