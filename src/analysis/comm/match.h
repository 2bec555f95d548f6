#pragma once

#include "analysis/run.h"

namespace stepscope {

// Numbers the rounds of steps that ranks took together.
void NumberRounds(Run& run);

// Finds each collective on the other ranks, by group, step and order. Fills in waits and clock
// offsets, and notes what could not be matched as defects. Needs the rounds.
void MatchCollectives(Run& run);

}  // namespace stepscope
