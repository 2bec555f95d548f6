#include "findings/engine/trends.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "base/statistics.h"
#include "base/units.h"
#include "findings/engine/growth.h"
#include "findings/engine/outliers.h"

namespace stepscope {
namespace {

using LogRows = std::span<const LoggedSteps>;
constexpr std::size_t kSlices = 8;

// With equally many steps each, after a warm-up. None if there are too few.
std::vector<LogRows> SlicesOf(const StepLog& log, double warm_up) {
  constexpr std::ptrdiff_t kFewestRows = 6;
  std::vector<LogRows> slices;
  if (log.rows.empty()) return slices;
  const auto skipped = 1 + static_cast<std::int64_t>(warm_up * static_cast<double>(log.steps()));
  const auto edge = [&](std::size_t slice) {
    return std::ranges::lower_bound(
        log.rows,
        log.rows[0].first + skipped +
            (log.steps() - skipped) * static_cast<std::int64_t>(slice) / std::int64_t{kSlices},
        {}, &LoggedSteps::first);
  };
  slices.reserve(kSlices);
  for (std::size_t slice = 0; slice < kSlices; ++slice) {
    if (edge(slice + 1) - edge(slice) < kFewestRows) return {};
    slices.emplace_back(edge(slice), edge(slice + 1));
  }
  return slices;
}

// The value that a share of the steps is below. Negative values are unknown, and give -1.
template <typename Value>
std::int64_t LevelOf(LogRows rows, double share, Value value) {
  std::vector<std::pair<std::int64_t, std::int64_t>> weighted;
  std::int64_t steps = 0;
  for (const LoggedSteps& row : rows) {
    if (const std::int64_t own = std::invoke(value, row); own >= 0) {
      weighted.emplace_back(own, row.count);
      steps += row.count;
    }
  }
  std::ranges::sort(weighted);
  auto left = static_cast<std::int64_t>(share * static_cast<double>(steps));
  for (const auto& [own, count] : weighted) {
    left -= count;
    if (left < 0) return own;
  }
  return -1;
}

template <typename Value>
std::vector<std::int64_t> LevelsOf(std::span<const LogRows> slices, double share, Value value) {
  std::vector<std::int64_t> levels;
  levels.reserve(slices.size());
  for (const LogRows rows : slices) levels.push_back(LevelOf(rows, share, value));
  return levels;
}

// Most slices have their part in the rise, and none falls back.
bool ClimbsSteadily(std::span<const std::int64_t> levels) {
  const std::int64_t rise = levels.back() - levels.front();
  std::size_t climbs = 0;
  for (std::size_t at = 1; at < levels.size(); ++at) {
    const std::int64_t gain = levels[at] - levels[at - 1];
    if (gain * 16 < -rise || gain * 2 > rise) return false;
    climbs += gain * 32 >= rise ? 1 : 0;
  }
  return levels.front() > 0 && rise > 0 && climbs + 2 >= levels.size();
}

struct Spike {
  Nanos excess = 0;
  Nanos usual = 0;
};
using Spikes = std::map<std::int64_t, Spike>;

// Each is judged among its neighbours, since the pace may change.
Spikes SpikesIn(LogRows rows) {
  constexpr std::size_t kNeighbours = 64;
  Spikes spikes;
  while (!rows.empty()) {
    const LogRows block = rows.first(rows.size() < 2 * kNeighbours ? rows.size() : kNeighbours);
    rows = rows.subspan(block.size());
    const Nanos usual = LevelOf(block, 0.5, [](const LoggedSteps& row) {
      return row.count == 1 ? row.total
                            : std::max<Nanos>(0, row.total - row.longest) / (row.count - 1);
    });
    for (const LoggedSteps& row : block) {
      if (row.longest_step > 0 && row.longest - usual > std::max(usual / 2, kHiccup))
        spikes[row.longest_step] = {row.longest - usual, usual};
    }
  }
  return spikes;
}

// `excesses` are those of all the spikes, sorted.
std::optional<Rhythm> TryRhythm(LogRows rows, const Spikes& spikes, std::span<const Nanos> excesses,
                                std::int64_t anchor, std::int64_t period) {
  constexpr double kMostChance = 1e-3;
  const std::int64_t first = std::max<std::int64_t>(1, rows.front().first);
  const std::int64_t last = rows.back().last();
  const std::int64_t start = first + ((anchor - first) % period + period) % period;
  const std::int64_t due = (last - start) / period + 1;
  if (due < 3 || due * 4 > std::ssize(spikes) * 5) return std::nullopt;
  std::vector<Nanos> extras, usuals;
  Rhythm rhythm{period};
  const Nanos least = spikes.at(anchor).excess / 3;
  for (std::int64_t step = start; step <= last; step += period) {
    const auto spike = spikes.find(step);
    if (spike == spikes.end() || spike->second.excess < least) continue;
    extras.push_back(spike->second.excess);
    usuals.push_back(spike->second.usual);
    rhythm.last = step;
  }
  rhythm.times = std::ssize(extras);
  if (rhythm.times < 3 || rhythm.times * 5 < due * 4) return std::nullopt;
  // Any two spikes as large define a period. How many pairs would have the others fit by chance?
  const auto alike = excesses.end() - std::ranges::lower_bound(excesses, std::ranges::min(extras));
  const double density = Share(alike - 2, last - first + 1);
  const auto real = [](std::int64_t count) { return static_cast<double>(count); };
  const double log_chance = std::log(real(alike) * real(alike - 1) / 2 / real(due)) +
                            real(due - rhythm.times) * std::log(real(due)) +
                            real(rhythm.times - 2) * std::log(density);
  if (log_chance > std::log(kMostChance)) return std::nullopt;
  rhythm.extra = Median(std::move(extras));
  rhythm.usual = Median(std::move(usuals));
  return rhythm;
}

void KeepCostlierRhythm(std::optional<Rhythm>& best, const std::optional<Rhythm>& other) {
  if (other && (!best || Share(other->extra, other->period) > Share(best->extra, best->period)))
    best = other;
}

std::optional<Rhythm> RhythmIn(LogRows rows) {
  constexpr std::size_t kAnchors = 24, kFollowers = 8;
  const Spikes spikes = SpikesIn(rows);
  std::vector<std::int64_t> largest;
  std::vector<Nanos> excesses;
  largest.reserve(spikes.size());
  excesses.reserve(spikes.size());
  for (const auto& [step, spike] : spikes) {
    largest.push_back(step);
    excesses.push_back(spike.excess);
  }
  std::ranges::sort(excesses);
  std::ranges::stable_sort(largest, std::greater(),
                           [&](std::int64_t step) { return spikes.at(step).excess; });
  largest.resize(std::min(largest.size(), kAnchors));
  std::optional<Rhythm> best;
  for (const std::int64_t anchor : largest) {
    const Nanos least = spikes.at(anchor).excess / 3;
    std::size_t tried = 0;
    for (auto next = spikes.upper_bound(anchor); next != spikes.end() && tried < kFollowers;
         ++next) {
      if (next->second.excess < least || next->first - anchor < 2) continue;
      ++tried;
      KeepCostlierRhythm(best, TryRhythm(rows, spikes, excesses, anchor, next->first - anchor));
    }
  }
  return best;
}

}  // namespace

std::optional<Slowdown> FindSlowdown(const StepLog& log) {
  constexpr Nanos kLongerThanNoise = 600 * kSecond;
  const std::vector<LogRows> slices = SlicesOf(log, 0.02);
  if (slices.empty()) return std::nullopt;
  const std::vector<Nanos> medians = LevelsOf(slices, 0.5, &LoggedSteps::mean);
  // A busy machine, or a server's idle time, leaves some steps as fast as ever.
  const std::vector<Nanos> floors = LevelsOf(
      slices, 0.1, [](const LoggedSteps& row) { return row.shortest > 0 ? row.shortest : -1; });
  Slowdown slowdown{medians.front(), medians.back()};
  const Nanos rise = slowdown.late - slowdown.early;
  const double growth =
      std::min(Share(slowdown.late, slowdown.early), Share(floors.back(), floors.front()));
  if (growth < Growth::kLeastGrowth || rise < kLeastLoss) return std::nullopt;
  // A load that comes and goes dents the medians' climb, but less so these others'.
  bool is_steady = ClimbsSteadily(medians) || ClimbsSteadily(floors);
  for (std::size_t part = 0; part < kStepParts; ++part) {
    const auto mean = [&](const LoggedSteps& row) {
      return row.steps_with_parts > 0 ? row.parts[part] / row.steps_with_parts : -1;
    };
    const std::vector<Nanos> levels = LevelsOf(slices, 0.5, mean);
    const Nanos early = levels.front();
    const Nanos own = levels.back() - early;
    if (early < 0 || own * 2 < rise || Share(own, rise) < 2 * Share(early, slowdown.early))
      continue;
    // The later parts lie within the earlier ones, and are the better cause.
    slowdown.part = static_cast<StepPart>(part);
    slowdown.part_rise = own;
    is_steady = is_steady || ClimbsSteadily(levels);
  }
  if (!is_steady) return std::nullopt;
  const bool is_long =
      !log.head.is_inferred && log.rows.back().start - log.rows.front().start >= kLongerThanNoise;
  if (!slowdown.part && !is_long && growth < Growth::kLeastEvenGrowth) return std::nullopt;
  return slowdown;
}

std::optional<Rhythm> FindRhythm(const StepLog& log) {
  std::optional<Rhythm> best = RhythmIn(log.rows);
  // A range shows only its longest step, which hides a period that is shorter than it.
  const auto range = std::find_if(log.rows.rbegin(), log.rows.rend(),
                                  [](const LoggedSteps& row) { return row.count > 1; });
  if (range != log.rows.rend())
    KeepCostlierRhythm(best, RhythmIn(LogRows(range.base(), log.rows.end())));
  return best;
}

std::optional<Leak> FindLeak(const StepLog& log) {
  const std::vector<LogRows> slices = SlicesOf(log, 0.2);
  if (slices.empty()) return std::nullopt;
  const std::vector<std::int64_t> floors = LevelsOf(slices, 0.1, [](const LoggedSteps& row) {
    return row.least_memory > 0 ? row.least_memory : -1;
  });
  const std::int64_t rise = floors.back() - floors.front();
  const std::int64_t late_rise = floors.back() - floors[kSlices - 3];
  if (rise < std::max(kLeastLeak, floors.front() / 20) || late_rise * 6 < rise ||
      !ClimbsSteadily(floors))
    return std::nullopt;
  const LoggedSteps& from = slices.front().front();
  const LoggedSteps& to = slices.back().front();
  return Leak{floors.front(), floors.back(), to.first - from.first, to.start - from.start};
}

}  // namespace stepscope
