#include <fmt/format.h>

#include <cstdint>
#include <optional>
#include <string>

#include "base/units.h"
#include "findings/engine/inquiry.h"
#include "findings/engine/job_ending.h"
#include "findings/engine/phrases.h"

namespace stepscope::findings::crash {
namespace {

constexpr Measure kRaisedError{"ended_with_error", Unit::kFlag};

std::optional<Finding> Judge(const Inquiry& inquiry) {
  const auto& ending = inquiry.Shared<JobEnding>();
  const RunFile* first = ending.first_crash;
  if (first == nullptr) return std::nullopt;
  const auto& at = first->digest->Get<LastPosition>();
  Finding finding{{first, &first->digest->steps.back()}, at.step, ending.failures};
  finding.evidence.Add(kRaisedError, at.fate == LastPosition::Fate::kFailed);
  AddDoing(finding.evidence, *first);
  return finding;
}

Wording Word(const Finding& finding) {
  const bool has_failed = finding.evidence.Integer(kRaisedError) != 0;
  std::string message = fmt::format("In step {}, {} {}. It was {}.", finding.step.step->number,
                                    finding.step.file->info().Label(),
                                    has_failed ? "ended with an error" : "crashed or was killed",
                                    DescribeDoing(finding.evidence));
  if (finding.ranks > 1)
    message += fmt::format(" {} ended after it.",
                           Counted(static_cast<std::int64_t>(finding.ranks) - 1, "other"));
  return {message, has_failed ? "Its error is in the job's output."
                              : "Look for the signal in the job's output, and for the "
                                "out-of-memory killer in `dmesg`."};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "crash",
      .title = "A process ended abruptly",
      .saving = "Null",
      .threshold =
          "A process under [`record`](recording.md) died, raised an error or exited with a code "
          "other than 0. The first to do so is named, unless a long wait for other ranks ended it.",
      .judge = Judge,
      .needs = JobEnding::Parts(),
      .stops_job = true,
      .word = Word,
  };
}

}  // namespace stepscope::findings::crash
