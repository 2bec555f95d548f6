#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/findings/diagnosis.h"
#include "base/text.h"
#include "base/units.h"

namespace stepscope {

namespace {

struct Stopped {
  const Digest* digest;
  const Standstill* at;

  // How far it has got.
  [[nodiscard]] auto Progress() const { return std::pair(at->step_number, at->collectives.size()); }
};

// As in "Ranks 0, 2 and 3".
std::string Names(const std::vector<Stopped>& ranks) {
  constexpr std::size_t kMostNamed = 8;
  std::vector<std::string> names;
  for (const Stopped& rank : ranks) {
    if (names.size() < kMostNamed)
      names.push_back(rank.digest->info.rank ? std::to_string(*rank.digest->info.rank)
                                             : rank.digest->info.process);
  }
  if (ranks.size() > kMostNamed) names.push_back(fmt::format("{} more", ranks.size() - kMostNamed));
  const std::string last = names.back();
  names.pop_back();
  const bool has_rank = ranks[0].digest->info.rank.has_value();
  return names.empty() ? fmt::format("{} {}", has_rank ? "Rank" : "Process", last)
                       : fmt::format("{} {} and {}", has_rank ? "Ranks" : "Processes",
                                     Join(names, ", "), last);
}

// The host does not wait for a collective on the device. A rank that is ahead of another is held
// by the first one that the other has not asked for.
std::string Awaited(const Stopped& rank, const Stopped& hindmost) {
  if (!rank.at->open_collective.empty()) return rank.at->open_collective;
  const std::size_t joined =
      rank.at->step_number == hindmost.at->step_number ? hindmost.at->collectives.size() : 0;
  return joined < rank.at->collectives.size() ? rank.at->collectives[joined] : "";
}

}  // namespace

std::optional<Finding> FindHang(const Run& run) {
  std::vector<Stopped> stopped;
  for (const Digest& digest : run.digests) {
    if (digest.standstill && digest.standstill->is_stalled && !digest.steps.empty())
      stopped.push_back({&digest, &*digest.standstill});
  }
  if (stopped.empty()) return std::nullopt;
  std::ranges::stable_sort(stopped, {}, &Stopped::Progress);
  std::map<std::string, std::vector<Stopped>> waiting;
  std::vector<Stopped> absent;
  for (const Stopped& rank : stopped) {
    const std::string collective =
        rank.at->fate == Standstill::Fate::kLives || rank.at->step.Length() > kSecond
            ? Awaited(rank, stopped[0])
            : "";
    (collective.empty() ? absent : waiting[collective]).push_back(rank);
  }

  const Stopped culprit = absent.empty() ? stopped[0] : absent[0];
  Nanos length = 0;
  for (const Stopped& rank : stopped) length = std::max(length, rank.at->step.Length());
  std::string message = fmt::format("Step {} has not ended after {}.", culprit.at->step_number,
                                    FormatDuration(length));
  for (const auto& [collective, ranks] : waiting)
    message += fmt::format(" {} {} in {}.", Names(ranks), ranks.size() == 1 ? "waits" : "wait",
                           collective);
  if (!absent.empty()) {
    const bool lives = culprit.at->fate == Standstill::Fate::kLives;
    if (!waiting.empty()) message += fmt::format(" {} never arrived.", Names(absent));
    message += fmt::format(" {} {} {}.", Names({culprit}), lives ? "is" : "has ended. It was",
                           culprit.at->doing);
  }
  const char* advice =
      !absent.empty() ? "Look at what that code waits for; `py-spy dump` shows its Python stack. "
                        "If the pause is meant, raise --hang-after."
      : waiting.size() > 1
          ? "The ranks disagree on the order of collectives. Look for a branch that only some take."
          : "Every rank in these traces waits. Look at the other hosts' traces, and then at the "
            "network.";
  return Finding{"hang",           {culprit.digest, &culprit.digest->steps.back()},
                 culprit.at->step, stopped.size(),
                 std::nullopt,     0,
                 message,          advice};
}

}  // namespace stepscope
