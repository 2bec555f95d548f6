#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/device_time.h"
#include "analysis/step.h"
#include "table/table.h"

namespace stepscope {

struct TableSpec;

// The small summary of one trace that outlives it. Ranks meet only as digests.
struct Digest {
  TraceInfo info;
  std::vector<Step> steps;  // The chosen ones.
  std::vector<DeviceTime> devices;
  std::map<std::string_view, Table> parts;  // This trace's rows, by table.

  // Set once the whole run is known.
  std::size_t worker = 0;   // Numbers the run's ranks, and its processes without one, from 0.
  std::int64_t window = 0;  // Numbers the worker's files in time order.
};

[[nodiscard]] Digest MakeDigest(const Trace& trace, const Query& query,
                                std::span<const TableSpec* const> tables, int threads);

}  // namespace stepscope
