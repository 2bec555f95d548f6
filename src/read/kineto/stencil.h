#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "read/kineto/byte_ops.h"
#include "read/kineto/event_parser.h"
#include "read/kineto/numbers.h"

namespace stepscope {

// The fastest path, for a template that is used often. Ids and starts keep their number of digits
// for long stretches, so every byte has a known place and a range that it must lie in:
//
//   text    "ts": 1712195495509.385, "dur": 0.416, "args": {"id": 233}}, {
//   ranges  "ts": 1712199999999.999, "dur":      , "args": {"id": 999}}, {
//           '------------ head ------------'     '-------- tail --------'
//
// Only a number's last eight digits may change. The duration, whose width varies from one event to
// the next, is the one thing that has to be measured.
class Stencil {
 public:
  static constexpr std::size_t kMostIntegers = 6;

  // `text` and `holes` are as for a template. Returns whether the numbers were plain enough.
  [[nodiscard]] bool Cut(std::string_view text, std::span<const Hole> holes);

  // Where an event's tail begins, and the next event. Both are null if it does not fit.
  struct Fit {
    const char* tail = nullptr;
    const char* next = nullptr;
    Nanos duration = 0;
  };

  template <typename Ops>
  [[gnu::always_inline]] Fit Match(const char* at, const char* end) const {
    if (end - at < head_size_ || !Ops::InRanges(at, ranges_.data(), ranges_.data() + head_ranges_))
      return {};
    const char* tail = at + head_size_;
    if (tail_size_ == 0) return {tail, tail - 1};
    Nanos duration = 0;
    tail = ReadTime(tail, duration);
    if (tail == nullptr || end - tail < tail_size_ ||
        !Ops::InRanges(tail, ranges_.data() + head_ranges_, ranges_.data() + ranges_.size()))
      return {};
    return {tail, tail + tail_size_ - 1, duration};
  }

  // For an event at `at` that fits. Writes its integers and returns its start.
  [[gnu::always_inline]] Nanos Read(const char* at, Fit fit, std::int64_t*& numbers) const {
    const auto value = [&](const Digits& of) { return of.ValueIn(of.is_in_tail ? fit.tail : at); };
    for (const Digits& integer : std::span(integers_.data(), integer_count_))
      *numbers++ = value(integer);
    return value(micros_) * kMicrosecond + value(nanos_);
  }

 private:
  struct Digits {
    [[nodiscard, gnu::always_inline]] std::int64_t ValueIn(const char* part) const {
      return fixed +
             static_cast<std::int64_t>(digits::Join(LoadWord(part + offset) << shift & mask));
    }

    std::int64_t fixed = 0;  // What the digits before the last eight are worth.
    std::uint64_t mask = 0;  // 0 if there is no such number.
    std::uint16_t offset = 0;
    std::uint8_t shift = 0;
    bool is_in_tail = false;
  };

  // The head or the tail of the text that is being cut.
  struct Part {
    std::string_view text;
    bool is_tail = false;
  };

  void AddLiterals(std::string_view part);
  [[nodiscard]] bool Open(Part part, std::string_view number, Digits& opened);
  [[nodiscard]] bool OpenStart(Part part, std::string_view time);

  std::vector<ByteRanges> ranges_;  // The head's, and then the tail's.
  std::uint16_t head_ranges_ = 0;
  std::uint16_t head_size_ = 0;
  std::uint16_t tail_size_ = 0;  // 0 if there is no duration.
  std::uint16_t integer_count_ = 0;
  Digits micros_;
  Digits nanos_;
  std::array<Digits, kMostIntegers> integers_;
};

}  // namespace stepscope
