#pragma once

#include <string_view>

namespace stepscope {

// The instants with which `stepscope record` says why a trace ends.

inline constexpr std::string_view kStalledMark = "Recorder: no step has ended";
inline constexpr std::string_view kExitedMark = "Recorder: process exited";
inline constexpr std::string_view kFailedMark =
    "Recorder: process failed";  // With an error of its own.
inline constexpr std::string_view kDiedMark = "Recorder: process died";  // Without a word.

// A top-level key. Each of its strings is a trace of graphs that were captured before this one
// began.
inline constexpr std::string_view kKeptCapturesKey = "stepscopeGraphCaptures";

}  // namespace stepscope
