#pragma once

#include <string_view>

#include "read/bytes/source.h"

namespace stepscope {

// Bytes in memory, read once and in order, as from a pipe. They must outlive it.
class BorrowedBytes final : public Source {
 public:
  explicit BorrowedBytes(std::string_view bytes) : rest_(bytes) {}

  std::size_t Read(std::span<char> out) override {
    const std::size_t count = rest_.copy(out.data(), out.size());
    rest_.remove_prefix(count);
    return count;
  }
  [[nodiscard]] std::size_t unread() const { return rest_.size(); }

 private:
  std::string_view rest_;
};

}  // namespace stepscope
