#include "serve/timeline/routes.h"

#include "serve/replies.h"
#include "serve/scope.h"
#include "serve/timeline/job_path_lanes.h"
#include "tables/catalogue.h"

namespace stepscope {
namespace {

std::string LegsJson(const RunPath& path) {
  JsonWriter json;
  json.Open('{').List("legs", path.legs, [&](const RunPath::Leg& leg) {
    json.Open('[')
        .Value(leg.file)
        .Value(leg.span.start)
        .Value(leg.span.end)
        .Value(leg.follows)
        .Close(']');
  });
  return json.Close('}').Take();
}

}  // namespace

TimelineRoutes::TimelineRoutes()
    : paths_(kCachedBytes, &RunPath::Bytes), lanes_(kCachedBytes, &PathLane::Bytes) {}

std::shared_ptr<const RunPath> TimelineRoutes::PathOf(Workspace& workspace,
                                                      const Workspace::Snapshot& snapshot,
                                                      const Run& run) {
  return paths_.Get(fmt::format("{} {}", snapshot.version, run.name), [&] {
    const TableSpec* table = &FindTable("job_path");
    return std::make_shared<RunPath>(
        workspace.Prepare(run, {&table, 1}, {.settings = workspace.settings()}));
  });
}

Reply TimelineRoutes::Answer(std::string_view path, Workspace& workspace,
                             const Workspace::Snapshot& snapshot, const Parameters& parameters) {
  const auto route = path == "api/tracks"      ? TracksRoute
                     : path == "api/slices"    ? SlicesRoute
                     : path == "api/event"     ? EventRoute
                     : path == "api/gap"       ? GapRoute
                     : path == "api/transfers" ? TransfersRoute
                     : path == "api/search"    ? SearchRoute
                                               : nullptr;
  if (route == nullptr && path != "api/legs") return ErrorReply(404, "There is no such page.");
  const Run& run = FindRun(snapshot, parameters.Text("run"));
  if (route == nullptr) return JsonReply(LegsJson(*PathOf(workspace, snapshot, run)));

  const std::size_t index = parameters.Index("file", run.files.size());
  const RunFile& file = run.files[index];
  const auto open = workspace.Open(file);
  std::shared_ptr<const PathLane> job_path;
  if (parameters.Text("path") == "job") {
    job_path = lanes_.Get(fmt::format("{} {} {}", snapshot.version, index, run.name), [&] {
      return std::make_shared<PathLane>(
          LayOutPath(open->facts, PathOf(workspace, snapshot, run)->stretches[index]));
    });
  }
  return JsonReply(route({open->facts, file.Aligned(0), run, file, job_path.get()}, parameters));
}

}  // namespace stepscope
