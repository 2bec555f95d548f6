#include <fmt/format.h>

#include "analysis/findings/diagnosis.h"
#include "base/units.h"

namespace stepscope {

std::optional<Finding> FindCrash(const Run& run) {
  std::optional<Finding> finding;
  std::size_t count = 0;
  Nanos earliest = 0;
  for (const Digest& digest : run.digests) {
    if (!digest.standstill || digest.standstill->fate < Standstill::Fate::kFailed ||
        digest.steps.empty())
      continue;
    const Standstill& at = *digest.standstill;
    if (at.is_stalled) continue;  // Then someone put an end to a hang.
    const Nanos time = run.Aligned(digest, at.time);
    if (++count > 1 && time >= earliest) continue;
    earliest = time;
    const bool has_failed = at.fate == Standstill::Fate::kFailed;
    finding =
        Finding{"crash",
                {&digest, &digest.steps.back()},
                at.step,
                1,
                std::nullopt,
                0,
                fmt::format("In step {}, {} {}. It was {}.", at.step_number, digest.WorkerName(),
                            has_failed ? "ended with an error" : "crashed or was killed", at.doing),
                has_failed ? "Its error is in the job's output."
                           : "Look for the signal in the job's output, and for the out-of-memory "
                             "killer in `dmesg`."};
  }
  if (finding && count > 1) {
    finding->ranks = count;
    finding->message +=
        fmt::format(" {} ended after it.", Counted(static_cast<std::int64_t>(count) - 1, "other"));
  }
  return finding;
}

}  // namespace stepscope
