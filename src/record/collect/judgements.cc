#include "record/collect/judgements.h"

#include <algorithm>

namespace stepscope {

bool IsHelperAmong(const RecordedProcess& process, const RecordedProcesses& all) {
  if (process.is_surely_a_rank()) return false;
  const bool is_idle_script = process.steps() == 0 && !process.has_crashed();
  return std::ranges::any_of(all, [&](const RecordedProcess& other) {
    if (&other == &process || !(other.is_surely_a_rank() || other.steps() > 0)) return false;
    if (process.IsBelow(other)) return true;
    // A parent that trains or serves later has not launched its workers as ranks.
    if (other.IsBelow(process))
      return other.header().world_size > 0 || (is_idle_script && !process.is_alive());
    // Such as one that prepared the data.
    return is_idle_script && !process.is_alive() && !process.Describe().rank &&
           other.is_surely_a_rank();
  });
}

bool MayProveHelper(const RecordedProcess& process, const RecordedProcesses& all) {
  constexpr std::size_t kMostBuffers = 2, kMostProcesses = 512;
  if (process.is_surely_a_rank() || all.size() > kMostProcesses) return false;
  double buffers = 0;
  for (const RecordedProcess& other : all) buffers += other.is_alive() ? 0 : other.BufferUsed();
  return buffers <= kMostBuffers;
}

const RecordedProcess* FindHung(const RecordedProcesses& all) {
  const auto hung = std::ranges::find_if(all, [&](const RecordedProcess& process) {
    return process.IsSilentTooLong() && !IsHelperAmong(process, all);
  });
  if (hung == all.end()) return nullptr;
  // One that goes on taking steps is not being waited for.
  const bool is_excused = std::ranges::any_of(all, [&](const RecordedProcess& other) {
    return other.WorksWithoutSteps() || (other.IsAtWork() && other.IsBelow(*hung) &&
                                         other.steps() > 0 && !other.is_surely_a_rank());
  });
  return is_excused ? nullptr : &*hung;
}

bool IsEvaluation(const RecordedProcess& process, Word step, const RecordedProcesses& all) {
  const auto evaluated = [&](const RecordedProcess& worker) {
    return process.IsExplainedBy(worker, step);
  };
  return evaluated(process) || std::ranges::any_of(all, [&](const RecordedProcess& other) {
           return &other != &process && other.header().world_size > 1 && evaluated(other);
         });
}

}  // namespace stepscope
