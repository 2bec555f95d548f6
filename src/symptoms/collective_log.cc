#include "symptoms/collective_log.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/text.h"
#include "facts/comm/requests.h"
#include "facts/host/threads.h"
#include "symptoms/dumped_collectives.h"
#include "symptoms/last_position.h"
#include "trace/dump_marks.h"

namespace stepscope {
namespace {

std::vector<EventId> LastCollectiveRanges(const Facts& facts) {
  constexpr std::ptrdiff_t kMostEntries = 2000;
  std::vector<EventId> ranges;
  for (const Role role : {Role::kHostCollective, Role::kCollectiveRange})
    std::ranges::copy(facts.Shared<HostThreads>().WithRole(role), std::back_inserter(ranges));
  std::ranges::stable_sort(ranges, {}, [&](EventId range) { return facts.trace.start[range]; });
  if (std::ssize(ranges) > kMostEntries) ranges.erase(ranges.begin(), ranges.end() - kMostEntries);
  return ranges;
}

// A long list is written as its beginning, an ellipsis and its last rank.
std::vector<std::int64_t> ListedMembers(const CollectiveShape& shape) {
  if (!shape.group_ranks.starts_with('[')) return {};
  std::vector<std::int64_t> listed = IntegersIn(shape.group_ranks);
  if (!Contains(shape.group_ranks, "...")) return listed;
  constexpr std::int64_t kMostRanks = 1 << 20;
  const std::int64_t size = shape.group_size.value_or(0);
  if (listed.size() < 2 || size < 2 || size > kMostRanks || listed[0] < 0 ||
      listed.back() <= listed[0] || listed.back() > kMostRanks)
    return {};
  const std::int64_t stride = (listed.back() - listed[0]) / (size - 1);
  std::vector<std::int64_t> members(static_cast<std::size_t>(size));
  for (std::int64_t rank = listed[0]; std::int64_t & member : members)
    member = std::exchange(rank, rank + stride);
  const bool fits = members.back() == listed.back() && listed.size() <= members.size() &&
                    std::equal(listed.begin(), listed.end() - 1, members.begin());
  return fits ? members : std::vector<std::int64_t>();
}

CollectiveLog::Group LoggedGroup(const CollectiveShape& shape, const TraceInfo& info) {
  CollectiveLog::Group group{.name = shape.group, .ranks = ListedMembers(shape)};
  const auto size = group.ranks.empty() ? shape.group_size : std::ssize(group.ranks);
  group.is_world = size == info.world_size;
  if (group.is_world) group.ranks = {};
  return group;
}

// A device reports work only once it has ended, and a group's collectives end in order.
void MarkDeviceProgress(const Trace& trace, std::span<const EventId> ranges, CollectiveLog& log) {
  std::set<EventId> launchers;
  for (const Work work : trace.work) {
    if (work.work_class != WorkClass::kComm) continue;
    for (EventId call = trace.parent[work.event]; call != kNoEvent; call = trace.parent[call]) {
      if (trace.RoleOf(call) == Role::kCollectiveRange) launchers.insert(call);
    }
  }
  std::set<std::uint32_t> moved_on;
  for (std::size_t index = ranges.size(); index-- > 0;) {
    if (trace.RoleOf(ranges[index]) != Role::kCollectiveRange) continue;
    CollectiveLog::Entry& entry = log.entries[index];
    const std::uint32_t group = log.calls[entry.call].group;
    if (launchers.contains(ranges[index])) moved_on.insert(group);
    if (moved_on.contains(group)) {
      entry.state = CollectiveLog::State::kDone;
    } else if (!launchers.empty() && moved_on.empty()) {
      // One that later work has overtaken may have launched nothing, and stays unknown.
      entry.state = CollectiveLog::State::kPending;
    }
  }
}

}  // namespace

CollectiveLog CollectiveLog::From(const Facts& facts) {
  const Trace& trace = facts.trace;
  if (IsCollectiveDump(trace.info)) return LogOfDump(trace);
  if (!HasRecorderMarks(trace)) return {};
  const std::vector<EventId> ranges = LastCollectiveRanges(facts);
  const std::vector<CollectiveRequest> requests = DescribeRequests(trace, ranges);
  const EventId broken_off = BrokenOffCollective(facts);

  CollectiveLog log{.since = trace.info.Wall().start};
  std::map<std::tuple<std::string, std::string, bool>, std::uint32_t> groups;
  std::map<std::tuple<CollectiveShape, std::string_view, std::uint32_t>, std::uint32_t> calls;
  std::map<std::pair<std::uint32_t, std::int64_t>, std::int64_t> asked_in_step;
  log.entries.reserve(ranges.size());
  for (std::size_t index = 0; index < ranges.size(); ++index) {
    const EventId range = ranges[index];
    const auto& [shape, sequence] = requests[index];
    const auto [group, is_new_group] = groups.try_emplace(
        {shape.group, shape.group_ranks, sequence.has_value()}, log.groups.size());
    if (is_new_group) log.groups.push_back(LoggedGroup(shape, trace.info));
    log.groups[group->second].is_numbered = sequence.has_value();
    log.groups[group->second].last_asked = trace.info.base_time + trace.start[range];
    const auto [call, is_new_call] =
        calls.try_emplace({shape, trace.Name(range), group->second}, log.calls.size());
    if (is_new_call)
      log.calls.push_back({group->second, shape.op, std::string(trace.Name(range)), shape.dtype,
                           shape.bytes, shape.peer});

    Entry& entry = log.entries.emplace_back(Entry{sequence.value_or(0), call->second});
    if (const int step = facts.StepIndex(range); step != kNoStep)
      entry.step = facts.steps[static_cast<std::size_t>(step)].number;
    if (!sequence && !shape.IsPointToPoint()) {
      constexpr std::int64_t kPerStep = 1 << 20;
      const std::int64_t number = std::clamp<std::int64_t>(entry.step, 0, kPerStep * kPerStep);
      entry.sequence = number * kPerStep + asked_in_step[{group->second, number}]++;
    }
    if (IsUnfinished(trace, range) || range == broken_off) {
      entry.state = State::kPending;
    } else if (trace.RoleOf(range) == Role::kHostCollective) {
      entry.state = State::kDone;
    }
  }
  MarkDeviceProgress(trace, ranges, log);
  return log;
}

}  // namespace stepscope
