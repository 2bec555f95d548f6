#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "trace/step_log.h"

namespace stepscope {

// All steps of a process in bounded memory: the latest one by one, and the older in ranges of one
// width, which doubles when there are too many.
class ThinnedSteps {
 public:
  static constexpr std::size_t kRecent = 8192, kMostRanges = 16384;

  void Add(const LoggedSteps& steps);
  [[nodiscard]] bool empty() const { return recent_.empty(); }
  [[nodiscard]] std::vector<LoggedSteps> All() const;
  // The last rows that were added. Null if some have been thinned.
  [[nodiscard]] std::optional<std::vector<LoggedSteps>> Latest(std::size_t rows) const;

 private:
  void AddOld(const LoggedSteps& steps);

  std::deque<LoggedSteps> recent_;
  std::deque<LoggedSteps> ranges_;
  std::int64_t width_ = 1;
};

}  // namespace stepscope
