#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "read/kineto/numbers.h"

// The scanner's inner loops, once with vector instructions and once without. Both may read up
// to kPadding bytes past their input.
namespace stepscope {

// For each of a few bytes in a row, its least value and how far above that it may be.
struct alignas(64) ByteRanges {
  static constexpr std::size_t kSize = 32;

  std::array<std::uint8_t, kSize> least{};
  std::array<std::uint8_t, kSize> above{};
};

struct PortableOps {
  static bool InRanges(const char* at, const ByteRanges* ranges, const ByteRanges* end) {
    std::uint8_t strays = 0;
    for (; ranges != end; ++ranges, at += ByteRanges::kSize) {
      for (std::size_t index = 0; index < ByteRanges::kSize; ++index) {
        const auto above = static_cast<std::uint8_t>(at[index] - ranges->least[index]);
        strays |=
            static_cast<std::uint8_t>(std::max(above, ranges->above[index]) - ranges->above[index]);
      }
    }
    return strays == 0;
  }

  static bool Equal(const char* a, const char* b, std::uint32_t size) {
    for (; size > 8; size -= 8, a += 8, b += 8) {
      if (LoadWord(a) != LoadWord(b)) return false;
    }
    return static_cast<std::uint32_t>(std::countr_zero(LoadWord(a) ^ LoadWord(b))) >= size * 8;
  }

  // A bit for each of the next 32 bytes that equals `wanted`.
  static std::uint32_t Find(const char* at, char wanted) {
    constexpr std::uint64_t kLow = 0x7F7F7F7F7F7F7F7F;
    std::uint32_t bits = 0;
    for (std::size_t word = 0; word < 4; ++word) {
      const std::uint64_t x =
          LoadWord(at + 8 * word) ^ (0x0101010101010101 * static_cast<std::uint8_t>(wanted));
      const std::uint64_t zeros = ~(((x & kLow) + kLow) | x | kLow);
      bits |= static_cast<std::uint32_t>(zeros * 0x0002040810204081 >> 56) << (8 * word);
    }
    return bits;
  }
};

#ifdef __x86_64__
#define STEPSCOPE_AVX2 gnu::target("avx2,bmi,bmi2")

struct Avx2Ops {
  static bool Available() {
    return static_cast<bool>(__builtin_cpu_supports("avx2")) &&
           static_cast<bool>(__builtin_cpu_supports("bmi2"));
  }

  [[STEPSCOPE_AVX2]] static bool InRanges(const char* at, const ByteRanges* ranges,
                                          const ByteRanges* end) {
    __m256i strays = _mm256_setzero_si256();
    for (; ranges != end; ++ranges, at += ByteRanges::kSize) {
      const __m256i above = _mm256_sub_epi8(Load(at), Load(ranges->least.data()));
      strays = _mm256_or_si256(strays, _mm256_subs_epu8(above, Load(ranges->above.data())));
    }
    return _mm256_testz_si256(strays, strays) != 0;
  }

  [[STEPSCOPE_AVX2]] static bool Equal(const char* a, const char* b, std::uint32_t size) {
    for (; size > 32; size -= 32, a += 32, b += 32) {
      if (EqualBits(Load(a), Load(b)) != ~0U) return false;
    }
    return _tzcnt_u32(~EqualBits(Load(a), Load(b))) >= size;
  }

  [[STEPSCOPE_AVX2]] static std::uint32_t Find(const char* at, char wanted) {
    return EqualBits(Load(at), _mm256_set1_epi8(wanted));
  }

 private:
  [[STEPSCOPE_AVX2]] static __m256i Load(const void* at) {
    return _mm256_loadu_si256(static_cast<const __m256i*>(at));
  }
  [[STEPSCOPE_AVX2]] static std::uint32_t EqualBits(__m256i a, __m256i b) {
    return static_cast<std::uint32_t>(_mm256_movemask_epi8(_mm256_cmpeq_epi8(a, b)));
  }
};
#endif

}  // namespace stepscope
