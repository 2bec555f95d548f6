#pragma once

#include <deque>

#include "telemetry/sample.h"
#include "telemetry/telemetry.h"

namespace stepscope {

// The lines of a timeline, for the last hour or as much of it as fits in a few megabytes.
class WatchedSamples {
 public:
  // The sample's rates and averages describe the time from `since` until it was taken.
  void Add(const Sample& sample, Nanos since);
  [[nodiscard]] std::vector<CounterSample> Between(Interval span, pid_t pid) const;

 private:
  struct Line {
    std::string gpu_title;
    const Metric* metric = nullptr;
    std::string_view part;

    bool operator==(const Line&) const = default;
  };
  struct Point {
    std::uint32_t line = 0;
    float value = 0;
  };
  struct Frame {
    Interval span;
    std::vector<Point> points;
  };

  std::uint32_t NumberOf(const Line& line);
  void Forget(Nanos now);

  std::vector<Line> lines_;
  std::deque<Frame> frames_;
  std::size_t point_count_ = 0;
  std::map<std::pair<pid_t, std::string>, Interval> gpu_uses_;
};

}  // namespace stepscope
