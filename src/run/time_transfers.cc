#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "base/statistics.h"
#include "run/link_clock.h"
#include "run/transfers.h"

namespace stepscope {
namespace {

// An end of a transfer may stay open after the data has moved: a range on the host until the host
// asks for it, and a batch until its last transfer is done.
//
//   send      0 [.................................] 90      lead 30, transfer 5, the rest 55
//   receive             30 [...] 35                         lead 0, transfer 5
//
// So the transfer lasts from the later start to the earlier end at most, and if both ends were
// left open, only like transfers tell how long.

using TransferLink = std::span<const Transfer>;             // All those between two traces.
using Size = std::pair<bool, std::optional<std::int64_t>>;  // Whether on a device, and bytes.

// What the host does around a call of its own, such as waking up.
constexpr Nanos kHostSlack = 200 * kMicrosecond;

std::pair<std::uint32_t, std::uint32_t> FilesOf(const Transfer& transfer) {
  return std::minmax(transfer.send.file, transfer.receive.file);
}

class TransferTimer {
 public:
  explicit TransferTimer(const Matching& matching) : matching_(matching) {
    for (const Matches& file : matching.matches)
      is_left_open_.emplace_back(file.collectives.size());
  }

  // Sets the leads, and the longest that the transfer can have taken.
  void Meet(Transfer transfer, Nanos receiver_ahead, std::uint32_t meeting) const {
    const Interval sent = matching_.SpanOf(transfer.send);
    const Interval own = matching_.SpanOf(transfer.receive);
    // Whatever the clocks say, nothing arrives before it is sent.
    Nanos shift = std::min(receiver_ahead, own.end - sent.start);
    if (sent.end < own.start - shift && !LeftBefore(sent, own.start - shift) && Outlasts(sent, own))
      shift = own.end - sent.end;
    const Interval received{own.start - shift, own.end - shift};
    const Nanos met = std::max(sent.start, received.start);
    const Nanos longest = (sent.end < met ? received.end : std::min(sent.end, received.end)) - met;
    for (const auto& [end, span] : {std::pair(transfer.send, sent), {transfer.receive, received}})
      matching_.MatchOf(end) = {
          .ranks = 2, .meeting = meeting, .lead = met - span.start, .transfer = longest};
  }

  // Once all have met.
  void FindOpenEnds(std::uint32_t file) {
    const std::vector<Collective>& all = matching_.CollectivesOf(file).all;
    std::vector<Nanos> on_host;  // When its transfers there met.
    for (std::uint32_t index = 0; index < all.size(); ++index) {
      if (IsPaired({file, index}) && !all[index].device) on_host.push_back(MetAt({file, index}));
    }
    std::ranges::sort(on_host);
    for (std::uint32_t first = 0, last = 0; first < all.size(); first = last) {
      while (last < all.size() && all[last].event == all[first].event) ++last;
      const Collective& own = all[first];
      if (own.device) {
        FindOpenEndsOfBatch(file, first, last);
      } else if (IsPaired({file, first})) {
        const auto next = std::ranges::upper_bound(on_host, MetAt({file, first}) + kHostSlack);
        is_left_open_[file][first] = own.span.Length() - own.exposed > kHostSlack ||
                                     (next != on_host.end() && *next < own.span.end);
      }
    }
  }

  // Two kernels that end together need no clocks: the shorter is the transfer.
  void PreferDurations(Transfer transfer) const {
    const auto [send, receive] = transfer;
    if (!SizeOf(transfer).first || IsLeftOpen(send) || IsLeftOpen(receive)) return;
    const Interval sent = matching_.SpanOf(send);
    const Interval received = matching_.SpanOf(receive);
    if (IsBuffered(send) && !Outlasts(sent, received)) return;
    for (const auto& [end, span] : {std::pair(send, sent), {receive, received}}) {
      CollectiveMatch& match = matching_.MatchOf(end);
      match.transfer = std::min(sent.Length(), received.Length());
      match.lead = span.Length() - match.transfer;
    }
  }

  // By size: the median of those whose end was seen, or failing those the least of all.
  [[nodiscard]] std::map<Size, Nanos> UsualTimes(TransferLink transfers, bool needs_seen) const {
    std::map<Size, std::vector<Nanos>> seen;
    std::map<Size, Nanos> usual;
    for (const Transfer& transfer : transfers) {
      const Nanos time = matching_.MatchOf(transfer.receive).transfer;
      if (IsSeen(transfer)) {
        seen[SizeOf(transfer)].push_back(time);
      } else if (!needs_seen) {
        Nanos& least = usual.try_emplace(SizeOf(transfer), time).first->second;
        least = std::min(least, time);
      }
    }
    for (auto& [size, times] : seen) usual[size] = Median(std::move(times));
    return usual;
  }

  void Finish(TransferLink link, const std::map<Size, Nanos>& usual_in_run) const {
    const std::map<Size, Nanos> usual = UsualTimes(link, true);
    for (const Transfer& transfer : link) {
      const Size size = SizeOf(transfer);
      Nanos time = matching_.MatchOf(transfer.receive).transfer;
      if (!IsSeen(transfer))
        time = std::min(time, (usual.contains(size) ? usual : usual_in_run).at(size));
      const Member last =
          matching_.MatchOf(transfer.send).lead == 0 ? transfer.send : transfer.receive;
      for (const Member end : {transfer.send, transfer.receive}) {
        matching_.MatchOf(end).last_worker = static_cast<std::uint32_t>(matching_.WorkerOf(last));
        FinishEnd(end, time);
      }
    }
  }

 private:
  [[nodiscard]] bool IsPaired(Member end) const {
    return matching_.MatchOf(end).meeting != CollectiveMatch::kUnmatched &&
           matching_.ShapeOf(end).IsPointToPoint();
  }
  [[nodiscard]] bool IsLeftOpen(Member end) const { return is_left_open_[end.file][end.index]; }
  [[nodiscard]] bool IsBuffered(Member end) const {
    return matching_.MatchOf(end).lead > matching_.CollectiveOf(end).span.Length();
  }
  // Whether one of its ends closed as soon as it was done.
  [[nodiscard]] bool IsSeen(Transfer transfer) const {
    return !IsLeftOpen(transfer.receive) ||
           (!IsLeftOpen(transfer.send) && !IsBuffered(transfer.send));
  }
  [[nodiscard]] Nanos MetAt(Member end) const {
    return matching_.CollectiveOf(end).span.start + matching_.MatchOf(end).lead;
  }
  [[nodiscard]] Size SizeOf(Transfer transfer) const {
    return {matching_.CollectiveOf(transfer.send).device.has_value(),
            matching_.ShapeOf(transfer.send).bytes};
  }

  void FindOpenEndsOfBatch(std::uint32_t file, std::uint32_t first, std::uint32_t last) {
    if (last - first < 2) return;
    Nanos latest = 0;
    bool has_unpaired = false;
    for (std::uint32_t index = first; index < last; ++index) {
      has_unpaired = has_unpaired || !IsPaired({file, index});
      if (!IsBuffered({file, index}))
        latest = std::max(latest, matching_.MatchOf({file, index}).lead);
    }
    for (std::uint32_t index = first; index < last; ++index)
      is_left_open_[file][index] = has_unpaired || IsBuffered({file, index}) ||
                                   matching_.MatchOf({file, index}).lead < latest;
  }

  void FinishEnd(Member end, Nanos time) const {
    const Collective& own = matching_.CollectiveOf(end);
    CollectiveMatch& match = matching_.MatchOf(end);
    const Nanos length = own.span.Length();
    if (IsBuffered(end)) {
      match.wait = 0;
      match.transfer = IsLeftOpen(end) ? std::min(time, length) : length;
      return;
    }
    match.transfer = time;
    // A host that came back for it long after it was done was not held up by it.
    const Nanos rest = length - match.lead - time;
    const bool was_elsewhere =
        !own.device && IsLeftOpen(end) && rest > std::max(kHostSlack, match.lead / 4);
    match.wait = was_elsewhere ? 0 : match.lead;
  }

  const Matching& matching_;
  std::vector<std::vector<bool>> is_left_open_;  // By file, then as in its digest.
};

}  // namespace

std::vector<ClockLink> TimeTransfers(const Matching& matching, const Clocks& clocks,
                                     std::vector<Transfer> transfers, std::uint32_t first_meeting) {
  if (transfers.empty()) return {};
  std::ranges::stable_sort(transfers, {}, FilesOf);
  std::vector<TransferLink> links;
  for (auto first = transfers.begin(); first != transfers.end();) {
    const auto last =
        std::ranges::upper_bound(first, transfers.end(), FilesOf(*first), {}, FilesOf);
    links.emplace_back(first, last);
    first = last;
  }

  TransferTimer timer(matching);
  std::vector<ClockLink> clock_links;
  for (std::uint32_t meeting = first_meeting; const TransferLink link : links) {
    const auto [near, far] = FilesOf(link[0]);
    const std::size_t from = matching.files[near].worker;
    const std::size_t to = matching.files[far].worker;
    const Nanos ahead =
        from == to ? 0 : EstimateLinkClock(matching, link, near, clocks.Ahead(from, to));
    clock_links.push_back({from, to, ahead});
    for (const Transfer& transfer : link)
      timer.Meet(transfer, transfer.send.file == near ? ahead : -ahead, meeting++);
  }
  for (std::uint32_t file = 0; file < matching.files.size(); ++file) timer.FindOpenEnds(file);
  for (const Transfer& transfer : transfers) timer.PreferDurations(transfer);
  const std::map<Size, Nanos> usual = timer.UsualTimes(transfers, false);
  for (const TransferLink link : links) timer.Finish(link, usual);
  return clock_links;
}

}  // namespace stepscope
