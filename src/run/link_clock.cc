#include "run/link_clock.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "base/statistics.h"

namespace stepscope {
namespace {

struct Bounds {
  static constexpr Nanos kNone = std::numeric_limits<Nanos>::max();

  // The clock of one side is at most so far ahead of the other's.
  void Limit(bool is_far_side, Nanos ahead) {
    if (is_far_side) {
      most = std::min(most, ahead);
    } else {
      least = std::max(least, -ahead);
    }
  }
  [[nodiscard]] bool Holds(Nanos ahead) const { return least <= ahead && ahead <= most; }

  Nanos least = -kNone;
  Nanos most = kNone;
};

bool IsBatched(const Matching& matching, Member member) {
  const std::vector<Collective>& all = matching.CollectivesOf(member.file).all;
  const EventId event = all[member.index].event;
  return (member.index > 0 && all[member.index - 1].event == event) ||
         (member.index + 1 < all.size() && all[member.index + 1].event == event);
}

// A send's range opens after the data has left, so one whose thread lost its core in between seems
// to follow its receive.
bool FitOneClock(const Matching& matching, std::span<const Transfer> transfers) {
  constexpr std::ptrdiff_t kAtMostOneIn = 10;
  const auto seems_early = [&](Transfer transfer) {
    return matching.SpanOf(transfer.receive).end < matching.SpanOf(transfer.send).start;
  };
  return std::ranges::count_if(transfers, seems_early) * kAtMostOneIn <= std::ssize(transfers);
}

}  // namespace

Nanos EstimateLinkClock(const Matching& matching, std::span<const Transfer> transfers,
                        std::uint32_t from, std::optional<Nanos> expected) {
  Bounds bounds;      // No receive ends before its send begins.
  Bounds unbuffered;  // Nor a send on the host before its receive, unless it was buffered.
  // Kernels end together if one waited for the other, and no other transfer kept either going.
  std::vector<Nanos> alone;
  std::vector<Nanos> batched;
  std::vector<Nanos> others;
  for (const auto [send, receive] : transfers) {
    const Interval sent = matching.SpanOf(send);
    const Interval received = matching.SpanOf(receive);
    const bool is_outward = send.file == from;
    bounds.Limit(is_outward, received.end - sent.start);
    unbuffered.Limit(is_outward, received.end - sent.start);
    if (!matching.CollectiveOf(send).device) {
      unbuffered.Limit(!is_outward, sent.end - received.start);
      continue;
    }
    const bool has_waited = Outlasts(sent, received) || Outlasts(received, sent);
    const bool is_batched = IsBatched(matching, send) || IsBatched(matching, receive);
    (!has_waited  ? others
     : is_batched ? batched
                  : alone)
        .push_back(is_outward ? received.end - sent.end : sent.end - received.end);
  }
  if (!alone.empty()) return Median(std::move(alone));
  if (matching.OnOneHost(transfers[0].send, transfers[0].receive) &&
      FitOneClock(matching, transfers))
    return 0;
  if (unbuffered.least <= unbuffered.most) bounds = unbuffered;
  if (bounds.least > bounds.most) return std::midpoint(bounds.least, bounds.most);  // They drift.
  if (expected) return std::clamp(*expected, bounds.least, bounds.most);

  const auto is_impossible = [&](Nanos ahead) { return !bounds.Holds(ahead); };
  std::erase_if(batched, is_impossible);
  if (!batched.empty()) return Median(std::move(batched));
  if (bounds.Holds(0)) return 0;
  std::erase_if(others, is_impossible);
  if (!others.empty()) return Median(std::move(others));
  if (bounds.least == -Bounds::kNone) return bounds.most;
  return bounds.most == Bounds::kNone ? bounds.least : std::midpoint(bounds.least, bounds.most);
}

}  // namespace stepscope
