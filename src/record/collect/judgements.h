#pragma once

#include <list>

#include "record/collect/recorded_process.h"

namespace stepscope {

// What only the job's other processes tell about one of them.

using RecordedProcesses = std::list<RecordedProcess>;

// Such as a pool's worker or a launcher, which would pass for a rank.
[[nodiscard]] bool IsHelperAmong(const RecordedProcess& process, const RecordedProcesses& all);
// Whether one that has ended may yet turn out to have been a helper, and there is room to wait.
[[nodiscard]] bool MayProveHelper(const RecordedProcess& process, const RecordedProcesses& all);

// One that has been silent for too long, while no other does work that it may be waiting for.
[[nodiscard]] const RecordedProcess* FindHung(const RecordedProcesses& all);

// Whether the step was long because this process, or one that it waited for, evaluated.
[[nodiscard]] bool IsEvaluation(const RecordedProcess& process, Word step,
                                const RecordedProcesses& all);

}  // namespace stepscope
