#pragma once

#include <functional>

#include "trace/trace.h"

namespace stepscope {

// Visits the traces of earlier captures that our recorder put into this one's metadata. One that is
// damaged is passed over, so the work of its graphs is reported as unlinked.
void ForEachCarriedTrace(const Trace& trace, const std::function<void(const Trace&)>& visit);

}  // namespace stepscope
