#include "serve/timeline/job_path_lanes.h"

#include "run/replay/job_path.h"

namespace stepscope {

RunPath::RunPath(const Run& run) : stretches(run.files.size()) {
  const JobPathFinder finder(run);
  for (const StepRef step : LastToEnd(run, {})) {
    const RunFile* previous = nullptr;
    for (const auto& [file, stretch] : finder.Find(step)) {
      const std::size_t index = run.IndexOf(*file);
      const Interval span{file->Aligned(stretch.span.start), file->Aligned(stretch.span.end)};
      if (file == previous) {
        legs.back().span = legs.back().span.Hull(span);
      } else {
        legs.push_back({index, span, previous != nullptr});
      }
      previous = file;
      const auto& texts = file->digest->Get<PathForest>().texts;
      const std::string& part =
          *parts_.insert(stretch.part == PathForest::kNone ? "other" : texts[stretch.part]).first;
      stretches[index].push_back({stretch.span, part, stretch.id});
    }
  }
  for (std::vector<Stretch>& own : stretches)
    std::ranges::stable_sort(own, {}, [](const Stretch& stretch) { return stretch.span.start; });
}

std::size_t RunPath::Bytes() const {
  std::size_t bytes = legs.size() * sizeof(Leg);
  for (const std::vector<Stretch>& own : stretches) bytes += own.size() * sizeof(Stretch);
  return bytes;
}

PathLane LayOutPath(const Facts& facts, const std::vector<RunPath::Stretch>& stretches) {
  const Trace& trace = facts.trace;
  BigVector<EventId> listed;  // By their ids in tables.
  for (EventId event = 0; event < trace.size(); ++event) {
    if (IsListed(trace.KindOf(event))) listed.push_back(event);
  }
  const auto& tracks = facts.Shared<TimelineTracks>();
  PathLane path(trace);
  std::optional<Nanos> reached;
  for (const RunPath::Stretch& stretch : stretches) {
    // Ranks' steps end at different times, so one step's path may begin before the last one's ends.
    const Interval span{std::max(stretch.span.start, reached.value_or(stretch.span.start)),
                        stretch.span.end};
    if (span.Length() <= 0) continue;
    reached = span.end;
    const bool has_event = stretch.number && *stretch.number < std::ssize(listed);
    path.Append(tracks, span, stretch.part, has_event ? listed[*stretch.number] : kNoEvent);
  }
  return path;
}

}  // namespace stepscope
