#pragma once

#include "read/pickle/pickle_reader.h"

namespace stepscope {

// What torch.cuda.memory._dump_snapshot writes, as a trace of memory events.
[[nodiscard]] PickledFormat MemorySnapshotFormat();

}  // namespace stepscope
