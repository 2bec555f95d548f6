#include "read/snapshot/snapshot_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>

#include "base/error.h"
#include "base/units.h"
#include "read/limits.h"
#include "read/model/event_writer.h"
#include "read/model/passes.h"
#include "read/snapshot/uses.h"
#include "trace/args.h"
#include "trace/snapshot_marks.h"

namespace stepscope {
namespace {

// Writes one device's history as memory events, with the totals after each.
class SnapshotDeviceWriter {
 public:
  SnapshotDeviceWriter(EventWriter& out, const SnapshotContents& contents, std::int64_t id,
                       std::string_view process)
      : out_(out),
        stacks_(contents.stacks),
        device_(contents.devices.at(id)),
        id_(id),
        process_(process),
        lives_(device_),
        uses_(contents, device_) {}

  [[nodiscard]] std::int64_t missing_frees() const { return lives_.missing_frees; }

  // Entries without a time follow `start` a microsecond apart.
  void Write(Nanos start) {
    const BigVector<SnapshotEntry>& history = device_.history;
    const FormId plain = Finish();
    time_ = (history.empty() || history[0].time == 0 ? start : history[0].time) - kMicrosecond;
    WriteEarlier(plain);
    std::int64_t last_failure = -1;
    for (std::int64_t moment = 0; moment < std::ssize(history); ++moment) {
      if (history[moment].action == SnapshotEntry::kFailure) last_failure = moment;
    }
    auto step_end = uses_.step_ends().begin();
    for (std::int64_t moment = 0; moment < std::ssize(history); ++moment) {
      const SnapshotEntry& entry = history[moment];
      time_ = entry.time == 0 ? time_ + kMicrosecond : std::max(time_, entry.time);
      if (const std::uint32_t ended = lives_.ended_at[moment]; ended != BlockLives::kNone)
        Change(plain, entry.address, -lives_.all[ended].size);
      if (entry.action == SnapshotEntry::kAllocate) {
        while (lives_.all[next_life_].born != moment) ++next_life_;
        Change(FormOf(lives_.all[next_life_]), entry.address, entry.size);
      } else if (entry.action == SnapshotEntry::kFailure) {
        if (moment == last_failure) AddFreeBlocks(moment);
        AddStack(entry.stack);
        out_.Shared(snapshot_arg::kRefusedBytes, entry.size)
            .Shared(snapshot_arg::kDeviceFree, entry.address);
        Change(Finish(), 0, 0);
      } else if (entry.action != SnapshotEntry::kFree) {
        reserved_ += entry.action == SnapshotEntry::kReserve ? entry.size : -entry.size;
        Change(plain, entry.address, 0);
      }
      if (step_end != uses_.step_ends().end() && *step_end == moment + 1) {
        ++step_end;
        out_.Shared(snapshot_arg::kEndsStep, 1);
        Change(Finish(), 0, 0);
      }
    }
    AddFreeBlocks(std::ssize(history));
    Change(Finish(), 0, 0);
  }

 private:
  void WriteEarlier(FormId plain) {
    for (const SnapshotSegment& segment : device_.segments) reserved_ += segment.size;
    for (const SnapshotEntry& entry : device_.history) {
      if (entry.action == SnapshotEntry::kReserve) reserved_ -= entry.size;
      if (entry.action == SnapshotEntry::kRelease) reserved_ += entry.size;
    }
    for (const BlockLife& life : lives_.all)
      allocated_ += life.born == BlockLife::kEarlier ? life.size : 0;
    Change(plain, 0, 0);
    for (const BlockLife& life : lives_.all) {
      if (life.born == BlockLife::kEarlier) Add(FormOf(life), life.address, life.size);
    }
  }

  void Change(FormId form, std::int64_t address, std::int64_t bytes) {
    allocated_ += bytes;
    Add(form, address, bytes);
  }
  void Add(FormId form, std::int64_t address, std::int64_t bytes) {
    out_.Add(form, time_, 0, {address, bytes, allocated_, device_.is_cut ? -1 : reserved_});
  }

  FormId FormOf(const BlockLife& life) {
    const std::string_view use = uses_.Of(life);
    const bool is_earlier = life.born == BlockLife::kEarlier;
    const auto [form, is_new] = forms_.try_emplace({life.stack, is_earlier, use});
    if (is_new) {
      AddStack(life.stack);
      if (is_earlier) out_.Shared(snapshot_arg::kIsEarlier, 1);
      out_.Shared(snapshot_arg::kUse, use);
      form->second = Finish();
    }
    return form->second;
  }
  void AddStack(SnapshotStacks::Id stack) {
    if (!stacks_.Operator(stack).empty())
      out_.Shared(snapshot_arg::kOperator, stacks_.Operator(stack));
    if (!stacks_.Line(stack).empty())
      out_.Shared(snapshot_arg::kLine, stacks_.Line(stack))
          .Shared(snapshot_arg::kStack, stacks_.Text(stack));
  }
  void AddFreeBlocks(std::int64_t moment) {
    if (device_.is_cut) return;
    const FreeBlocks free(device_, lives_, moment);
    out_.Shared(snapshot_arg::kLargestFree, free.largest)
        .Shared(snapshot_arg::kPinnedFree, free.in_used_segments)
        .Shared(snapshot_arg::kPrivateFree, free.in_private_pools)
        .Shared(snapshot_arg::kIsExpandable, free.is_expandable ? 1 : 0);
  }
  FormId Finish() {
    out_.Shared(arg::kDeviceType, 1).Shared(arg::kDeviceId, id_);
    for (const std::string_view key :
         {arg::kAddress, arg::kAllocationBytes, arg::kAllocatedTotal, arg::kReservedTotal})
      out_.Own(key);
    return out_.Finish('i', "[memory]", "cpu_instant_event", process_, "allocator");
  }

  EventWriter& out_;
  const SnapshotStacks& stacks_;
  const SnapshotDevice& device_;
  std::int64_t id_;
  std::string_view process_;
  BlockLives lives_;
  BlockUses uses_;
  std::map<std::tuple<SnapshotStacks::Id, bool, std::string_view>, FormId> forms_;
  std::size_t next_life_ = 0;
  Nanos time_ = 0;
  std::int64_t allocated_ = 0;
  std::int64_t reserved_ = 0;
};

void WriteSnapshot(const SnapshotContents& contents, std::string_view process, Trace& trace) {
  Nanos start = kMaxTime;
  std::int64_t without_history = 0;
  std::int64_t untimed = 0;
  for (const auto& [id, device] : contents.devices) {
    without_history += device.history.empty() ? 1 : 0;
    untimed += std::ranges::count(device.history, 0, &SnapshotEntry::time);
    if (!device.history.empty() && device.history[0].time != 0)
      start = std::min(start, device.history[0].time);
  }
  EventWriter out(trace);
  std::int64_t missing_frees = 0;
  for (const auto& [id, device] : contents.devices) {
    SnapshotDeviceWriter writer(out, contents, id, process);
    writer.Write(start == kMaxTime ? kSecond : start);
    missing_frees += writer.missing_frees();
  }
  Report(trace, "unreadable_events", contents.unreadable,
         fmt::format("Left out {} without a usable size or address, so totals may be wrong. Copy "
                     "the file again if you have the original.",
                     Counted(contents.unreadable, "entry")));
  Report(trace, "memory_history_gaps", missing_frees,
         fmt::format("The history lacks the free of {}, so totals may be too high. Keep recording "
                     "on until the snapshot is taken, and skip no actions.",
                     Counted(missing_frees, "block")));
  Report(trace, "no_memory_history", without_history,
         fmt::format("The snapshot has no history for {}, so the peak shown is what was in use at "
                     "the dump. Call torch.cuda.memory._record_memory_history() as the job starts.",
                     Counted(without_history, "device")));
  Report(trace, "untimed_memory_history", untimed,
         "The history has no times. Its entries are shown in order, a microsecond apart.");
}

bool IsSnapshotPickle(PickleValue root) {
  // torch.cuda.memory_snapshot() returns the segments alone.
  return root["segments"].At(0)["total_size"].Int() || root.At(0)["segment_type"].IsText() ||
         (root["segments"].IsList() && root["device_traces"].IsList());
}

std::vector<Trace> ReadSnapshotPickle(Pickle pickle, FileReading& reading) {
  std::vector<Trace> traces(1);
  Trace& trace = traces[0];
  trace.info.file = reading.name;
  // A snapshot does not name its process, so only the file tells it from another.
  const std::string name = std::filesystem::path(reading.name).filename().string();
  {
    const SnapshotContents contents(pickle);
    if (contents.devices.empty() && !pickle.fault.empty())
      throw Error(fmt::format(
          "is a memory snapshot that {}, before its first segment. Copy it again from its source.",
          pickle.fault));
    if (contents.devices.empty())
      throw Error(
          "is a memory snapshot of a process that held no GPU memory. Take it in the process that "
          "uses the GPU.");
    pickle = {};
    WriteSnapshot(contents, "snapshot", trace);
  }
  BuildModel(trace, reading.options.threads);
  trace.info.process = trace.info.rank ? "snapshot" : name;
  return traces;
}

}  // namespace

PickledFormat MemorySnapshotFormat() { return {IsSnapshotPickle, ReadSnapshotPickle}; }

}  // namespace stepscope
