#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>

#include "run/transfers.h"
#include "trace/defect_kinds.h"

namespace stepscope {
namespace {

using Rank = std::int64_t;
using Members = std::span<const Member>;

// All that one rank sends to another in one group with one tag. It arrives in order.
struct Channel {
  std::vector<Member> sends;
  std::vector<Member> receives;
};

// A channel's two ends in one job step.
struct Round {
  [[nodiscard]] std::int64_t Surplus() const { return std::ssize(sends) - std::ssize(receives); }

  std::size_t job_step = 0;
  Members sends;
  Members receives;
};

// For each round with a surplus, the end of the fewest rounds from it on that have none in sum.
// 0 if there is no such end.
std::vector<std::size_t> WhereEvenedOut(std::span<const Round> rounds) {
  std::vector<std::size_t> ends(rounds.size());
  std::map<std::int64_t, std::size_t> nearest;  // By the surplus of all rounds from there on.
  std::int64_t surplus = 0;
  for (std::size_t at = rounds.size(); at-- > 0;) {
    nearest[surplus] = at + 1;
    surplus += rounds[at].Surplus();
    if (rounds[at].Surplus() != 0 && nearest.contains(surplus)) ends[at] = nearest[surplus];
  }
  return ends;
}

// What is known of a rank as somebody's peer.
struct Peer {
  std::map<std::size_t, bool> is_cut;  // By job step.
  bool has_unknown_peers = false;
};

struct Unpaired {
  void Add(std::optional<Rank> peer) {
    if (count++ == 0) example = peer;
  }

  std::int64_t count = 0;
  std::optional<Rank> example;  // Of a peer.
};

struct Failures {
  Unpaired unknown;
  Unpaired missing;
  Unpaired unequal;
};

class Pairing {
 public:
  explicit Pairing(const Matching& matching)
      : matching_(matching), failures_(matching.files.size()) {
    for (std::uint32_t file = 0; file < matching.files.size(); ++file) Gather(file);
  }

  std::vector<Transfer> Pair() && {
    std::size_t most = 0;
    for (const auto& [key, channel] : channels_)
      most += std::min(channel.sends.size(), channel.receives.size());
    transfers_.reserve(most);
    for (auto& [key, channel] : channels_) {
      PairRounds(RoundsOf(channel));
      channel = {};
    }
    for (std::size_t file = 0; file < failures_.size(); ++file)
      Note(failures_[file], matching_.matches[file].defects);
    return std::move(transfers_);
  }

 private:
  void Gather(std::uint32_t file) {
    const RunFile& own = matching_.files[file];
    const Collectives& collectives = matching_.CollectivesOf(file);
    const std::optional<Rank> rank = own.info().rank;
    std::vector<std::vector<Member>*> end_of_shape(collectives.shapes.size());
    for (std::size_t index = 0; index < end_of_shape.size(); ++index) {
      const CollectiveShape& shape = collectives.shapes[index];
      const std::optional<Rank> peer = matching_.matches[file].peers[index];
      if (!peer || !rank) continue;
      const bool sends = shape.op == CollectiveOp::kSend;
      Channel& channel = channels_[{own.replica, sends ? *rank : *peer, sends ? *peer : *rank,
                                    shape.tag, shape.group}];
      end_of_shape[index] = sends ? &channel.sends : &channel.receives;
    }
    for (std::uint32_t index = 0; index < collectives.all.size(); ++index) {
      const Member member{file, index};
      if (!matching_.ShapeOf(member).IsPointToPoint() || !matching_.CanMatch(member)) continue;
      if (std::vector<Member>* end = end_of_shape[collectives.all[index].shape]) {
        end->push_back(member);
      } else {
        failures_[file].unknown.Add(std::nullopt);
      }
    }
    if (!rank) return;
    Peer& peer = peers_[{own.replica, *rank}];
    peer.has_unknown_peers = peer.has_unknown_peers || failures_[file].unknown.count > 0;
    for (std::size_t step = 0; step < own.digest->steps.size(); ++step)
      peer.is_cut[matching_.matches[file].steps[step].job_step] = own.digest->steps[step].is_cut;
  }

  [[nodiscard]] std::vector<Round> RoundsOf(Channel& channel) {
    const auto job_step = [this](Member member) { return matching_.JobStepOf(member); };
    std::map<std::size_t, Round> by_step;
    for (const auto& [all, end] :
         {std::pair(&channel.sends, &Round::sends), {&channel.receives, &Round::receives}}) {
      if (!std::ranges::is_sorted(*all, {}, job_step)) std::ranges::stable_sort(*all, {}, job_step);
      for (auto first = all->begin(); first != all->end();) {
        const std::size_t step = job_step(*first);
        const auto last = std::ranges::upper_bound(first, all->end(), step, {}, job_step);
        by_step[step].job_step = step;
        by_step[step].*end = {first, last};
        first = last;
      }
    }
    std::vector<Round> rounds;
    for (const auto& [step, round] : by_step) {
      if (HasBothEnds(round)) rounds.push_back(round);
    }
    return rounds;
  }

  [[nodiscard]] std::optional<Rank> PeerRank(Member member) const {
    return matching_.matches[member.file].peers[matching_.CollectiveOf(member).shape];
  }
  [[nodiscard]] const Peer* PeerOf(Member member) const {
    const auto peer =
        peers_.find({matching_.files[member.file].replica, PeerRank(member).value_or(-1)});
    return peer == peers_.end() ? nullptr : &peer->second;
  }

  // Whether both ranks have the whole step. A step that is cut has a defect already.
  bool HasBothEnds(const Round& round) {
    if (!round.sends.empty() && !round.receives.empty()) return true;
    const Members present = round.sends.empty() ? round.receives : round.sends;
    const Peer* peer = PeerOf(present[0]);
    if (peer != nullptr && peer->is_cut.contains(round.job_step))
      return !peer->is_cut.at(round.job_step);
    for (const Member member : present) failures_[member.file].missing.Add(PeerRank(member));
    return false;
  }

  void PairRounds(std::span<const Round> rounds) {
    // A surplus that a later step makes up for crossed the steps between, and shifted their order.
    const std::vector<std::size_t> evened_out = WhereEvenedOut(rounds);
    std::size_t shifted_until = 0;
    for (std::size_t at = 0; at < rounds.size(); ++at) {
      const Round& round = rounds[at];
      if (at >= shifted_until) shifted_until = evened_out[at];
      if (at >= shifted_until &&
          std::ranges::equal(round.sends, round.receives,
                             [this](Member a, Member b) { return Fit(a, b); })) {
        for (std::size_t order = 0; order < round.sends.size(); ++order)
          transfers_.push_back({round.sends[order], round.receives[order]});
      } else {
        Reject(round.sends);
        Reject(round.receives);
      }
    }
  }

  [[nodiscard]] bool Fit(Member send, Member receive) const {
    const auto sent = matching_.ShapeOf(send).bytes;
    const auto received = matching_.ShapeOf(receive).bytes;
    return !sent || !received || sent == received;
  }

  void Reject(Members members) {
    for (const Member member : members) {
      const Peer* peer = PeerOf(member);
      Failures& failures = failures_[member.file];
      (peer != nullptr && peer->has_unknown_peers ? failures.unknown : failures.unequal)
          .Add(PeerRank(member));
    }
  }

  static void Note(const Failures& failures, std::vector<Defect>& defects) {
    const auto note = [&](DefectName kind, const Unpaired& unpaired, const std::string& cause,
                          std::string_view remedy) {
      if (unpaired.count == 0) return;
      defects.push_back(kind.With(
          unpaired.count,
          fmt::format("Could not pair {} of this rank's sends and receives, because {}. Their "
                      "waiting is unknown, and a replay keeps their whole duration. {}",
                      unpaired.count, cause, remedy)));
    };
    note("unknown_peers", failures.unknown, "the traces do not say which ranks they are between",
         "Record with record_shapes=True, and put all ranks' traces in one folder.");
    note("missing_peers", failures.missing,
         fmt::format("the other end, such as rank {}, has no trace of their step",
                     failures.missing.example.value_or(0)),
         "Record the same steps on all ranks, and put their traces in one folder.");
    note("unequal_transfers", failures.unequal,
         fmt::format("the other end, such as rank {}, has a different number of them in the step, "
                     "or other sizes",
                     failures.unequal.example.value_or(0)),
         "End each step at the same point of the schedule on all ranks.");
  }

  const Matching& matching_;
  // By replica, source, destination, tag and group. Looked up once for each shape of a trace.
  std::map<std::tuple<std::size_t, Rank, Rank, std::int64_t, std::string_view>, Channel> channels_;
  std::map<std::pair<std::size_t, Rank>, Peer> peers_;  // By replica and rank.
  std::vector<Failures> failures_;                      // By file.
  std::vector<Transfer> transfers_;
};

}  // namespace

std::vector<Transfer> PairTransfers(const Matching& matching) { return Pairing(matching).Pair(); }

}  // namespace stepscope
