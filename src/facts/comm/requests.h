#pragma once

#include <optional>
#include <span>
#include <vector>

#include "facts/comm/collective.h"

namespace stepscope {

// A collective as the host asked for it, whether or not it ever ran.
struct CollectiveRequest {
  CollectiveShape shape;
  std::optional<std::int64_t> sequence;  // Its number within its group, the same on all ranks.
};

// One for each of a backend's ranges.
[[nodiscard]] std::vector<CollectiveRequest> DescribeRequests(const Trace& trace,
                                                              std::span<const EventId> ranges);

}  // namespace stepscope
