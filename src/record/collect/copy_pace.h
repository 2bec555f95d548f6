#pragma once

#include <algorithm>

#include "base/time.h"

namespace stepscope {

// How long to wait between copies of the history on disk, after one that took `cost` of a core.
// A young job gets them more often, since it has less to copy and is likelier to be killed.
constexpr Nanos PauseBetweenCopies(Nanos job_age, Nanos cost) {
  constexpr int kOneCoreIn = 50;
  return std::max(std::clamp(job_age / 4, 3 * kSecond, 30 * kSecond), cost * kOneCoreIn);
}

}  // namespace stepscope
