#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <utility>

#include "facts/facts.h"

namespace stepscope {

// How a data loader spends the steady steps, by the Python frames of its workers, or of the threads
// that run steps if it has none.
struct BatchMaking {
  BatchMaking(const Facts& facts, bool has_workers);

  struct Spent {
    Nanos time = 0;
    std::int64_t samples = 0;  // 0 if the frames are exact.
  };
  // The innermost function of the user's and, if it is another, the outermost in the dataset.
  // Without any, the innermost of all.
  using Functions = std::pair<std::string_view, std::string_view>;

  std::map<Functions, Spent> by_function;
  Spent busy;                // Making batches, summed over the threads.
  Nanos steps = 0;           // The time of the steady steps.
  std::int64_t workers = 0;  // A new epoch's take the numbers of the last one's.
};

}  // namespace stepscope
