#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include "base/big_vector.h"

namespace stepscope {

// 64-bit integers of which most fit in 32 bits, as ids and durations do. Those take four bytes
// each, and the others twelve. Adding throws Error beyond two billion of the others.
class NarrowVector {
 public:
  [[nodiscard]] std::size_t size() const { return cells_.size(); }
  [[gnu::always_inline]] std::int64_t operator[](std::size_t index) const {
    const std::int32_t cell = cells_[index];
    if (cell < kLeast) [[unlikely]]
      return wide_[static_cast<std::size_t>(kLeast - 1 - cell)];
    return cell;
  }

  void Set(std::size_t index, std::int64_t value) { cells_[index] = CellFor(value); }
  void push_back(std::int64_t value) { cells_.push_back(CellFor(value)); }
  void Append(std::span<const std::int64_t> values) {
    ResizeUnfilled(size() + values.size());
    std::int32_t* cell = cells_.end() - values.size();
    for (const std::int64_t value : values) *cell++ = CellFor(value);
  }
  // New elements must be set before they are read.
  void ResizeUnfilled(std::size_t count) { cells_.ResizeUnfilled(count); }

 private:
  // A cell below this stands for a place in `wide_`.
  static constexpr std::int32_t kLeast = -(1 << 27);

  std::int32_t CellFor(std::int64_t value) {
    if (value < kLeast || value > std::numeric_limits<std::int32_t>::max()) [[unlikely]]
      return AddWide(value);
    return static_cast<std::int32_t>(value);
  }
  std::int32_t AddWide(std::int64_t value);

  BigVector<std::int32_t> cells_;
  BigVector<std::int64_t> wide_;
};

}  // namespace stepscope
