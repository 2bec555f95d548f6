#include <unordered_map>

#include "base/error.h"
#include "base/json_writer.h"
#include "base/parallel.h"
#include "serve/timeline/counters.h"
#include "serve/timeline/routes.h"
#include "serve/timeline/tracks.h"

namespace stepscope {

std::string TracksRoute(const Timeline& timeline, const Parameters& /*parameters*/) {
  const Facts& facts = timeline.facts;
  InParallel(2,
             {[&] { facts.Shared<TimelineTracks>(); }, [&] { facts.Shared<TimelineCounters>(); }});
  const auto& tracks = facts.Shared<TimelineTracks>();
  JsonWriter json;
  json.Open('{').List("tracks", tracks.groups(), [&](const TimelineTracks::Group& group) {
    std::size_t events =
        group.first_row == TimelineTracks::kPathRow ? tracks.path().lane().size() : 0;
    for (std::size_t row = 0; row < group.rows; ++row)
      events += tracks.rows()[group.first_row + row].lane.size();
    json.Open('{')
        .Member("name", group.name)
        .Member("kind", group.kind)
        .Member("events", events)
        .Member("first_lane", group.first_row)
        .Member("lanes", group.rows)
        .Close('}');
  });
  json.List("counters", facts.Shared<TimelineCounters>().all, [&](const TimelineCounter& counter) {
    json.Open('{')
        .Member("name", counter.name)
        .Member("kind", counter.kind)
        .Member("device", counter.device)
        .Member("unit", NameOf(counter.unit))
        .Member("max", counter.max)
        .Close('}');
  });
  return json.Close('}').Take();
}

std::string SlicesRoute(const Timeline& timeline, const Parameters& parameters) {
  constexpr std::size_t kWidest = 8192;
  const Interval window{parameters.Instant("from").value_or(0) - timeline.shift,
                        parameters.Instant("to").value_or(0) - timeline.shift};
  const std::size_t width = parameters.Index("width", kWidest + 1);
  if (window.Length() <= 0 || width == 0)
    throw UsageError(R"("to" must be after "from", and "width" above 0.)");
  const Nanos bucket = std::max<Nanos>(1, 2 * window.Length() / static_cast<Nanos>(width));

  JsonWriter json;
  json.Open('{').Key("lanes").Open('[');
  std::vector<const TimelineTracks::Label*> labels;
  if (!parameters.Text("lanes").empty()) {
    const auto& tracks = timeline.facts.Shared<TimelineTracks>();
    const PathLane& path = timeline.job_path == nullptr ? tracks.path() : *timeline.job_path;
    std::unordered_map<const TimelineLabel*, std::size_t> places;
    for (const std::size_t index : parameters.Indices("lanes", tracks.rows().size())) {
      const TimelineTracks::Row& row = tracks.rows()[index];
      json.Open('{').Member("lane", index).Key("items").Open('[');
      const bool is_path = index == TimelineTracks::kPathRow;
      const Lane& lane = is_path ? path.lane() : row.lane;
      lane.ForEachItem(window, bucket, [&](const Lane::Item& item) {
        const auto [label, is_new] =
            places.try_emplace(is_path ? &path.LabelAt(item.typical)
                                       : &tracks.labels()[tracks.LabelAt(row, item.typical)],
                               labels.size());
        if (is_new) labels.push_back(label->first);
        const EventId event = lane.EventAt(item.typical);
        const Nanos length = item.span.Length();
        json.Value(item.span.start - window.start)
            .Value(length)
            .Value(label->second)
            .Value(item.count);
        json.Value(length == 0 ? 100
                               : std::lround(100 * static_cast<double>(item.busy) /
                                             static_cast<double>(length)));
        json.Value(event == kNoEvent ? -1 : std::int64_t{event}).Value(path.Holds(event) ? 1 : 0);
      });
      json.Close(']').Close('}');
    }
  }
  json.Close(']').List("labels", labels, [&](const auto* label) {
    json.Open('{').Member("name", label->name).Member("category", label->category).Close('}');
  });

  const std::vector<TimelineCounter>& counters = timeline.facts.Shared<TimelineCounters>().all;
  json.List("counters", parameters.Indices("counters", counters.size()), [&](std::size_t index) {
    const auto ranges = counters[index].Ranges(window, width);
    json.Open('{').Member("counter", index).List("min", ranges, [&](const auto& range) {
      json.Value(range.first);
    });
    json.List("max", ranges, [&](const auto& range) { json.Value(range.second); }).Close('}');
  });
  return json.Close('}').Take();
}

}  // namespace stepscope
