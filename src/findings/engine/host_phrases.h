#pragma once

#include <cstdint>
#include <string>

#include "findings/engine/inquiry.h"
#include "symptoms/host/host_loss.h"

namespace stepscope {

inline constexpr Measure kSamplesBehind{"samples", Unit::kCount, Combine::kSum};

// " This rests on only 12 samples, ...". Empty if there are enough, or if it rests on none.
[[nodiscard]] std::string FewSamplesNote(const Evidence& evidence);

// The subjects that have much of a measure, as in "tokenize (70%) and pad (25%)".
[[nodiscard]] std::string NameSubjects(const Evidence& evidence, const Measure& measure);

[[nodiscard]] const FindingKind& KindNamed(std::string_view name);

}  // namespace stepscope
