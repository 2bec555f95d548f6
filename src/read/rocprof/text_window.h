#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "read/bytes/source.h"
#include "read/bytes/text_start.h"
#include "read/limits.h"

namespace stepscope {

// The part of a stream that is being parsed.
class TextWindow {
 public:
  TextWindow(Source& source, std::size_t block_bytes) : source_(source), block_(block_bytes) {
    while (rest().size() < 3 && Grow()) {
    }
    Drop(rest().size() - WithoutByteOrderMark(rest()).size());
  }

  [[nodiscard]] std::string_view rest() const { return std::string_view(text_).substr(at_); }
  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  [[nodiscard]] bool is_oversized() const { return is_oversized_; }

  void Drop(std::size_t count) {
    at_ += count;
    offset_ += count;
  }

  // False at the end of the stream, or if the rest is already as large as a value may be.
  bool Grow() {
    const std::size_t kept = rest().size();
    is_oversized_ = is_oversized_ || kept > kMaxValueBytes;
    if (has_ended_ || is_oversized_) return false;
    text_.erase(0, at_);
    at_ = 0;
    const std::size_t wanted = std::max(block_, kept);
    text_.resize(kept + wanted);
    const std::size_t count = source_.Read(std::span(text_).subspan(kept));
    text_.resize(kept + count);
    has_ended_ = count < wanted;
    return count > 0;
  }

 private:
  Source& source_;
  std::size_t block_;
  std::string text_;
  std::size_t at_ = 0;
  std::uint64_t offset_ = 0;
  bool has_ended_ = false;
  bool is_oversized_ = false;
};

}  // namespace stepscope
