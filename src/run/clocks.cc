#include "run/clocks.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <utility>

#include "base/statistics.h"

namespace stepscope {
namespace {

constexpr std::size_t kNoSet = std::numeric_limits<std::size_t>::max();

// A collective ends on the host when a thread next gets a core, which may be milliseconds late.
// Machines can have the same name, so the ends must be about that close too.
bool ShareAClock(const Matching& matching, Member a, Member b) {
  constexpr Nanos kLatestWakeUp = 50 * kMillisecond;
  return matching.OnOneHost(a, b) &&
         std::abs(matching.SpanOf(a).end - matching.SpanOf(b).end) < kLatestWakeUp;
}

}  // namespace

// A search by breadth, which looks at each meeting once.
Clocks::Clocks(const Matching& matching, std::span<const Meeting> meetings)
    : set_(matching.files.back().worker + 1, kNoSet), offset_(set_.size()) {
  std::vector<std::vector<std::uint32_t>> of_worker(set_.size());
  for (std::uint32_t number = 0; number < meetings.size(); ++number) {
    if (!matching.ShapeOf(meetings[number][0]).IsSynchronizing()) continue;
    for (const Member member : meetings[number])
      of_worker[matching.WorkerOf(member)].push_back(number);
  }
  std::vector<bool> is_seen(meetings.size());
  const auto is_known = [&](Member member) { return set_[matching.WorkerOf(member)] != kNoSet; };
  const auto sample = [&](std::size_t worker, std::map<std::size_t, std::vector<Nanos>>& samples) {
    for (const std::uint32_t number : of_worker[worker]) {
      if (is_seen[number]) continue;
      is_seen[number] = true;
      const Member known = *std::ranges::find_if(meetings[number], is_known);
      const Nanos true_end = matching.SpanOf(known).end - offset_[matching.WorkerOf(known)];
      for (const Member member : meetings[number]) {
        if (is_known(member)) continue;
        samples[matching.WorkerOf(member)].push_back(ShareAClock(matching, known, member)
                                                         ? offset_[matching.WorkerOf(known)]
                                                         : matching.SpanOf(member).end - true_end);
      }
    }
  };
  for (std::size_t first = 0; first < set_.size(); ++first) {
    if (set_[first] != kNoSet) continue;
    set_[first] = first;
    for (std::vector reached = {first}; !reached.empty();) {
      std::map<std::size_t, std::vector<Nanos>> samples;
      for (const std::size_t worker : reached) sample(worker, samples);
      reached.clear();
      for (auto& [worker, own] : samples) {
        set_[worker] = first;
        offset_[worker] = Median(std::move(own));
        reached.push_back(worker);
      }
    }
  }
}

void Clocks::Join(std::span<const ClockLink> links) {
  std::vector<std::vector<std::pair<std::size_t, Nanos>>> neighbours(set_.size());
  for (const auto [from, to, ahead] : links) {
    const Nanos between_sets = ahead + offset_[from] - offset_[to];
    neighbours[set_[from]].emplace_back(set_[to], between_sets);
    neighbours[set_[to]].emplace_back(set_[from], -between_sets);
  }
  std::vector<std::size_t> joined(set_.size(), kNoSet);
  std::vector<Nanos> shift(set_.size());
  for (std::size_t first = 0; first < set_.size(); ++first) {
    if (joined[first] != kNoSet) continue;
    joined[first] = first;
    std::vector reached = {first};
    for (std::size_t next = 0; next < reached.size(); ++next) {
      const std::size_t from = reached[next];
      for (const auto& [to, ahead] : neighbours[from]) {
        if (joined[to] != kNoSet) continue;
        joined[to] = first;
        shift[to] = shift[from] + ahead;
        reached.push_back(to);
      }
    }
  }
  for (std::size_t worker = 0; worker < set_.size(); ++worker) {
    offset_[worker] += shift[set_[worker]];
    set_[worker] = joined[set_[worker]];
  }
}

}  // namespace stepscope
