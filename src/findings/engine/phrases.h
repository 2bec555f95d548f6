#pragma once

#include <span>
#include <string>
#include <string_view>

#include "findings/engine/finding.h"
#include "symptoms/last_position.h"

namespace stepscope {

// Words that several kinds share.

// "per step", "per decode step" where there are several phases, or "in all" for a trace without
// steps.
[[nodiscard]] std::string PerStep(const Finding& finding);

// "1.20 ms per step (12.0%)".
[[nodiscard]] std::string Cost(const Finding& finding);

// "5%", for the manual.
[[nodiscard]] std::string Percent(double share);

// Of what LostTime::AddPlaces added, as in "aten::item (80%) and aten::to (15%)".
[[nodiscard]] std::string NamePlaces(const Evidence& evidence, const Measure& measure);
// The operator or kernel of the largest.
[[nodiscard]] std::string WorstPlace(const Evidence& evidence, const Measure& measure);

// The first few names among operators, or among those that launched device work, as in
// "aten::mul + aten::add".
[[nodiscard]] std::string ListOperators(const Trace& trace, std::span<const EventId> events);

// Needs the digest's LastPosition and LastStacks.
void AddDoing(Evidence& evidence, const RunFile& file);
[[nodiscard]] bool HasLastStack(const Evidence& evidence);
// As in `in "load" > aten::randn for 3.00 s`.
[[nodiscard]] std::string DescribeDoing(const Evidence& evidence);

// A sentence after a space, or nothing if they are enough or the frames are exact.
[[nodiscard]] std::string IfFewSamples(std::int64_t samples);

}  // namespace stepscope
