#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "symptoms/collective_log.h"

namespace stepscope {

// All the entries of a flight-recorder dump.
[[nodiscard]] CollectiveLog LogOfDump(const Trace& trace);

// What only the collectives table needs of them. Empty for any other trace.
struct DumpedTimes {
  struct Entry {
    Nanos start = 0;
    Nanos duration = -1;  // Like the size, -1 if unknown.
    std::int64_t bytes = -1;
  };

  static constexpr std::string_view kName = "dumped_times";
  static DumpedTimes From(const Facts& facts);

  std::vector<Entry> entries;  // As in the log.
};

}  // namespace stepscope
