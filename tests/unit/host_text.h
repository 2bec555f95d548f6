#pragma once

#include "support.h"

namespace stepscope {

inline constexpr int kHostSteps = 20;
inline constexpr double kHostStart = 1'000'000;
inline constexpr double kHostStep = 100'000;
inline constexpr double kHostEnd = kHostStart + kHostSteps * kHostStep;
inline constexpr std::string_view kSampledFrame = R"("sampled": true)";

// Steps of 100 ms, in which an operator follows `pause`. Times are microseconds.
template <typename Fill>
TraceText StepsAfterPause(double pause, Fill fill) {
  TraceText text;
  for (int step = 0; step < kHostSteps; ++step) {
    const double at = kHostStart + kHostStep * step;
    fill(text.Step(step, at, kHostStep).Op("aten::mm", at + pause, kHostStep - pause), at, step);
  }
  return text;
}

inline TraceText& InSampledMain(TraceText& text) {
  return text.Metadata(R"("sampling": {"interval_ns": 10000000})")
      .Span("python_function", "job.py(1): main", kHostStart, kHostEnd - kHostStart, kSampledFrame);
}

inline TraceText& HostReading(TraceText& text, std::string_view name, double at,
                              std::string_view args, int thread = 1) {
  return text.Raw(fmt::format(
      R"({{"ph": "i", "cat": "recorder", "name": "Recorder: {}", "pid": 9, "tid": {}, "ts": {}, )"
      R"("args": {{{}}}}})",
      name, thread, at, args));
}

// Its frame's edges are off by 3 ms, as those of samples are.
inline TraceText Tokenizing() {
  TraceText text = StepsAfterPause(40'000, [](TraceText& own, double at, int) {
    own.Span("python_function", "job.py(9): tokenize", at + 3000, 40'000, kSampledFrame);
  });
  return InSampledMain(text);
}

inline Strings HostSavings(const TraceText& text) {
  return Report("findings", {text}, "kind lost_ns");
}
inline std::string FirstHostWords(const TraceText& text) {
  return Report("findings", {text}, "message advice").at(0);
}

}  // namespace stepscope
