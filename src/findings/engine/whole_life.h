#pragma once

#include <optional>

#include "findings/engine/inquiry.h"
#include "findings/engine/trends.h"

namespace stepscope {

// What only the recorder's history shows, since it takes longer than the traces do.

// The steps in the history that a finding rests on.
inline constexpr Measure kHistorySteps{"history_steps", Unit::kCount};
// Set if its cost is not the one in the traces' steps, so that their budget leaves it out.
inline constexpr Measure kIsBeyondTraces{"is_beyond_traces", Unit::kFlag};

[[nodiscard]] std::optional<Finding> DriftInHistory(const Inquiry& inquiry);
[[nodiscard]] Wording WordDriftInHistory(const Finding& finding);

[[nodiscard]] std::optional<Finding> LeakInHistory(const Inquiry& inquiry);
[[nodiscard]] Wording WordLeakInHistory(const Finding& finding);

struct RhythmInHistory {
  explicit RhythmInHistory(const Inquiry& inquiry);

  // Without a period, a number of times or an extra time in its evidence. Its place is `example`'s
  // if that is given.
  [[nodiscard]] Finding Priced(std::optional<Finding> example) const;

  std::optional<Rhythm> rhythm;
  Finding place;
};
// Where a trace of the slow step is, or how to get one.
[[nodiscard]] std::string AdviseOnRhythm(const Evidence& evidence);

}  // namespace stepscope
