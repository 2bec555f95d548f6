#include "read/snapshot/contents.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "read/limits.h"

namespace stepscope {
namespace {

// Far above any device and any address space, and low enough that sums cannot overflow.
constexpr std::int64_t kLargestSnapshotSize = std::int64_t{1} << 44;
constexpr std::int64_t kSnapshotAddressMask = (std::int64_t{1} << 60) - 1;
constexpr std::int64_t kMostSnapshotBytes = std::int64_t{1} << 60;

Nanos SnapshotTime(PickleValue microseconds) {
  const std::int64_t time = microseconds.Int().value_or(0);
  return time > 1 && time < kMaxTime / kMicrosecond / 2 ? time * kMicrosecond : 0;
}

bool IsPrivatePool(PickleValue id) { return id.At(0).Int() > 0 || id.At(1).Int() > 0; }

class SnapshotParser {
 public:
  SnapshotParser(const Pickle& pickle, SnapshotContents& contents)
      : contents_(contents), items_left_(3 * pickle.cells.size()) {}

  void ReadSegment(PickleValue segment) {
    if (segment.IsCut()) return;
    const auto address = segment["address"].Int();
    const auto size = Size(segment["total_size"]);
    if (!address || !size) {
      ++contents_.unreadable;
      return;
    }
    SnapshotDevice& device = contents_.devices[segment["device"].Int().value_or(0) & 0xFFFF];
    std::int64_t next = *address & kSnapshotAddressMask;
    device.segments.push_back({next, *size, segment["is_expandable"].Bool().value_or(false),
                               IsPrivatePool(segment["segment_pool_id"])});
    for (const PickleValue block : Visit(segment["blocks"])) {
      const auto rounded = Size(block["size"]);
      if (!rounded) {
        ++contents_.unreadable;
        continue;
      }
      // Before PyTorch 2.1, a block has no address and keeps the rest in its history.
      const PickleValue past = block["history"].At(0);
      const std::int64_t start = block["address"].Int().value_or(next) & kSnapshotAddressMask;
      next = start + *rounded;
      if (block["state"].Text() == "inactive") continue;
      device.in_use.push_back(
          {.address = start,
           .size =
               Size(past.IsDict() ? past["real_size"] : block["requested_size"]).value_or(*rounded),
           .stack = contents_.stacks.Add((past.IsDict() ? past : block)["frames"])});
    }
  }

  void ReadHistory(PickleValue entries, SnapshotDevice& device) {
    device.is_cut = entries.IsCut();
    // Memory can be used again once a free is complete, but those entries can be turned off.
    std::string_view free = "free_requested";
    for (const PickleValue entry : Visit(entries)) {
      if (entry["action"].Text() != "free_completed") continue;
      free = "free_completed";
      break;
    }
    Nanos last = 0;
    for (const PickleValue value : Visit(entries)) {
      std::optional<SnapshotEntry> entry = value.IsCut() ? std::nullopt : ReadEntry(value, free);
      if (!entry) continue;
      if (last != 0 && (entry->time < last || entry->time - last > kMaxDuration))
        entry->time = last;
      last = entry->time;
      device.history.push_back(*entry);
    }
  }

  void ReadAnnotation(PickleValue annotation) {
    const std::string_view name = annotation["name"].Text();
    const Nanos time = SnapshotTime(annotation["time_us"]);
    const bool is_end = annotation["stage"].Text() == "END";
    if (time == 0) return;
    if (name.starts_with("Optimizer.step#"))
      (is_end ? contents_.optimizer_ends : contents_.optimizer_starts).push_back(time);
    if (name.starts_with("ProfilerStep#") && is_end) contents_.profiler_step_ends.push_back(time);
  }

  // Lists that are shared could make the work quadratic.
  PickleValue Visit(PickleValue list) {
    if (list.size() > items_left_)
      throw Error(
          "is a memory snapshot that repeats its lists, which PyTorch never writes. Pass the file "
          "as PyTorch wrote it.");
    items_left_ -= list.size();
    return list;
  }

 private:
  std::optional<std::int64_t> Size(PickleValue value) {
    const auto size = value.Int();
    if (!size || *size < 0 || *size > kLargestSnapshotSize) return std::nullopt;
    if ((all_bytes_ += *size) > kMostSnapshotBytes)
      throw Error("has sizes that add up to over an exabyte. Copy it again from its source.");
    return size;
  }

  std::optional<SnapshotEntry> ReadEntry(PickleValue value, std::string_view free) {
    const std::string_view action = value["action"].Text();
    SnapshotEntry entry;
    if (action == free || action == "free") {
      entry.action = SnapshotEntry::kFree;
    } else if (action == "segment_alloc" || action == "segment_map") {
      entry.action = SnapshotEntry::kReserve;
    } else if (action == "segment_free" || action == "segment_unmap") {
      entry.action = SnapshotEntry::kRelease;
    } else if (action == "oom") {
      entry.action = SnapshotEntry::kFailure;
    } else if (action != "alloc") {
      contents_.unreadable += action.empty() ? 1 : 0;
      return std::nullopt;
    }
    const bool has_failed = entry.action == SnapshotEntry::kFailure;
    const auto address = value[has_failed ? "device_free" : "addr"].Int();
    // A request may be absurd, and that is then why it failed.
    const auto size = has_failed ? value["size"].Int() : Size(value["size"]);
    if (!address || !size || *size < 0) {
      ++contents_.unreadable;
      return std::nullopt;
    }
    entry.time = SnapshotTime(value["time_us"]);
    entry.address = *address & kSnapshotAddressMask;
    entry.size = std::min(*size, kMostSnapshotBytes);
    if (has_failed || entry.action == SnapshotEntry::kAllocate) {
      entry.stack = contents_.stacks.Add(value["frames"]);
    } else if (entry.action != SnapshotEntry::kFree) {
      entry.is_expandable = action.ends_with("map");
      entry.is_private = IsPrivatePool(value["pool_id"]);
    }
    return entry;
  }

  SnapshotContents& contents_;
  std::size_t items_left_;
  std::int64_t all_bytes_ = 0;
};

}  // namespace

SnapshotContents::SnapshotContents(const Pickle& pickle) : stacks(pickle) {
  SnapshotParser parser(pickle, *this);
  const PickleValue root = pickle.Root();
  for (const PickleValue segment : root.IsList() ? root : root["segments"])
    parser.ReadSegment(segment);
  for (std::int64_t device = 0; const PickleValue entries : root["device_traces"]) {
    if (entries.size() > 0) parser.ReadHistory(entries, devices[device]);
    ++device;
  }
  for (const PickleValue annotation : root["external_annotations"])
    parser.ReadAnnotation(annotation);
  for (std::vector<Nanos>* times : {&optimizer_starts, &optimizer_ends, &profiler_step_ends})
    std::ranges::sort(*times);
}

}  // namespace stepscope
