#include "analysis/findings/kinds.h"

namespace stepscope {

std::span<const SymptomKind> SymptomKinds() {
  static constexpr std::array<SymptomKind, 9> kKinds = {{
      {"data_loading", 0.05, true, ObserveDataLoading},
      {"recompilation", 0.02, true, ObserveRecompilation},
      {"launch_bound", 0.10, false, ObserveLaunchBound},
      {"blocking_sync", 0.05, false, ObserveBlockingSync},
      {"pageable_copy", 0.05, false, ObservePageableCopy},
      {"matrix_cores_unused", 0.10, false, ObserveMatrixCoresUnused},
      {"low_occupancy", 0.10, false, ObserveLowOccupancy},
      {"memory_pressure", 0, true, ObserveMemoryPressure},
      {"memory_growth", 0, false, ObserveMemoryGrowth},
  }};
  return kKinds;
}

std::vector<Symptom> ObserveSymptoms(const Facts& facts) {
  std::vector<Symptom> symptoms;
  for (const SymptomKind& kind : SymptomKinds()) {
    if (std::optional<Symptom> symptom = kind.observe(facts))
      symptoms.emplace_back(std::move(*symptom)).kind = kind.name;
  }
  return symptoms;
}

}  // namespace stepscope
