#pragma once

#include <optional>
#include <span>

#include "analysis/findings/symptom.h"

namespace stepscope {

// A kind of finding that a single trace can show. Each is defined in the file of its name.
struct SymptomKind {
  std::string_view name;
  double least_share;  // Of the mean step.
  bool is_episodic;    // It may strike only some steps, and then explains why they are slow.
  std::optional<Symptom> (*observe)(const Facts&);
};

[[nodiscard]] std::span<const SymptomKind> SymptomKinds();
[[nodiscard]] std::vector<Symptom> ObserveSymptoms(const Facts& facts);

std::optional<Symptom> ObserveDataLoading(const Facts& facts);
std::optional<Symptom> ObserveRecompilation(const Facts& facts);
std::optional<Symptom> ObserveLaunchBound(const Facts& facts);
std::optional<Symptom> ObserveBlockingSync(const Facts& facts);
std::optional<Symptom> ObservePageableCopy(const Facts& facts);
std::optional<Symptom> ObserveMatrixCoresUnused(const Facts& facts);
std::optional<Symptom> ObserveLowOccupancy(const Facts& facts);
std::optional<Symptom> ObserveMemoryPressure(const Facts& facts);
std::optional<Symptom> ObserveMemoryGrowth(const Facts& facts);

}  // namespace stepscope
