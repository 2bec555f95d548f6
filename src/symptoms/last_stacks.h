#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "facts/facts.h"

namespace stepscope {

// Each Python thread's stack at the recorder's last sample.
struct LastStacks {
  static constexpr std::string_view kName = "last_stacks";
  static LastStacks From(const Facts& facts);

  struct Frame {
    // As in "read_shard (train.py:12)".
    [[nodiscard]] std::string Text() const;

    std::string function;
    std::string file;
    std::int64_t line = 0;  // The one that runs. 0 if unknown.
    bool is_user_code = false;
    Nanos seen_for = 0;  // In every sample of this long.
  };
  struct Thread {
    std::string name;
    bool runs_steps = false;
    std::vector<Frame> frames;  // The innermost first.
  };

  // Where the thread that runs the steps is: its innermost function of the user's, or else its
  // innermost. Empty if unknown.
  [[nodiscard]] std::string Place() const;

  std::vector<Thread> threads;  // The one that runs the steps first.
};

}  // namespace stepscope
