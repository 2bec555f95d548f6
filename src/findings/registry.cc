#include "findings/registry.h"

#include <vector>

namespace stepscope {

// Each is defined in the file and namespace of its name.
#define STEPSCOPE_KINDS(KIND) \
  KIND(collective_mismatch)   \
  KIND(out_of_memory)         \
  KIND(crash)                 \
  KIND(hang)                  \
  KIND(straggler)             \
  KIND(rotating_straggler)    \
  KIND(imbalance)             \
  KIND(pipeline_imbalance)    \
  KIND(pipeline_bubble)       \
  KIND(unexplained_wait)      \
  KIND(slow_step)             \
  KIND(periodic_work)         \
  KIND(drift)                 \
  KIND(startup)               \
  KIND(exposed_comm)          \
  KIND(data_loading)          \
  KIND(recompilation)         \
  KIND(anomaly_detection)     \
  KIND(python_overhead)       \
  KIND(unbatched_loop)        \
  KIND(garbage_collection)    \
  KIND(gil_contention)        \
  KIND(cpu_contention)        \
  KIND(blocking_sync)         \
  KIND(pageable_copy)         \
  KIND(launch_bound)          \
  KIND(graph_breaks)          \
  KIND(unfused_attention)     \
  KIND(unfused_optimizer)     \
  KIND(matrix_cores_unused)   \
  KIND(low_occupancy)         \
  KIND(unfused_kernels)       \
  KIND(low_efficiency)        \
  KIND(memory_pressure)       \
  KIND(fragmentation)         \
  KIND(memory_growth)

#define STEPSCOPE_DECLARE(name) \
  namespace findings::name {    \
  FindingKind Definition();     \
  }
STEPSCOPE_KINDS(STEPSCOPE_DECLARE)

std::span<const FindingKind> FindingKinds() {
#define STEPSCOPE_MAKE(name) findings::name::Definition(),
  static const std::vector<FindingKind> kKinds = {STEPSCOPE_KINDS(STEPSCOPE_MAKE)};
  return kKinds;
}

}  // namespace stepscope
