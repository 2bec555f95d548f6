#pragma once

#include "record/job/ring.h"

namespace stepscope {

// Makes this process's segment and hands it to the collector. Null if there is none to take it.
// The memory has no name, so it goes when both sides have gone.
Ring* Attach();

}  // namespace stepscope
