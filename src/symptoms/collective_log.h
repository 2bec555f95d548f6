#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "facts/facts.h"

namespace stepscope {

// The last collectives that one rank asked for. Texts are empty if unknown.
struct CollectiveLog {
  enum class State : std::uint8_t { kUnknown, kPending, kDone };

  struct Group {
    std::string name;
    bool is_world = false;
    std::vector<std::int64_t> ranks;  // Empty for the world, or if unknown.
    // If not, its sequences only order this rank's calls by step, and are a guess across ranks.
    bool is_numbered = true;
    Nanos last_asked = 0;  // On the wall clock.
  };
  // What an entry shares with its repeats.
  struct Call {
    std::uint32_t group = 0;
    CollectiveOp op = CollectiveOp::kUnknown;
    std::string name;  // As the backend has it.
    std::string dtype;
    std::optional<std::int64_t> bytes;
    std::optional<std::int64_t> peer;
    std::string line;  // Of Python.

    [[nodiscard]] bool IsTransfer() const { return op >= CollectiveOp::kSend; }
  };
  struct Entry {
    std::int64_t sequence = 0;  // Rises within a group. That of a transfer means nothing.
    std::uint32_t call = 0;
    State state = State::kUnknown;
    std::int64_t step = -1;  // Its number, if it is in one.
  };

  static constexpr std::string_view kName = "collective_log";
  // Empty unless it is a dump, or the recorder has marked how the trace ends.
  static CollectiveLog From(const Facts& facts);

  std::vector<Group> groups;
  std::vector<Call> calls;
  std::vector<Entry> entries;  // In the order of asking.
  Nanos since = 0;             // On the wall clock. Earlier ones may be missing.

  // Only of a flight recorder's dump. Its states are exact, and kUnknown is an end that may have
  // been a failure. Its transfers count those with their peer from 1, or are -1.
  bool is_dump = false;
  bool has_timed_out = false;
  std::int64_t least_world_size = 0;
};

}  // namespace stepscope
