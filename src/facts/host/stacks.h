#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "facts/host/sampled_frames.h"
#include "read/dialect/names.h"
#include "trace/trace.h"

namespace stepscope {

// Numbers the distinct Python call stacks of a trace. Stack 0 is the empty one.
class Stacks {
 public:
  explicit Stacks(const Trace& trace);

  // The stack that ends with a Python call. Empty for one that a loader's worker only inherited.
  [[nodiscard]] std::uint32_t OfFrame(EventId frame) const {
    return frame == kNoEvent ? 0 : of_frame_[frame];
  }
  // The stack under which a host event starts. Of a sampled one, the part that is certain.
  [[nodiscard]] std::uint32_t Around(EventId event) const {
    return OfFrame(samples_.Around(event));
  }
  // Of its innermost frame.
  [[nodiscard]] std::string Name(std::uint32_t stack) const {
    return WithoutAddress(trace_.strings[nodes_[stack].name]);
  }
  // Outermost first, joined by semicolons. Very deep stacks keep their innermost frames.
  [[nodiscard]] std::string Text(std::uint32_t stack) const;

  struct Node {
    std::uint32_t parent = 0;
    StringId name = 0;
    std::uint32_t depth = 0;
  };
  // By stack; parents come first.
  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }

 private:
  const Trace& trace_;
  FrameSamples samples_;
  std::vector<Node> nodes_{1};
  BigVector<std::uint32_t> of_frame_;
};

}  // namespace stepscope
