#include "base/json_writer.h"
#include "serve/timeline/routes.h"
#include "serve/timeline/tracks.h"

namespace stepscope {
namespace {

// The longest that touches `window`.
std::optional<std::size_t> LongestGap(const Lane& gaps, Interval window) {
  std::size_t index = gaps.StartingFrom(window.start);
  if (index > 0 && gaps.Span(index - 1).end > window.start) --index;
  std::optional<std::size_t> longest;
  for (; index < gaps.size() && gaps.Span(index).start < window.end; ++index) {
    if (!longest || gaps.Span(index).Length() > gaps.Span(*longest).Length()) longest = index;
  }
  return longest;
}

void WriteCauses(JsonWriter& json, const TimelineTracks& tracks,
                 const TimelineTracks::DeviceIdle& idle, Interval gap) {
  const TimelineTracks::Row& row = tracks.rows()[idle.row];
  std::map<std::uint32_t, Nanos> by_label;
  for (std::size_t index = row.lane.StartingFrom(gap.start);
       index < row.lane.size() && row.lane.Span(index).start < gap.end; ++index)
    by_label[row.labels[index]] += row.lane.Span(index).Length();
  std::vector<std::pair<std::uint32_t, Nanos>> causes(by_label.begin(), by_label.end());
  std::ranges::stable_sort(causes, std::greater(), &std::pair<std::uint32_t, Nanos>::second);
  json.List("causes", causes, [&](const auto& entry) {
    const TimelineTracks::Blame& blame = idle.blames.at(entry.first);
    json.Open('{')
        .Member("cause", NameOf(blame.cause))
        .Member("place", blame.place)
        .Member("duration_ns", entry.second)
        .Close('}');
  });
}

}  // namespace

std::string GapRoute(const Timeline& timeline, const Parameters& parameters) {
  const Trace& trace = timeline.facts.trace;
  const auto& tracks = timeline.facts.Shared<TimelineTracks>();
  const Interval window{parameters.Instant("from").value_or(0) - timeline.shift,
                        parameters.Instant("to").value_or(0) - timeline.shift};
  const bool names_lane = !parameters.Text("lane").empty();
  const std::optional<std::int64_t> device =
      names_lane ? tracks.DeviceOf(parameters.Index("lane", tracks.rows().size())) : std::nullopt;

  JsonWriter json;
  json.Open('{').Key("gap");
  for (const TimelineTracks::DeviceIdle& idle : tracks.idle()) {
    if (names_lane && device != idle.device) continue;
    const std::optional<std::size_t> index = LongestGap(idle.gaps, window);
    if (!index || (!names_lane && idle.gaps.Span(*index) != window)) continue;
    const Interval gap = idle.gaps.Span(*index);
    const EventId next = idle.gaps.EventAt(*index);
    json.Open('{')
        .Member("device", idle.device)
        .Member("start_ns", gap.start + timeline.shift)
        .Member("duration_ns", gap.Length());
    WriteCauses(json, tracks, idle, gap);
    WritePlace(json.Key("next"), timeline, next);
    WritePlace(json.Key("launch"), timeline, trace.parent[next]);
    json.Member("no_launch", WhyNoLaunch(timeline.facts, next));
    return json.Close('}').Close('}').Take();
  }
  return json.Raw("null").Close('}').Take();
}

}  // namespace stepscope
