#pragma once

#include <string_view>

#include "trace/trace_info.h"

// What a memory snapshot adds to the arguments of memory events.
namespace stepscope {

namespace snapshot_arg {
// Of an allocation or a failed request.
inline constexpr std::string_view kLine = "Python line";
inline constexpr std::string_view kStack = "Python stack";
inline constexpr std::string_view kOperator = "Operator";
inline constexpr std::string_view kUse = "Use";
// The event stands for a block that is older than the history, and changes no total.
inline constexpr std::string_view kIsEarlier = "Before recording";
// The rest are on events of no bytes.
inline constexpr std::string_view kEndsStep = "Ends step";
inline constexpr std::string_view kRefusedBytes = "Refused Bytes";
inline constexpr std::string_view kDeviceFree = "Device Free";
// On a device's last failure and on its last event: the cache's free blocks.
inline constexpr std::string_view kLargestFree = "Largest Free";
inline constexpr std::string_view kPinnedFree = "Free In Used Segments";
inline constexpr std::string_view kPrivateFree = "Free In Private Pools";
inline constexpr std::string_view kIsExpandable = "Expandable Segments";
}  // namespace snapshot_arg

// The values of kUse.
namespace memory_use {
inline constexpr std::string_view kParameters = "parameters";
inline constexpr std::string_view kGradients = "gradients";
inline constexpr std::string_view kOptimizerState = "optimizer state";
inline constexpr std::string_view kActivations = "activations";
inline constexpr std::string_view kTemporaries = "temporaries";
inline constexpr std::string_view kUnknown = "unknown";
}  // namespace memory_use

// Whether it tells of memory alone, and nothing of where time goes.
[[nodiscard]] inline bool IsMemorySnapshot(const TraceInfo& info) {
  for (std::size_t kind = 0; kind < static_cast<std::size_t>(Kind::kMemory); ++kind) {
    if (info.counts[kind] > 0) return false;
  }
  return info.Count(Kind::kMemory) > 0;
}

}  // namespace stepscope
