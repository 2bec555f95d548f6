#pragma once

#include <string>

#include "run/run.h"

namespace stepscope {

// What can be said of flight-recorder dumps besides their findings.
struct DumpOverview {
  DumpOverview(const Run& run, const Query& query);

  std::string standing;  // Where the ranks stand, if there is no finding.
  std::string missing;   // Names the ranks without a dump. May be empty.
};

}  // namespace stepscope
