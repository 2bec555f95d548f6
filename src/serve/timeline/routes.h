#pragma once

#include "base/json_writer.h"
#include "base/recent_cache.h"
#include "facts/facts.h"
#include "serve/request.h"
#include "workspace/workspace.h"

namespace stepscope {

class PathLane;
struct RunPath;

// One file's timeline. Adding `shift` to its times puts them on the run's aligned clock.
struct Timeline {
  const Facts& facts;
  Nanos shift = 0;
  const Run& run;
  const RunFile& file;
  const PathLane* job_path = nullptr;  // If it is asked for in place of the file's own path.
};

// Keeps what the timeline's routes work out about whole runs. Safe on any thread.
class TimelineRoutes {
 public:
  TimelineRoutes();

  // Answers any of the timeline's routes, and refuses other paths.
  [[nodiscard]] Reply Answer(std::string_view path, Workspace& workspace,
                             const Workspace::Snapshot& snapshot, const Parameters& parameters);

 private:
  std::shared_ptr<const RunPath> PathOf(Workspace& workspace, const Workspace::Snapshot& snapshot,
                                        const Run& run);

  RecentCache<RunPath> paths_;
  RecentCache<PathLane> lanes_;
};

// The JSON of the routes of these names in web/src/protocol.
[[nodiscard]] std::string TracksRoute(const Timeline& timeline, const Parameters& parameters);
[[nodiscard]] std::string SlicesRoute(const Timeline& timeline, const Parameters& parameters);
[[nodiscard]] std::string EventRoute(const Timeline& timeline, const Parameters& parameters);
[[nodiscard]] std::string GapRoute(const Timeline& timeline, const Parameters& parameters);
[[nodiscard]] std::string TransfersRoute(const Timeline& timeline, const Parameters& parameters);
[[nodiscard]] std::string SearchRoute(const Timeline& timeline, const Parameters& parameters);

// The protocol's EventPlace, which is null for kNoEvent; and its members alone.
void WritePlace(JsonWriter& json, const Timeline& timeline, EventId event);
void WritePlaceMembers(JsonWriter& json, const Timeline& timeline, EventId event);
// The member `meetings` of its EventDetails.
void WriteMeetings(JsonWriter& json, const Timeline& timeline, EventId event);
// Its NoLaunch. Null for all but device work that has none.
[[nodiscard]] std::optional<std::string_view> WhyNoLaunch(const Facts& facts, EventId event);

}  // namespace stepscope
