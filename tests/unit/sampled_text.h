#pragma once

#include <algorithm>
#include <functional>

#include "support.h"

namespace stepscope {

inline constexpr const char* kLoop = "train.py(1): train";

// Samples `stack_at`, outermost first, as the recorder does. A hung thread's last stack is open.
inline void AddSamples(TraceText& text, double end, const std::function<Strings(double)>& stack_at,
                       int thread = 1, bool is_open = false) {
  constexpr double kTick = 10'000;
  struct Frame {
    std::string name;
    double start = 0;
    int samples = 0;
  };
  std::vector<Frame> open;
  const auto close = [&](std::size_t kept, double at, std::string_view more) {
    for (std::size_t depth = kept; depth < open.size(); ++depth)
      text.Span("python_function", open[depth].name, open[depth].start, at - open[depth].start,
                fmt::format(R"("sampled": true, "samples": {}{})", open[depth].samples, more),
                thread);
    open.resize(kept);
  };
  double edge = 1;
  while (edge + kTick <= end + 1) {
    const Strings stack = stack_at(edge + kTick / 2);
    std::size_t same = 0;
    while (same < std::min(open.size(), stack.size()) && open[same].name == stack[same]) ++same;
    close(same, edge, "");
    for (; same < stack.size(); ++same) open.push_back({stack[same], edge});
    for (Frame& frame : open) ++frame.samples;
    edge += kTick;
  }
  close(0, edge, is_open ? R"(, "finished": false, "line": 42)" : "");
}

inline void NameThread(TraceText& text, int thread, std::string_view name) {
  text.Raw(fmt::format(
      R"({{"ph": "M", "name": "thread_name", "pid": 9, "tid": {}, "args": {{"name": "{}"}}}})",
      thread, name));
}

}  // namespace stepscope
