#pragma once

#include "serve/replies.h"
#include "workspace/workspace.h"

namespace stepscope {

// api/whatif. A trace's graph is kept for as long as the workspace keeps the trace, so a change
// only weighs it again. One of the network or the balance needs not even that.
class WhatIfRoute {
 public:
  WhatIfRoute();

  [[nodiscard]] Reply Answer(Workspace& workspace, const Workspace::Snapshot& snapshot,
                             const Parameters& parameters);

 private:
  RecentCache<Run> scenarios_;
  RecentCache<Table> answers_;
};

}  // namespace stepscope
