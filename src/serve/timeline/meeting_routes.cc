#include "base/json_writer.h"
#include "serve/timeline/routes.h"
#include "serve/timeline/tracks.h"

namespace stepscope {
namespace {

// When its data moved, on the aligned clock: from the last rank's arrival, within its own span.
Interval TimeOfTransfer(const RunFile& file, std::size_t index) {
  const Interval span = file.digest->collectives.all[index].span;
  const CollectiveMatch& match = file.matches->collectives[index];
  const auto aligned = [&](Nanos since) {
    return file.Aligned(std::clamp(span.start + since, span.start, span.end));
  };
  return {aligned(match.lead), aligned(match.lead + match.transfer)};
}

const CollectiveShape& ShapeAt(const RunFile& file, std::size_t index) {
  const Collectives& collectives = file.digest->collectives;
  return collectives.shapes[collectives.all[index].shape];
}

bool IsDrawable(const RunFile& file, std::size_t index) {
  return file.matches->collectives[index].meeting != CollectiveMatch::kUnmatched &&
         file.digest->collectives.all[index].event != kNoEvent;
}

void WriteOtherRanks(JsonWriter& json, const Timeline& timeline, std::uint32_t meeting) {
  json.Key("others").Open('[');
  for (const RunFile& file : timeline.run.files) {
    if (meeting == CollectiveMatch::kUnmatched || &file == &timeline.file) continue;
    const auto& matches = file.matches->collectives;
    const auto match = std::ranges::find(matches, meeting, &CollectiveMatch::meeting);
    const auto index = static_cast<std::size_t>(match - matches.begin());
    if (match == matches.end() || !IsDrawable(file, index)) continue;
    const Collective& collective = file.digest->collectives.all[index];
    json.Open('{')
        .Member("file", timeline.run.IndexOf(file))
        .Member("id", collective.event)
        .Member("start_ns", file.Aligned(collective.span.start))
        .Member("moved_ns", TimeOfTransfer(file, index).start)
        .Member("done_ns", TimeOfTransfer(file, index).end)
        .Member("wait_ns", match->wait)
        .Member("is_last", match->last_worker == file.worker)
        .Close('}');
  }
  json.Close(']');
}

}  // namespace

void WriteMeetings(JsonWriter& json, const Timeline& timeline, EventId event) {
  const RunFile& file = timeline.file;
  const std::vector<Collective>& all = file.digest->collectives.all;
  json.Key("meetings").Open('[');
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (all[index].event != event) continue;
    const CollectiveMatch& match = file.matches->collectives[index];
    const CollectiveShape& shape = ShapeAt(file, index);
    json.Open('{')
        .Member("name", shape.name)
        .Member("role", shape.op == CollectiveOp::kSend   ? "send"
                        : shape.op == CollectiveOp::kRecv ? "recv"
                                                          : "collective")
        .Member("peer_rank", file.matches->peers[all[index].shape])
        .Member("bytes", shape.bytes)
        .Member("moved_ns", TimeOfTransfer(file, index).start)
        .Member("done_ns", TimeOfTransfer(file, index).end)
        .Member("wait_ns", match.wait)
        .Member("is_last", match.wait && match.last_worker == file.worker);
    WriteOtherRanks(json, timeline, match.meeting);
    json.Close('}');
  }
  json.Close(']');
}

std::string TransfersRoute(const Timeline& timeline, const Parameters& /*parameters*/) {
  const RunFile& file = timeline.file;
  const auto& tracks = timeline.facts.Shared<TimelineTracks>();
  const std::vector<Collective>& all = file.digest->collectives.all;
  JsonWriter json;
  json.Open('{');
  for (const CollectiveOp op : {CollectiveOp::kSend, CollectiveOp::kRecv}) {
    const bool sends = op == CollectiveOp::kSend;
    json.Key(sends ? "sends" : "receives").Open('[');
    for (std::size_t index = 0; index < all.size(); ++index) {
      if (ShapeAt(file, index).op != op || !IsDrawable(file, index)) continue;
      const Interval moved = TimeOfTransfer(file, index);
      json.Open('[')
          .Value(file.matches->collectives[index].meeting)
          .Value(tracks.Locate(all[index].event).row)
          .Value(sends ? moved.start : moved.end)
          .Close(']');
    }
    json.Close(']');
  }
  return json.Close('}').Take();
}

}  // namespace stepscope
