#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "facts/facts.h"

namespace stepscope {

// What a process was doing at some moment.
struct Doing {
  std::string open_calls;  // The innermost few, outermost first, as in `"load" > aten::randn`.
  Nanos open_for = 0;      // The innermost of them.
  std::string ended_call;  // The last to end inside that, or empty.
  Nanos ended_since = 0;
};

// Where a process stood when the recorder found it stalled or gone.
struct LastPosition {
  // A process that ended sooner after its step began was not waiting, but failing.
  static constexpr Nanos kShortestWait = kSecond;

  enum class Fate : std::uint8_t { kLives, kExited, kFailed, kDied };

  static constexpr std::string_view kName = "last_position";
  // A process that lives and has not stalled, unless the trace has the recorder's marks.
  static LastPosition From(const Facts& facts);

  bool is_stalled = false;
  Fate fate = Fate::kLives;
  Nanos time = 0;
  Interval step;  // The one that did not end.
  Doing doing;
  bool has_timed_out = false;  // Its error ended a long wait in a collective.
};

// Whether the recorder found the process stalled or gone.
[[nodiscard]] bool HasRecorderMarks(const Trace& trace);
[[nodiscard]] bool IsUnfinished(const Trace& trace, EventId call);
// A timeout or a lost peer closes the range of a collective that never took place. This is the last
// one of a process that failed, if it took most of the last step. Otherwise kNoEvent.
[[nodiscard]] EventId BrokenOffCollective(const Facts& facts);

}  // namespace stepscope
