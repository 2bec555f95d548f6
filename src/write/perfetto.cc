#include "write/perfetto.h"

#include <map>

#include "base/text.h"
#include "trace/args.h"
#include "write/proto_message.h"

namespace stepscope {
namespace {

// Field numbers and values from Perfetto's perfetto_trace.proto.
constexpr int kPacket = 1;
namespace packet {
constexpr int kTimestamp = 8, kSequence = 10, kTrackEvent = 11, kInternedData = 12, kFlags = 13,
              kTrackDescriptor = 60;
constexpr int kStateCleared = 1, kNeedsState = 2;
}  // namespace packet
namespace descriptor {
constexpr int kUuid = 1, kName = 2, kParent = 5, kCounter = 8, kChildOrdering = 11, kOrderRank = 12,
              kMergeBehavior = 15;
constexpr int kExplicitOrder = 3, kNeverMerge = 2;
}  // namespace descriptor
namespace event {
constexpr int kCategoryId = 3, kAnnotation = 4, kType = 9, kNameId = 10, kTrack = 11,
              kRealValue = 44, kFlowId = 47;
constexpr int kBegin = 1, kEnd = 2, kInstant = 3, kCounter = 4;
}  // namespace event
namespace annotation {
constexpr int kNameId = 1, kInteger = 4, kText = 6, kTextId = 17;
}
namespace interned {
constexpr int kCategories = 1, kNames = 2, kAnnotationNames = 3, kAnnotationTexts = 29, kId = 1,
              kText = 2;
}

// One trace, as a packet sequence with its own interned strings.
class Sequence {
 public:
  Sequence(const Trace& trace, const std::vector<bool>& kept, std::uint32_t number, Nanos shift,
           const Output& output)
      : trace_(trace),
        kept_(kept),
        number_(number),
        shift_(shift),
        output_(output),
        interned_(trace.strings.size()),
        launches_(trace.size()) {
    for (const Work work : trace.work) {
      if (trace.parent[work.event] != kNoEvent && kept[work.event])
        launches_[trace.parent[work.event]] = true;
    }
  }

  void Write(const std::string& title) {
    Packet(packet::kStateCleared, [](ProtoMessage& /*fields*/) {});
    group_ = AddTrack(title);
    for (const bool on_device : {false, true}) {
      for (TrackId id = 0; id < trace_.tracks.size(); ++id) {
        const Track& track = trace_.tracks[id];
        if (track.on_device != on_device) continue;
        WriteSlices(trace_.TrackName(id), on_device ? track.work : track.calls);
        WriteSlices(trace_.TrackName(id) + " Python", track.frames);
        WriteSlices(trace_.TrackName(id) + " marks", track.others);
      }
    }
    WriteCounters();
    output_(buffer_);
  }

 private:
  template <typename Fill>
  void Packet(int flags, Fill fill) {
    {
      ProtoMessage stream(buffer_);
      ProtoMessage fields(stream, kPacket);
      fields.AddInteger(packet::kSequence, number_);
      fields.AddInteger(packet::kFlags, flags);
      fill(fields);
    }
    FlushIfFull(buffer_, output_);
  }

  template <typename Fill>
  void Event(int type, std::uint64_t track, Nanos time, Fill fill) {
    Packet(packet::kNeedsState, [&](ProtoMessage& fields) {
      fields.AddInteger(packet::kTimestamp, time + shift_);
      ProtoMessage body(fields, packet::kTrackEvent);
      body.AddInteger(event::kType, type);
      body.AddInteger(event::kTrack, track);
      fill(body);
    });
  }

  [[nodiscard]] std::uint64_t Unique(std::uint32_t id) const {
    return std::uint64_t{number_} << 32 | id;
  }

  std::uint64_t AddTrack(const std::string& name, bool is_counter = false) {
    Packet(0, [&](ProtoMessage& fields) {
      ProtoMessage track(fields, packet::kTrackDescriptor);
      track.AddInteger(descriptor::kUuid, Unique(++tracks_));
      track.AddText(descriptor::kName, name);
      track.AddInteger(descriptor::kOrderRank, group_ == 0 ? number_ : tracks_);
      track.AddInteger(descriptor::kMergeBehavior, descriptor::kNeverMerge);
      if (group_ == 0) track.AddInteger(descriptor::kChildOrdering, descriptor::kExplicitOrder);
      if (group_ != 0) track.AddInteger(descriptor::kParent, group_);
      if (is_counter) track.AddText(descriptor::kCounter, "");
    });
    return Unique(tracks_);
  }

  void Intern(int table, StringId text) {
    if ((interned_[text] >> table & 1) != 0) return;
    interned_[text] |= 1U << table;
    Packet(packet::kNeedsState, [&](ProtoMessage& fields) {
      ProtoMessage data(fields, packet::kInternedData);
      ProtoMessage entry(data, table);
      entry.AddInteger(interned::kId, text + 1);
      entry.AddText(interned::kText, trace_.strings[text]);
    });
  }

  void Begin(EventId id, std::uint64_t track, bool is_instant) {
    const Form& form = trace_.FormOf(id);
    Intern(interned::kNames, form.name);
    Intern(interned::kCategories, form.category);
    for (const Arg& argument : trace_.ArgsOf(form)) {
      Intern(interned::kAnnotationNames, argument.key);
      if (argument.type <= ArgType::kJson) Intern(interned::kAnnotationTexts, argument.value);
    }
    Event(is_instant ? event::kInstant : event::kBegin, track, trace_.start[id],
          [&](ProtoMessage& body) {
            body.AddInteger(event::kNameId, form.name + 1);
            body.AddInteger(event::kCategoryId, form.category + 1);
            const EventId launch = IsDeviceWork(form.kind) ? trace_.parent[id] : id;
            if (launch != kNoEvent && launches_[launch])
              body.AddFixed(event::kFlowId, Unique(launch));
            for (const Arg& argument : trace_.ArgsOf(form)) {
              ProtoMessage note(body, event::kAnnotation);
              note.AddInteger(annotation::kNameId, argument.key + 1);
              const std::string own =
                  argument.type <= ArgType::kJson ? "" : ArgAsJson(trace_, id, argument);
              if (const auto number = ParseInteger(
                      argument.type == ArgType::kJson ? trace_.strings[argument.value] : own)) {
                note.AddInteger(annotation::kInteger, *number);
              } else if (own.empty()) {
                note.AddInteger(annotation::kTextId, argument.value + 1);
              } else {
                note.AddText(annotation::kText, own);
              }
            }
          });
  }

  // A track's slices must nest, so one that straddles another's end goes to a further track.
  void WriteSlices(const std::string& name, std::span<const EventId> events) {
    constexpr std::size_t kMostTried = 64;
    struct Row {
      std::uint64_t track;
      std::vector<Nanos> open;
    };
    std::vector<Row> rows;
    const auto close_until = [&](Row& row, Nanos time) {
      for (; !row.open.empty() && row.open.back() <= time; row.open.pop_back())
        Event(event::kEnd, row.track, row.open.back(), [](ProtoMessage& /*body*/) {});
    };
    for (const EventId id : events) {
      if (!kept_[id] || trace_.KindOf(id) == Kind::kCounter) continue;
      const Interval span = trace_.Span(id);
      const auto tried =
          rows.begin() + static_cast<std::ptrdiff_t>(std::min(rows.size(), kMostTried));
      auto row = std::find_if(rows.begin(), tried, [&](Row& candidate) {
        close_until(candidate, span.start);
        return candidate.open.empty() ||
               (candidate.open.back() >= span.end && !IsDeviceWork(trace_.KindOf(id)));
      });
      if (row == tried)
        row = rows.insert(rows.end(), {AddTrack(rows.empty() ? name : name + " overlap"), {}});
      const char phase = trace_.FormOf(id).phase;
      const bool is_span = phase == 'X' || phase == 'B';
      Begin(id, row->track, !is_span);
      if (is_span) row->open.push_back(span.end);
    }
    for (Row& row : rows) close_until(row, INT64_MAX);
  }

  void WriteCounters() {
    std::map<std::string, std::uint64_t> tracks;
    const IntegerArg type(trace_, arg::kDeviceType);
    const IntegerArg device(trace_, arg::kDeviceId);
    for (EventId id = 0; id < trace_.size(); ++id) {
      const Kind kind = trace_.KindOf(id);
      if (!kept_[id] || (kind != Kind::kCounter && kind != Kind::kMemory)) continue;
      const std::string owner = kind == Kind::kCounter ? std::string(trace_.Name(id))
                                : type(id) == 0        ? "cpu"
                                                : "gpu" + std::to_string(device(id).value_or(0));
      for (const Arg& argument : trace_.ArgsOf(trace_.FormOf(id))) {
        const std::string_view key = trace_.strings[argument.key];
        const std::optional<double> value = ArgAsReal(trace_, id, argument);
        if (!value ||
            (kind == Kind::kMemory && key != arg::kAllocatedTotal && key != arg::kReservedTotal))
          continue;
        const auto [track, is_new] = tracks.try_emplace(owner + ' ' + std::string(key));
        if (is_new) track->second = AddTrack(track->first, true);
        Event(event::kCounter, track->second, trace_.start[id],
              [&](ProtoMessage& body) { body.AddReal(event::kRealValue, *value); });
      }
    }
  }

  const Trace& trace_;
  const std::vector<bool>& kept_;
  std::uint32_t number_;
  Nanos shift_;
  const Output& output_;
  std::vector<std::uint32_t> interned_;  // By string: a bit for each table that has it.
  std::vector<bool> launches_;
  std::string buffer_;
  std::uint32_t tracks_ = 0;
  std::uint64_t group_ = 0;
};

}  // namespace

void PerfettoWriter::Add(const Trace& trace, const std::vector<bool>& kept,
                         const std::string& title, Nanos shift) {
  Sequence(trace, kept, ++traces_, shift, output_).Write(title);
}

}  // namespace stepscope
