#pragma once

#include <cstddef>

#include "base/time.h"

namespace stepscope {

// One event or one top-level value.
inline constexpr std::size_t kMaxValueBytes = std::size_t{64} << 20;
// Arrays and objects inside one value.
inline constexpr int kMaxNesting = 64;
// Distinct names and text arguments in one file.
inline constexpr std::size_t kMaxNames = 4'000'000;
// The distinct combinations of those, such as one operator with one set of shapes on one thread.
inline constexpr std::size_t kMaxFormBytes = std::size_t{1} << 30;
// A compressed file may unpack to this many times its size, after a first part that is free.
inline constexpr std::uint64_t kMaxExpansion = 500;
inline constexpr std::uint64_t kFreeUnpackedBytes = std::uint64_t{256} << 20;
// About the year 2116. A time plus a base time then cannot overflow, nor can a difference.
inline constexpr Nanos kMaxTime = Nanos{1} << 62;
// An event's length, and its distance from the trace's middle event.
inline constexpr Nanos kMaxDuration = 30 * 86'400 * kSecond;
// What that leaves for a whole trace, even with its device's clock shifted. Analyses may add
// hundreds of such lengths.
inline constexpr Nanos kMaxSpan = 8 * kMaxDuration;

}  // namespace stepscope
