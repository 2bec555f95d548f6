#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace stepscope {

// Worst first.
enum class Severity : std::uint8_t {
  kPartial,   // Events or links were lost.
  kRepaired,  // Mended or inferred, with nothing lost.
  kNote,      // Worth knowing when reading the numbers.
};

constexpr std::string_view NameOf(Severity severity) {
  return severity == Severity::kPartial ? "partial"
         : severity == Severity::kNote  ? "note"
                                        : "repaired";
}

// The top-level key under which a file that we write lists its losses.
inline constexpr std::string_view kLossesKey = "stepscopeLosses";

// One kind of fault in one file.
struct Defect {
  std::string kind;
  Severity severity = Severity::kNote;
  std::int64_t count = 1;
  std::string message;  // What is wrong, what it does to the numbers, and what to do.

  bool operator==(const Defect&) const = default;
};

}  // namespace stepscope
