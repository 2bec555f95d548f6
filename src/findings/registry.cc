#include "findings/registry.h"

#include <vector>

namespace stepscope {

// Each is defined in the file of its name.
#define STEPSCOPE_KINDS(KIND)  \
  KIND(CollectiveMismatchKind) \
  KIND(CrashKind)              \
  KIND(HangKind)               \
  KIND(StragglerKind)          \
  KIND(RotatingStragglerKind)  \
  KIND(ImbalanceKind)          \
  KIND(PipelineImbalanceKind)  \
  KIND(PipelineBubbleKind)     \
  KIND(UnexplainedWaitKind)    \
  KIND(SlowStepKind)           \
  KIND(PeriodicWorkKind)       \
  KIND(DriftKind)              \
  KIND(StartupKind)            \
  KIND(ExposedCommKind)        \
  KIND(DataLoadingKind)        \
  KIND(RecompilationKind)      \
  KIND(BlockingSyncKind)       \
  KIND(PageableCopyKind)       \
  KIND(LaunchBoundKind)        \
  KIND(GraphBreaksKind)        \
  KIND(UnfusedAttentionKind)   \
  KIND(UnfusedOptimizerKind)   \
  KIND(MatrixCoresUnusedKind)  \
  KIND(LowOccupancyKind)       \
  KIND(UnfusedKernelsKind)     \
  KIND(LowEfficiencyKind)      \
  KIND(MemoryPressureKind)     \
  KIND(MemoryGrowthKind)

#define STEPSCOPE_DECLARE(Make) FindingKind Make();
STEPSCOPE_KINDS(STEPSCOPE_DECLARE)

std::span<const FindingKind> FindingKinds() {
#define STEPSCOPE_MAKE(Make) Make(),
  static const std::vector<FindingKind> kKinds = {STEPSCOPE_KINDS(STEPSCOPE_MAKE)};
  return kKinds;
}

}  // namespace stepscope
