#pragma once

#include <string_view>
#include <vector>

#include "facts/facts.h"

namespace stepscope {

// How much longer the steps' own thread takes over its work because it has to wait for a core.
struct CoreSharing {
  static constexpr std::string_view kName = "core_sharing";
  static CoreSharing From(const Facts& facts);

  double stretch = 1;      // Also if the trace does not tell.
  double usual_share = 0;  // Of the steady steps' time.
  // By step: all that the readings around it show beyond the usual share of the time beside it.
  // Empty if the trace does not tell.
  std::vector<Nanos> queued;
  std::vector<double> stretches;  // Likewise by step, between the readings around it.
};

}  // namespace stepscope
