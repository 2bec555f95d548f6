#pragma once

#include <string_view>

#include "trace/trace_info.h"

namespace stepscope {

// How a Trace holds a dump of c10d's flight recorder: an event for the dump, one for each process
// group, and one for each entry, in the order of asking.
namespace dump {

inline constexpr std::string_view kProcess = "dump";  // A dump names no process.

inline constexpr std::string_view kHeadCategory = "dump";
inline constexpr std::string_view kHasWrapped = "has wrapped";
inline constexpr std::string_view kHasTimedOut = "has timed out";
inline constexpr std::string_view kLeastWorldSize = "least world size";

// Named as the group is.
inline constexpr std::string_view kGroupCategory = "dumped_group";
inline constexpr std::string_view kIsWorld = "is world";
inline constexpr std::string_view kIsNumbered = "is numbered";
inline constexpr std::string_view kMembers = "members";

inline constexpr std::string_view kEntryCategory = "dumped_collective";
inline constexpr std::string_view kGroupPlace = "group";  // Among the groups' events.
inline constexpr std::string_view kOperation = "operation";
inline constexpr std::string_view kPeer = "peer";
inline constexpr std::string_view kLine = "line";
inline constexpr std::string_view kState = "state";
inline constexpr std::string_view kIsTimed = "is timed";
// A send or receive counts among those with its peer. It and the size are -1 if unknown.
inline constexpr std::string_view kSequence = "sequence";
inline constexpr std::string_view kSize = "size";

inline constexpr std::string_view kPending = "pending";
inline constexpr std::string_view kCompleted = "completed";
inline constexpr std::string_view kEnded = "ended";  // Perhaps with an error.

}  // namespace dump

[[nodiscard]] inline bool IsCollectiveDump(const TraceInfo& info) {
  return info.process == dump::kProcess;
}

}  // namespace stepscope
