#pragma once

#include <vector>

#include "record/collect/excerpt.h"
#include "record/collect/history.h"

namespace stepscope {

// The part of a history that a trace shows. Times are ticks.
struct Window {
  struct Step {
    Word number = 0;
    Word start = 0;
    Word end = 0;
    std::uint32_t thread = 0;
    bool has_start = true;
    bool has_end = true;
  };

  [[nodiscard]] bool Holds(Word ticks) const { return from <= ticks && ticks < to; }

  Word from = 0;
  Word to = 0;
  Word open_end = 0;           // How far the calls that are still open are known to have got.
  bool reaches_start = false;  // Of the process.
  bool reaches_present = true;
  bool lost_start = false;
  std::vector<Step> steps;
};

[[nodiscard]] Window ChooseWindow(const History& history, const Excerpt& excerpt);

}  // namespace stepscope
