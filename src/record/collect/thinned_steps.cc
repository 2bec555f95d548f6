#include "record/collect/thinned_steps.h"

#include <utility>

namespace stepscope {

void ThinnedSteps::Add(const LoggedSteps& steps) {
  recent_.push_back(steps);
  if (recent_.size() <= kRecent) return;
  AddOld(recent_.front());
  recent_.pop_front();
  while (ranges_.size() > kMostRanges) {
    width_ *= 2;
    for (auto narrow = std::exchange(ranges_, {}); !narrow.empty(); narrow.pop_front())
      AddOld(narrow.front());
  }
}

// The first step holds the start-up, which would spoil a range's mean.
void ThinnedSteps::AddOld(const LoggedSteps& steps) {
  if (ranges_.size() > 1 && ranges_.back().first / width_ == steps.first / width_) {
    ranges_.back().Extend(steps);
  } else {
    ranges_.push_back(steps);
  }
}

std::vector<LoggedSteps> ThinnedSteps::All() const {
  std::vector<LoggedSteps> rows;
  rows.reserve(ranges_.size() + recent_.size());
  rows.insert(rows.end(), ranges_.begin(), ranges_.end());
  rows.insert(rows.end(), recent_.begin(), recent_.end());
  return rows;
}

std::optional<std::vector<LoggedSteps>> ThinnedSteps::Latest(std::size_t rows) const {
  if (rows > recent_.size()) return std::nullopt;
  return std::vector(recent_.end() - static_cast<std::ptrdiff_t>(rows), recent_.end());
}

}  // namespace stepscope
