#include "read/model/find_syncs.h"

#include <map>
#include <unordered_map>

#include "base/sort.h"
#include "read/model/passes.h"
#include "read/model/recorded_waits.h"

namespace stepscope {
namespace {

// For any host time, the work that ends last among all launched by then.
class LaunchHistory {
 public:
  void Add(const Trace& trace, const Track& stream) {
    for (const EventId event : stream.work) {
      if (trace.parent[event] != kNoEvent)
        entries_.push_back({trace.End(trace.parent[event]), event});
    }
  }
  void Finish(const Trace& trace) {
    SortRuns(entries_, [](Entry a, Entry b) { return a.launched < b.launched; });
    for (std::size_t i = 1; i < entries_.size(); ++i) {
      if (trace.End(entries_[i - 1].last) > trace.End(entries_[i].last))
        entries_[i].last = entries_[i - 1].last;
    }
  }
  [[nodiscard]] EventId LastToEnd(Nanos launched_by) const {
    const Entry* after = std::ranges::upper_bound(entries_, launched_by, {}, &Entry::launched);
    return after == entries_.begin() ? kNoEvent : after[-1].last;
  }

 private:
  struct Entry {
    Nanos launched;
    EventId last;
  };
  BigVector<Entry> entries_;
};

class SyncFinder {
 public:
  explicit SyncFinder(const Trace& trace) : trace_(trace), recorded_(FindRecordedWaits(trace)) {
    for (const Track& track : trace.tracks) {
      if (!track.on_device) continue;
      if (!track.work.empty()) streams_[{track.device, track.stream}] = &track;
      for (const EventId event : track.others) {
        if (trace.KindOf(event) == Kind::kDeviceSync) records_[trace.parent[event]] = event;
      }
      for (const EventId event : track.work) {
        // Only a copy to the host, or one that the call names as blocking, is waited for.
        const EventId launch = trace.parent[event];
        if (launch == kNoEvent || trace.KindOf(event) != Kind::kMemcpy) continue;
        if (trace.RoleOf(launch) == Role::kBlockingCopy || IsPageableRead(event))
          blocking_copies_[launch] = event;
        const CopyDirection direction = trace.FormOf(event).direction;
        if (direction == CopyDirection::kToHost || direction == CopyDirection::kToDevice)
          copy_of_op_[trace.parent[launch]] = event;
      }
    }
    one_device_ =
        !streams_.empty() && streams_.begin()->first.first == streams_.rbegin()->first.first;
  }

  FoundWaits Find() && {
    BigVector<EventId> calls = EventsWhere(trace_, [](const Form& form) {
      return form.role == Role::kDeviceSync || form.role == Role::kStreamSync ||
             form.role == Role::kEventSync;
    });
    for (const auto& [call, copy] : blocking_copies_) calls.push_back(call);
    SortByStart(trace_, calls);

    std::vector<FoundSync> found;
    found.reserve(calls.size());
    for (const EventId call : calls) found.push_back(Resolve(call));
    return {std::move(found), std::move(recorded_.of_streams)};
  }

 private:
  [[nodiscard]] bool IsPageableRead(EventId copy) const {
    const Form& form = trace_.FormOf(copy);
    return form.direction == CopyDirection::kToHost && form.Has(Trait::kPageable);
  }

  FoundSync Resolve(EventId call) {
    if (const auto copy = blocking_copies_.find(call); copy != blocking_copies_.end()) {
      // A blocking copy to the device may return once the data is staged.
      return {{call, copy->second, true},
              trace_.FormOf(copy->second).direction == CopyDirection::kToHost};
    }
    const Nanos start = trace_.start[call];
    const Role role = trace_.RoleOf(call);
    if (const auto known = recorded_.of_call.find(call); known != recorded_.of_call.end())
      return {{call, known->second, true}, true};
    if (const auto record = records_.find(call); record != records_.end()) {
      const Track& track = trace_.TrackOf(record->second);
      if (role == Role::kStreamSync) return {{call, History(&track).LastToEnd(start), true}, true};
      if (role == Role::kDeviceSync && HasWork(track.device))
        return {{call, DeviceHistory(track.device).LastToEnd(start), true}, true};
    }
    if (role == Role::kStreamSync) {
      // PyTorch's blocking copies are a launch and a sync of the same stream in one operator.
      const auto copy = copy_of_op_.find(trace_.parent[call]);
      if (copy != copy_of_op_.end() && trace_.op[call] == copy->first && copy->first != kNoEvent &&
          trace_.End(trace_.parent[copy->second]) <= start) {
        return {{call, copy->second}, true};
      }
    }
    return {{call, History(nullptr).LastToEnd(start)}, role == Role::kDeviceSync && one_device_};
  }

  // Of one stream, or of all if null.
  const LaunchHistory& History(const Track* stream) {
    const auto [entry, is_new] = histories_.try_emplace(stream);
    if (is_new) {
      if (stream != nullptr) {
        entry->second.Add(trace_, *stream);
      } else {
        for (const auto& [id, track] : streams_) entry->second.Add(trace_, *track);
      }
      entry->second.Finish(trace_);
    }
    return entry->second;
  }

  [[nodiscard]] bool HasWork(std::int64_t device) const {
    return std::ranges::any_of(streams_,
                               [&](const auto& stream) { return stream.first.first == device; });
  }

  const LaunchHistory& DeviceHistory(std::int64_t device) {
    if (one_device_) return History(nullptr);
    const auto [entry, is_new] = device_histories_.try_emplace(device);
    if (is_new) {
      for (const auto& [id, track] : streams_) {
        if (id.first == device) entry->second.Add(trace_, *track);
      }
      entry->second.Finish(trace_);
    }
    return entry->second;
  }

  const Trace& trace_;
  RecordedWaits recorded_;
  std::map<std::pair<std::int64_t, std::int64_t>, const Track*> streams_;
  bool one_device_ = false;
  std::unordered_map<EventId, EventId> records_;     // By call.
  std::map<EventId, EventId> blocking_copies_;       // By call.
  std::unordered_map<EventId, EventId> copy_of_op_;  // By the launch's parent.
  std::unordered_map<const Track*, LaunchHistory> histories_;
  std::map<std::int64_t, LaunchHistory> device_histories_;
};

}  // namespace

FoundWaits FindWaits(const Trace& trace) { return SyncFinder(trace).Find(); }

}  // namespace stepscope
