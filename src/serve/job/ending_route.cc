#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "base/json_writer.h"
#include "serve/job/routes.h"
#include "serve/scope.h"
#include "tables/where_ranks_stand.h"

namespace stepscope {
namespace {

void WriteAskedCall(JsonWriter& json, const LoggedCall& asked) {
  if (asked.entry == nullptr) {
    json.Raw("null");
    return;
  }
  const CollectiveLog::Call& call = asked.call();
  json.Open('{').Member("name", call.name).Member("place", asked.Place());
  json.Member("bytes", call.bytes).Member("dtype", call.dtype).Member("peer", call.peer);
  json.Member("line", call.line)
      .Member("is_open", asked.entry->state == CollectiveLog::State::kPending)
      .Close('}');
}

std::string_view FateName(const WhereRanksStand::Rank& rank) {
  const LastPosition& at = *rank.at;
  constexpr std::array<std::string_view, 4> kFates = {"lives", "exited", "failed", "died"};
  if (rank.log->is_dump) return "unknown";
  if (at.fate == LastPosition::Fate::kLives && at.is_stalled) return "stalled";
  return kFates[static_cast<std::size_t>(at.fate)];
}

// As JSON, which is also what tells ranks apart.
std::string PositionText(const WhereRanksStand::Rank& rank) {
  const CollectiveLog& log = *rank.log;
  constexpr std::size_t kLastCalls = 4;
  constexpr std::array<std::string_view, 5> kRoles = {"crashed", "odd", "awaited", "none", "waits"};
  JsonWriter json;
  json.Member("role", kRoles[static_cast<std::size_t>(rank.role)]);
  json.Member("fate", FateName(rank));
  WriteAskedCall(json.Key("waits_in"), rank.waits_in);
  WriteAskedCall(json.Key("disputed"), rank.disputed);
  json.Key("last_calls").Open('[');
  for (std::size_t back = 1; back <= std::min(kLastCalls, log.entries.size()); ++back)
    WriteAskedCall(json, {&log, &log.entries[log.entries.size() - back]});
  return json.Close(']').Take();
}

}  // namespace

std::string EndingRoute(Workspace& workspace, const Loaded& loaded, const Parameters& parameters) {
  const Run& run = FindRun(loaded, parameters.Text("run"));
  const WhereRanksStand ending(run, {.settings = workspace.settings()});

  struct Group {
    EndingRole role;
    std::string position;
    std::vector<std::size_t> files;
  };
  std::vector<Group> groups;
  std::map<std::string, std::size_t> known;
  for (const WhereRanksStand::Rank& rank : ending.ranks) {
    // Only dumps and the recorder's marks say how a trace ends.
    if (rank.log->entries.empty() && FateName(rank) == "lives" && rank.role == EndingRole::kNone)
      continue;
    const auto [place, is_new] = known.try_emplace(PositionText(rank), groups.size());
    if (is_new) groups.push_back({rank.role, place->first, {}});
    groups[place->second].files.push_back(run.IndexOf(*rank.file));
  }
  std::ranges::stable_sort(
      groups, {}, [](const Group& group) { return std::pair(group.role, group.files.size()); });

  JsonWriter json;
  json.Open('{').List("groups", groups, [&](const Group& group) {
    json.Open('{').List("files", group.files).Raw(group.position).Close('}');
  });
  return json.List("untraced", ending.untraced).Close('}').Take();
}

}  // namespace stepscope
