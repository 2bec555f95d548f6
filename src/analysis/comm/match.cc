#include "analysis/comm/match.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "analysis/statistics.h"
#include "base/interval_set.h"
#include "base/units.h"

namespace stepscope {
namespace {

struct Member {
  Digest* digest;
  Collective* collective;
};

// One collective on all the ranks that have it.
using Match = std::vector<Member>;

// The collectives of one kind in one round, by worker and then in order.
using Series = std::vector<Member>;

std::vector<Series> GatherSeries(Run& run) {
  using Text = std::string_view;
  std::map<std::tuple<Text, Text, Text, std::optional<std::int64_t>>, std::size_t> kinds;
  std::map<std::pair<std::size_t, std::size_t>, Series> series;
  for (Digest& digest : run.digests) {
    std::vector<std::size_t> kind_of_shape;
    for (const CollectiveShape& shape : digest.collectives.shapes) {
      // Gloo's threads can start two reductions in either order, which their sizes undo.
      const auto size = shape.name == "all_reduce" ? shape.bytes : std::nullopt;
      kind_of_shape.push_back(
          kinds.try_emplace({shape.group, shape.group_ranks, shape.name, size}, kinds.size())
              .first->second);
    }
    for (Collective& collective : digest.collectives.all) {
      if (collective.step == kNoStep || !collective.is_timed ||
          digest.steps[collective.step].is_cut ||
          digest.collectives.shapes[collective.shape].IsPointToPoint())
        continue;
      series[{digest.steps[collective.step].round, kind_of_shape[collective.shape]}].push_back(
          {&digest, &collective});
    }
  }
  std::vector<Series> all;
  all.reserve(series.size());
  for (auto& [key, members] : series) all.push_back(std::move(members));
  return all;
}

// Order identifies a collective only among ranks that have the same number of them.
void MatchSeries(const Series& series, std::vector<Match>& matches,
                 std::set<std::pair<Digest*, int>>& unequal_steps) {
  std::map<std::size_t, std::vector<std::span<const Member>>> by_count;
  for (auto first = series.begin(); first != series.end();) {
    const auto last = std::find_if(first, series.end(), [&](Member member) {
      return member.digest->worker != first->digest->worker;
    });
    by_count[last - first].emplace_back(first, last);
    first = last;
  }
  const auto most = std::max_element(
      by_count.rbegin(), by_count.rend(),
      [](const auto& a, const auto& b) { return a.second.size() < b.second.size(); });
  for (const auto& [count, workers] : by_count) {
    if (count == most->first) continue;
    for (const auto worker : workers)
      unequal_steps.emplace(worker[0].digest, worker[0].collective->step);
  }
  if (most->second.size() < 2) return;
  for (std::size_t order = 0; order < most->first; ++order) {
    Match& match = matches.emplace_back();
    for (const auto worker : most->second) match.push_back(worker[order]);
  }
}

// The last rank to arrive waits for nobody, so its duration is the transfer. No clocks are
// compared.
void SplitWaiting(const Match& match) {
  const Member last =
      std::ranges::min(match, {}, [](Member member) { return member.collective->span.Length(); });
  for (const Member member : match) {
    member.collective->ranks = static_cast<std::uint32_t>(match.size());
    member.collective->last_worker = static_cast<std::uint32_t>(last.digest->worker);
    member.collective->wait = member.collective->span.Length() - last.collective->span.Length();
  }
}

void UniteWaits(Digest& digest) {
  std::map<int, BigVector<Interval>> waits;
  for (const Collective& collective : digest.collectives.all) {
    if (collective.wait)
      waits[collective.step].push_back(
          {collective.span.start, collective.span.start + *collective.wait});
  }
  for (auto& [step, spans] : waits)
    digest.steps[step].wait = IntervalSet::FromUnsorted(std::move(spans)).Length();
}

// Ranks leave a synchronizing collective together. Each pass reaches the workers that share one
// with a worker whose offset is known.
void EstimateClockOffsets(Run& run, const std::vector<Match>& matches) {
  if (matches.empty()) return;
  run.clock_offsets[matches[0][0].digest->worker] = 0;
  const auto end = [&](Member member) {
    return run.SinceStart(*member.digest, member.collective->span.end);
  };
  while (true) {
    std::map<std::size_t, std::vector<Nanos>> samples;
    for (const Match& match : matches) {
      const auto known = std::ranges::find_if(match, [&](Member member) {
        return run.clock_offsets[member.digest->worker].has_value();
      });
      if (known == match.end() ||
          !known->digest->collectives.shapes[known->collective->shape].IsSynchronizing())
        continue;
      const Nanos true_end = end(*known) - *run.clock_offsets[known->digest->worker];
      for (const Member member : match) {
        if (!run.clock_offsets[member.digest->worker])
          samples[member.digest->worker].push_back(end(member) - true_end);
      }
    }
    if (samples.empty()) return;
    for (auto& [worker, offsets] : samples) run.clock_offsets[worker] = Median(std::move(offsets));
  }
}

}  // namespace

void MatchCollectives(Run& run) {
  std::vector<Match> matches;
  std::set<std::pair<Digest*, int>> unequal_steps;
  for (const Series& series : GatherSeries(run)) MatchSeries(series, matches, unequal_steps);
  for (const Match& match : matches) SplitWaiting(match);
  for (Digest& digest : run.digests) UniteWaits(digest);
  EstimateClockOffsets(run, matches);

  std::map<Digest*, std::int64_t> unequal;
  for (const auto& [digest, step] : unequal_steps) {
    digest->steps[step].wait.reset();
    ++unequal[digest];
  }
  for (const auto& [digest, steps] : unequal) {
    digest->info.defects.push_back(
        {"unequal_collectives", Severity::kNote, steps,
         fmt::format("In {} this rank has a different number of collectives from most others, so "
                     "they cannot be matched and its "
                     "waiting there is unknown. Record the same steps on all ranks.",
                     Counted(steps, "step"))});
  }
}

}  // namespace stepscope
