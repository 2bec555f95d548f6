#pragma once

#include <bit>
#include <charconv>
#include <cstdint>
#include <cstring>

namespace stepscope {

// How many bytes PutDecimal may write, whatever the number's length.
inline constexpr std::size_t kDecimalRoom = 24;

// As bytes from 0 to 9, with the first digit in the lowest. It takes no branch and no table.
constexpr std::uint64_t EightDigits(std::uint32_t number) {
  const std::uint64_t fours = number / 10'000 | std::uint64_t{number % 10'000} << 32;
  const std::uint64_t hundreds = (fours * 10'486 >> 20) & 0x7F'0000'007F;
  const std::uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
  const std::uint64_t tens = (twos * 103 >> 10) & 0x000F'000F'000F'000F;
  return tens | (twos - 10 * tens) << 8;
}

// Returns its end. A trace is mostly numbers, whose varying lengths make a loop mispredict.
inline char* PutDecimal(char* out, std::uint64_t number) {
  if (std::endian::native != std::endian::little || number >= 100'000'000)
    return std::to_chars(out, out + kDecimalRoom, number).ptr;
  const std::uint64_t digits = EightDigits(static_cast<std::uint32_t>(number));
  const int zeros = std::countr_zero(digits | std::uint64_t{1} << 56) / 8;
  const std::uint64_t text = (digits | 0x3030'3030'3030'3030) >> (8 * zeros);
  std::memcpy(out, &text, sizeof text);
  return out + 8 - zeros;
}

}  // namespace stepscope
