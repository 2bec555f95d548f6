#include "read/kineto/stencil.h"

#include <algorithm>

#include "base/text.h"

namespace stepscope {

bool Stencil::Cut(std::string_view text, std::span<const Hole> holes) {
  std::string_view head = text;
  std::string_view tail;
  if (const auto duration = std::ranges::find(holes, HoleType::kDuration, &Hole::type);
      duration != holes.end()) {
    head = text.substr(0, static_cast<std::size_t>(duration->text.data() - text.data()));
    tail = text.substr(head.size() + duration->text.size());
  }
  head_size_ = static_cast<std::uint16_t>(head.size());
  tail_size_ = static_cast<std::uint16_t>(tail.size());
  ranges_.clear();
  AddLiterals(head);
  head_ranges_ = static_cast<std::uint16_t>(ranges_.size());
  AddLiterals(tail);

  micros_ = nanos_ = {};
  integer_count_ = 0;
  Part part{head};
  for (const Hole& hole : holes) {
    if (hole.type == HoleType::kDuration) {
      part = {tail, true};
    } else if (hole.type == HoleType::kStart) {
      if (!OpenStart(part, hole.text)) return false;
    } else if (hole.type != HoleType::kInteger || integer_count_ == integers_.size() ||
               !Open(part, hole.text, integers_[integer_count_++])) {
      return false;
    }
  }
  return true;
}

void Stencil::AddLiterals(std::string_view part) {
  for (std::size_t first = 0; first < part.size(); first += ByteRanges::kSize) {
    const std::string_view bytes = part.substr(first, ByteRanges::kSize);
    ByteRanges& ranges = ranges_.emplace_back();
    std::ranges::copy(bytes, ranges.least.begin());
    // What follows the part may be anything.
    std::ranges::fill(std::span(ranges.above).subspan(bytes.size()), 0xFF);
  }
}

bool Stencil::Open(Part part, std::string_view number, Digits& opened) {
  constexpr std::size_t kOpen = 8;
  // Longer or larger ones might be out of range.
  constexpr std::size_t kLongest = 16;
  if (number.empty() || number.size() > kLongest ||
      (number.size() == kLongest && number[0] > '3') || !std::ranges::all_of(number, IsDigit))
    return false;
  std::int64_t fixed = 0;
  for (; number.size() > kOpen; number.remove_prefix(1)) fixed = fixed * 10 + (number[0] - '0');
  const auto offset = static_cast<std::size_t>(number.data() - part.text.data());
  opened = {.fixed = fixed * static_cast<std::int64_t>(digits::kPowers[kOpen]),
            .mask = 0x0F0F0F0F0F0F0F0F,
            .offset = static_cast<std::uint16_t>(offset),
            .shift = static_cast<std::uint8_t>(8 * (kOpen - number.size())),
            .is_in_tail = part.is_tail};
  for (std::size_t at = offset; at < offset + number.size(); ++at) {
    ByteRanges& ranges = ranges_[(part.is_tail ? head_ranges_ : 0) + at / ByteRanges::kSize];
    ranges.least[at % ByteRanges::kSize] = '0';
    ranges.above[at % ByteRanges::kSize] = 9;
  }
  return true;
}

bool Stencil::OpenStart(Part part, std::string_view time) {
  constexpr std::size_t kDecimals = 3;
  const std::size_t point = std::min(time.find('.'), time.size());
  return Open(part, time.substr(0, point), micros_) &&
         (point == time.size() ||
          (time.size() == point + 1 + kDecimals && Open(part, time.substr(point + 1), nanos_)));
}

}  // namespace stepscope
