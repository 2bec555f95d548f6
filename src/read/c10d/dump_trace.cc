#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "read/c10d/dump_contents.h"
#include "read/dialect/inputs.h"
#include "read/dialect/traits.h"
#include "read/limits.h"
#include "read/model/event_writer.h"
#include "read/model/passes.h"
#include "trace/args.h"
#include "trace/dump_marks.h"

namespace stepscope {
namespace {

constexpr std::int64_t kMostDumpedRanks = 1 << 20;

// What a text means as an entry's name, as in "nccl:send 1->2", or as its type.
struct DumpedText {
  explicit DumpedText(std::string_view text) : dtype(Dtype::Parse(text)) {
    const std::string_view bare = text.substr(text.find(':') + 1);
    // NCCL's barrier is "all_reduce_barrier".
    op = Contains(bare, "barrier") ? CollectiveOp::kBarrier : CollectiveNamed(bare);
    ends_batch = IsAnyOf(bare, {"coalesced", "ALLGATHER_coalesced", "REDUCE_SCATTER_coalesced"});
    is_on_host = text.starts_with("gloo:");
    const std::vector<std::int64_t> ends = IntegersIn(bare);
    if (op >= CollectiveOp::kSend && ends.size() == 2) peer_in_group = ends[1];
  }

  std::optional<Dtype> dtype;
  CollectiveOp op = CollectiveOp::kUnknown;
  bool ends_batch = false;
  bool is_on_host = false;
  std::int64_t peer_in_group = -1;
};

// PyTorch ends the name with the rank, which the dump itself does not state.
std::optional<std::int64_t> RankEndingName(const std::string& path) {
  std::filesystem::path name = std::filesystem::path(path).filename();
  while (name.has_extension() && !IsDigit(name.string().back())) name = name.stem();
  const std::string stem = name.string();
  return ParseInteger(stem.substr(stem.find_last_not_of("0123456789") + 1));
}

class DumpWriter {
 public:
  DumpWriter(DumpContents& dump, Trace& trace) : dump_(dump), out_(trace) {
    texts_.reserve(dump.texts.size());
    for (StringId id = 0; id < dump.texts.size(); ++id) texts_.emplace_back(dump.texts[id]);
  }

  void Write() {
    std::vector<DumpContents::Entry>& entries = dump_.entries;
    has_wrapped_ = !entries.empty() && entries[0].record != 0;
    for (const DumpContents::Entry& entry : entries) {
      now_ = std::max({now_, entry.created, entry.last_seen});
      has_states_ = has_states_ || entry.is_completed;
    }
    const Nanos first = entries.empty() ? 1 : entries[0].created;
    FindGroups();
    CloseFilteredBatches();
    DissolveBatches();
    SettleStates();
    WriteHead(first);
    for (const DumpContents::Entry& entry : entries) WriteEntry(entry);
  }

  std::optional<std::int64_t> world_size;

 private:
  struct Group {
    std::int64_t place = 0;
    bool is_world = false;
    bool is_numbered = true;
    std::vector<std::int64_t> ranks;
  };

  // Gloo lists only its last group, without a name. That still bounds the world's size.
  void FindGroups() {
    std::map<std::string_view, const DumpContents::Group*> listed;
    for (DumpContents::Group& group : dump_.groups) {
      std::erase_if(group.ranks, [](std::int64_t rank) { return rank >= kMostDumpedRanks; });
      if (group.ranks.empty()) continue;
      least_world_ = std::max(least_world_, std::ranges::max(group.ranks) + 1);
      if (group.name.empty()) continue;
      listed[group.name] = &group;
      if (group.description == "default_pg") world_size = std::ssize(group.ranks);
    }
    std::unordered_map<StringId, std::int64_t> reached;
    for (DumpContents::Entry& entry : dump_.entries) {
      const auto [known, is_new] = groups_.try_emplace(entry.group);
      Group& group = known->second;
      if (is_new) {
        group.is_world = dump_.texts[entry.group_description] == "default_pg";
        if (const auto own = listed.find(dump_.texts[entry.group]); own != listed.end())
          group.ranks = own->second->ranks;
      }
      // Older versions spend a collective's number on a batch of sends, which not all ranks make.
      std::int64_t& last = reached[entry.group];
      if (texts_[entry.name].op >= CollectiveOp::kSend && !is_new && entry.sequence > last)
        group.is_numbered = false;
      last = entry.sequence;
    }
  }

  // A dump of only the active entries keeps a completed batch's calls, and not its end.
  void CloseFilteredBatches() {
    std::vector<DumpContents::Entry>& entries = dump_.entries;
    bool is_closed = false;
    for (std::size_t next = entries.size(); next-- > 1;) {
      DumpContents::Entry& entry = entries[next - 1];
      const bool has_gap =
          entry.record >= 0 && entries[next].record > 0 && entries[next].record - 1 != entry.record;
      if (has_gap) has_wrapped_ = true;
      is_closed = (is_closed || has_gap) && texts_[entry.name].op >= CollectiveOp::kSend;
      entry.is_completed |= is_closed;
    }
  }

  // A batch's calls never change state. The entry that follows them has it, and no tensors.
  void DissolveBatches() {
    std::vector<DumpContents::Entry>& entries = dump_.entries;
    for (std::size_t end = 0; end < entries.size(); ++end) {
      DumpContents::Entry& batch = entries[end];
      if (!texts_[batch.name].ends_batch) continue;
      std::size_t first = end;
      for (; first > 0; --first) {
        DumpContents::Entry& call = entries[first - 1];
        if (call.name == 0 || call.group != batch.group || call.sequence != batch.sequence ||
            call.is_retired || call.is_completed || texts_[call.name].ends_batch ||
            (batch.is_transfer && texts_[call.name].op < CollectiveOp::kSend))
          break;
        call.is_completed = batch.is_completed;
        call.is_retired = batch.is_retired;
      }
      // What the ring has left of its oldest batch cannot be compared with a whole one.
      if (first == 0 && has_wrapped_) {
        for (std::size_t index = 0; index <= end; ++index) entries[index].name = 0;
      }
      if (first < end || batch.is_transfer) batch.name = 0;
    }
    std::erase_if(entries, [](const DumpContents::Entry& entry) { return entry.name == 0; });
  }

  // Gloo has no states, and retires what has failed too. A device runs a group's collectives in
  // order.
  void SettleStates() {
    std::set<StringId> moved_on;
    for (std::size_t index = dump_.entries.size(); index-- > 0;) {
      DumpContents::Entry& entry = dump_.entries[index];
      const DumpedText& name = texts_[entry.name];
      if (name.is_on_host || !has_states_) {
        entry.is_completed |= entry.is_retired && index + 1 < dump_.entries.size();
      } else {
        if (name.op < CollectiveOp::kSend) {
          if (entry.is_completed) moved_on.insert(entry.group);
          entry.is_completed = moved_on.contains(entry.group);
        }
        has_timed_out_ |= entry.is_retired && !entry.is_completed;
        entry.is_retired = entry.is_completed;
      }
      has_timed_out_ |= !entry.is_retired && !entry.is_completed && entry.timeout_ms > 0 &&
                        static_cast<double>(now_ - entry.created) / kMillisecond > entry.timeout_ms;
    }
  }

  void WriteHead(Nanos time) {
    out_.Shared(dump::kHasWrapped, has_wrapped_ ? 1 : 0)
        .Shared(dump::kHasTimedOut, has_timed_out_ ? 1 : 0)
        .Shared(dump::kLeastWorldSize, least_world_);
    out_.Add(out_.Span("flight recorder", dump::kHeadCategory, dump::kProcess, "groups"), time, 0);
    for (std::int64_t place = 0; auto& [name, group] : groups_) {
      group.place = place++;
      out_.Shared(dump::kIsWorld, group.is_world ? 1 : 0)
          .Shared(dump::kIsNumbered, group.is_numbered ? 1 : 0)
          .Shared(dump::kMembers,
                  group.is_world ? "" : fmt::format("{}", fmt::join(group.ranks, ", ")));
      out_.Add(out_.Span(dump_.texts[name], dump::kGroupCategory, dump::kProcess, "groups"), time,
               0);
    }
  }

  void WriteEntry(const DumpContents::Entry& entry) {
    using enum CollectiveOp;
    const DumpedText& name = texts_[entry.name];
    const bool shows_output = name.op == kAllGather || name.op == kRecv ||
                              entry.inputs.dtype == 0 ||
                              (name.op == kGather && entry.outputs.dtype != 0);
    const auto& tensors = shows_output && entry.outputs.dtype != 0 ? entry.outputs : entry.inputs;
    const std::optional<Dtype>& dtype = texts_[tensors.dtype].dtype;
    const double bytes = dtype ? tensors.elements * dtype->width : -1;
    const double duration = entry.duration_ms * kMillisecond;
    const bool is_timed = duration >= 0 && duration < kMaxDuration;
    const std::string_view state = entry.is_completed ? dump::kCompleted
                                   : entry.is_retired ? dump::kEnded
                                                      : dump::kPending;
    const auto [form, is_new] = forms_.try_emplace(
        {entry.name, entry.group, entry.line, tensors.dtype, state[0], is_timed});
    if (is_new) {
      const Group& group = groups_.at(entry.group);
      if (name.peer_in_group >= 0 && name.peer_in_group < std::ssize(group.ranks)) {
        out_.Shared(dump::kPeer, group.ranks[static_cast<std::size_t>(name.peer_in_group)]);
      } else if (name.peer_in_group >= 0 && group.is_world) {
        out_.Shared(dump::kPeer, name.peer_in_group);
      }
      form->second = out_.Shared(dump::kGroupPlace, group.place)
                         .Shared(dump::kOperation, NameOf(name.op))
                         .Shared(arg::kDtype, dtype ? dtype->name : dump_.texts[tensors.dtype])
                         .Shared(dump::kLine, dump_.texts[entry.line])
                         .Shared(dump::kState, state)
                         .Shared(dump::kIsTimed, is_timed ? 1 : 0)
                         .Own(dump::kSequence)
                         .Own(dump::kSize)
                         .Span(dump_.texts[entry.name], dump::kEntryCategory, dump::kProcess,
                               fmt::format("group {}", dump_.texts[entry.group]));
    }
    const std::int64_t sequence = name.op < kSend ? entry.sequence
                                  : has_wrapped_  ? -1
                                                  : ++transfers_[{entry.group, entry.name}];
    out_.Add(form->second, entry.created, is_timed ? static_cast<Nanos>(duration) : 0,
             {sequence, bytes >= 0 && bytes < 1e18 ? static_cast<std::int64_t>(bytes) : -1});
  }

  DumpContents& dump_;
  EventWriter out_;
  std::vector<DumpedText> texts_;  // As in the dump.
  std::map<StringId, Group> groups_;
  std::map<std::tuple<StringId, StringId, StringId, StringId, char, bool>, FormId> forms_;
  std::map<std::pair<StringId, StringId>, std::int64_t> transfers_;
  Nanos now_ = 0;  // The latest time in the dump, which does not say when it was taken.
  std::int64_t least_world_ = 0;
  bool has_wrapped_ = false;
  bool has_states_ = false;
  bool has_timed_out_ = false;
};

}  // namespace

Trace TraceOfDump(DumpContents dump, const FileReading& reading) {
  const auto unreadable =
      static_cast<std::int64_t>(std::erase_if(dump.entries, [](const DumpContents::Entry& entry) {
        return entry.name == 0 || entry.sequence < 0 || entry.created <= 0 ||
               entry.created > kMaxTime;
      }));
  if (dump.entries.empty() && dump.is_cut)
    throw Error("is a flight-recorder dump that ends before its first entry. Copy it again.");
  if (dump.entries.empty() && unreadable > 0)
    throw Error(
        "is a flight-recorder dump whose entries lack a name, a time or a collective_seq_id. Dump "
        "it with a newer PyTorch.");
  Trace trace;
  trace.info.file = reading.name;
  DumpWriter writer(dump, trace);
  writer.Write();
  BuildModel(trace, 1);

  TraceInfo& info = trace.info;
  std::erase_if(info.defects, [](const Defect& defect) {
    return IsAnyOf(defect.kind, {"unknown_categories", "rank_inferred"});
  });
  Report(trace, "unreadable_events", unreadable,
         "Some entries lack a name, a time or a number, and were skipped. Copy the dump again.");
  info.process = dump::kProcess;
  info.truncated = dump.is_cut || info.HasLosses();
  info.world_size = writer.world_size;
  if (!info.rank) info.rank = RankEndingName(reading.name);
  if (info.rank >= info.world_size.value_or(kMostDumpedRanks)) info.rank.reset();
  if (!dump.entries.empty()) {
    const std::string_view name = dump.texts[dump.entries[0].name];
    info.backend = name.substr(0, name.find(':'));
  }
  return trace;
}

}  // namespace stepscope
