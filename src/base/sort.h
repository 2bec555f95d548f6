#pragma once

#include <algorithm>
#include <vector>

#include "base/big_vector.h"

namespace stepscope {

// A stable sort that merges the ascending runs already there: O(n log runs). Profilers write a
// few long runs with small local disorder, for which this is close to one pass.
template <typename T, typename Less>
void SortRuns(BigVector<T>& values, Less less) {
  constexpr std::size_t kLocalDisorder = 16;
  T* const data = values.data();
  std::vector<std::size_t> borders{0};
  for (std::size_t i = 1; i < values.size(); ++i) {
    if (!less(data[i], data[i - 1])) continue;
    const std::size_t first = i - std::min(i - borders.back(), kLocalDisorder);
    if (first > borders.back() && less(data[i], data[first - 1])) {
      borders.push_back(i);
    } else {
      std::rotate(std::upper_bound(data + first, data + i, data[i], less), data + i, data + i + 1);
    }
  }
  borders.push_back(values.size());

  BigVector<T> moved;
  while (borders.size() > 2) {
    std::size_t kept = 1;
    for (std::size_t run = 0; run + 2 < borders.size(); run += 2) {
      T* right = data + borders[run + 1];
      T* const last = data + borders[run + 2];
      T* out = std::upper_bound(data + borders[run], right, *right, less);
      moved.clear();
      moved.Append({out, right});
      for (const T& left : moved) {
        while (right != last && less(*right, left)) *out++ = *right++;
        *out++ = left;
      }
      borders[kept++] = borders[run + 2];
    }
    if (borders.size() % 2 == 0) borders[kept++] = borders.back();
    borders.resize(kept);
  }
}

}  // namespace stepscope
