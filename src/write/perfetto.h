#pragma once

#include <string>
#include <vector>

#include "base/output.h"
#include "trace/trace.h"

namespace stepscope {

// Writes traces one after another into one stream of Perfetto's protobuf.
class PerfettoWriter {
 public:
  explicit PerfettoWriter(Output output) : output_(std::move(output)) {}

  // Adds the events that `kept` marks, in a group of tracks called `title`. No time may be negative
  // once `shift` is added.
  void Add(const Trace& trace, const std::vector<bool>& kept, const std::string& title,
           Nanos shift);

 private:
  Output output_;
  std::uint32_t traces_ = 0;
};

}  // namespace stepscope
