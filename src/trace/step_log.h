#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace stepscope {

// The recorder's small record of every step of one process, and its file. The file is a line with
// the version and then frames, each with its length and a checksum. A frame adds its rows to those
// before it, so a write that is cut off loses only itself.

inline constexpr std::string_view kStepLogEnding = ".history";

enum class StepPart : std::uint8_t { kLoading, kForward, kBackward, kOptimizer, kCollectives, kGc };
inline constexpr std::size_t kStepParts = 6;
using PartTimes = std::array<Nanos, kStepParts>;

// One step, or several in a row. Its members and their order are the format.
struct LoggedSteps {
  [[nodiscard]] std::int64_t last() const { return first + count - 1; }
  [[nodiscard]] Nanos mean() const { return total / count; }
  void Extend(const LoggedSteps& next);

  std::int64_t first = 0;
  std::int64_t count = 1;
  Nanos start = 0;  // Since 1970.
  Nanos total = 0;
  Nanos shortest = 0;  // These three leave out steps whose ends were overwritten unseen.
  Nanos longest = 0;   // 0 if all were.
  std::int64_t longest_step = 0;
  std::int64_t steps_with_parts = 0;
  PartTimes parts{};              // Their sums.
  std::int64_t least_memory = 0;  // Resident, without files and shared memory. 0 if unknown.
  std::int64_t most_memory = 0;
};

// A sub-folder with a trace of the process.
struct SavedSteps {
  std::string folder;
  std::int64_t first = 0;
  std::int64_t last = 0;
  Nanos from = 0;  // Whatever is older had been overwritten.
};

struct StepLogHead {
  std::string host;
  std::int64_t pid = 0;
  std::optional<std::int64_t> rank;
  bool is_inferred = false;  // Its steps are a model's passes.
  std::array<bool, kStepParts> has_part{};
};

struct StepLog {
  [[nodiscard]] std::int64_t steps() const {
    return rows.empty() ? 0 : rows.back().last() - rows.front().first + 1;
  }

  StepLogHead head;
  std::vector<LoggedSteps> rows;
  std::vector<SavedSteps> saved;
};

[[nodiscard]] std::string StepLogSignature();
[[nodiscard]] std::string StepLogFrame(const StepLogHead& head, std::span<const LoggedSteps> rows,
                                       std::span<const SavedSteps> saved);

struct ParsedStepLog {
  StepLog log;
  std::string fault;  // Why rows are missing, to follow the file's name. Empty for a cut-off end.
};
[[nodiscard]] ParsedStepLog ParseStepLog(std::string_view bytes);

}  // namespace stepscope
