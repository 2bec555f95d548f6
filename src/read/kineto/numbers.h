#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#include "base/text.h"
#include "base/time.h"

// Reads numbers eight digits at a time. Each reader returns the first byte after the number, or
// null if there is none of its kind. The text must be followed by kPadding zero bytes.
namespace stepscope {

inline constexpr std::size_t kPadding = 64;

static_assert(std::endian::native == std::endian::little);

inline std::uint64_t LoadWord(const char* at) {
  std::uint64_t word = 0;
  std::memcpy(&word, at, sizeof word);
  return word;
}

namespace digits {

inline constexpr std::uint64_t kPowers[] = {1,       10,        100,        1'000,      10'000,
                                            100'000, 1'000'000, 10'000'000, 100'000'000};

// Turns each digit character into its value.
inline std::uint64_t Load(const char* at) { return LoadWord(at) ^ 0x3030303030303030; }

// How many digits the word begins with.
inline unsigned Count(std::uint64_t word) {
  const std::uint64_t others = ((word + 0x7676767676767676) | word) & 0x8080808080808080;
  return static_cast<unsigned>(std::countr_zero(others)) / 8;
}

// The value of all eight digits.
inline std::uint64_t Join(std::uint64_t word) {
  word = (word * 2561 >> 8) & 0x00FF00FF00FF00FF;
  word = (word * 6553601 >> 16) & 0x0000FFFF0000FFFF;
  return word * 42949672960001 >> 32;
}

// The value of the first `count` digits, 0 to 8.
inline std::uint64_t Value(std::uint64_t word, unsigned count) {
  return Join(word << (32 - 4 * count) << (32 - 4 * count));
}

// Up to 16 digits; a longer number leaves its rest unread.
[[gnu::always_inline]] inline const char* Read(const char* at, std::uint64_t& value) {
  const std::uint64_t first = Load(at);
  const unsigned count = Count(first);
  if (count < 8) {
    value = Value(first, count);
    return count == 0 ? nullptr : at + count;
  }
  const std::uint64_t second = Load(at + 8);
  const unsigned more = Count(second);
  value = Value(first, 8) * kPowers[more] + Value(second, more);
  return at + 8 + more;
}

}  // namespace digits

const char* ReadLongInteger(const char* at, std::int64_t& value);
// Gives the bits of a finite double.
const char* ReadReal(const char* at, std::int64_t& bits);
// Any decimal number of microseconds, rounded to the nearest nanosecond, below kMaxTime.
const char* ReadAnyTime(const char* at, Nanos& time);

[[gnu::always_inline]] inline const char* ReadInteger(const char* at, std::int64_t& value) {
  const bool negative = *at == '-';
  std::uint64_t magnitude = 0;
  const char* end = negative ? digits::Read(at + 1, magnitude) : digits::Read(at, magnitude);
  if (end != nullptr && IsDigit(*end)) [[unlikely]]
    return ReadLongInteger(at, value);
  value = negative ? -static_cast<std::int64_t>(magnitude) : static_cast<std::int64_t>(magnitude);
  return end;
}

// Equals ReadAnyTime, and is fast for what Kineto writes.
[[gnu::always_inline]] inline const char* ReadTime(const char* at, Nanos& time) {
  constexpr std::uint64_t kSurelyInRange = 4'000'000'000'000'000;
  std::uint64_t micros = 0;
  const char* end = digits::Read(at, micros);
  if (end == nullptr || micros > kSurelyInRange) [[unlikely]]
    return ReadAnyTime(at, time);
  std::uint64_t nanos = 0;
  if (*end == '.') {
    const std::uint64_t word = digits::Load(end + 1);
    const auto digit = [&](int index) { return word >> (8 * index) & 0xF; };
    const unsigned count = digits::Count(word);
    if (count == 3) [[likely]] {
      nanos = digit(0) * 100 + digit(1) * 10 + digit(2);
      end += 4;
    } else if (count < 3) {
      nanos = digits::Value(word, count) * digits::kPowers[3 - count];
      end += 1 + count;
    } else {
      return ReadAnyTime(at, time);
    }
  }
  if (IsDigit(*end) || (*end | 0x20) == 'e') [[unlikely]]
    return ReadAnyTime(at, time);
  time = static_cast<Nanos>(micros * 1000 + nanos);
  return end;
}

}  // namespace stepscope
