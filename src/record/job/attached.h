#pragma once

#include "record/job/ring.h"

namespace stepscope {

// Both are null until the process has recorded something.
Ring* AttachedRing();
RingWriter* AttachedWriterWithRoom();

}  // namespace stepscope
