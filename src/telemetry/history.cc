#include "telemetry/history.h"

#include <cmath>
#include <set>

#include "base/text.h"

namespace stepscope {

std::uint32_t WatchedSamples::NumberOf(const Line& line) {
  auto known = std::ranges::find(lines_, line);
  if (known == lines_.end()) known = lines_.insert(known, line);
  return static_cast<std::uint32_t>(known - lines_.begin());
}

void WatchedSamples::Add(const Sample& sample, Nanos since) {
  Frame frame{{since, sample.time}};
  // Disks, interfaces and ports share a line. One unknown rate makes their sum unknown.
  std::map<std::uint32_t, double> sums;
  for (const Reading& reading : sample.readings) {
    for (const Measurement& each : reading.measurements) {
      if (each.metric->line.name.empty()) continue;
      sums[NumberOf({reading.gpu_title, each.metric, each.part})] +=
          each.metric->IsCounter() ? each.per_second.value_or(NAN) : each.value;
    }
    for (const pid_t pid : reading.pids)
      gpu_uses_.try_emplace({pid, reading.gpu_title}, frame.span).first->second.end = sample.time;
  }
  frame.points.reserve(sums.size());
  for (const auto& [line, sum] : sums) {
    if (!std::isnan(sum)) frame.points.push_back({line, static_cast<float>(sum)});
  }
  point_count_ += frame.points.size();
  frames_.push_back(std::move(frame));
  Forget(sample.time);
}

void WatchedSamples::Forget(Nanos now) {
  constexpr std::size_t kMostPoints = 500'000;
  const Nanos oldest = now - 3600 * kSecond;
  while (point_count_ > kMostPoints || frames_.front().span.end < oldest) {
    point_count_ -= frames_.front().points.size();
    frames_.pop_front();
  }
  std::erase_if(gpu_uses_, [&](const auto& use) { return use.second.end < oldest; });
}

std::vector<CounterSample> WatchedSamples::Between(Interval span, pid_t pid) const {
  std::set<std::string> gpus;
  for (const auto& [use, when] : gpu_uses_) {
    if (use.first == pid && when.Overlap(span) > 0) gpus.insert(use.second);
  }
  std::vector<std::string> names;  // Empty for the lines of other processes' GPUs.
  for (const Line& line : lines_) {
    const bool is_shown = line.gpu_title.empty() || gpus.empty() || gpus.contains(line.gpu_title);
    const std::string name =
        Join({line.gpu_title, std::string(line.metric->line.name), std::string(line.part)}, " ");
    names.emplace_back(is_shown ? Trim(name) : "");
  }
  std::vector<CounterSample> samples;
  for (const Frame& frame : frames_) {
    if (frame.span.Overlap(span) == 0) continue;
    for (const Point& point : frame.points) {
      if (names[point.line].empty()) continue;
      const Metric::Line& drawn = lines_[point.line].metric->line;
      // A timeline holds a value from its time onwards, so it goes at the start of its span.
      samples.push_back({frame.span.Within(span).start, names[point.line], std::string(drawn.unit),
                         std::round(point.value * drawn.scale * 1e3) / 1e3});
    }
  }
  return samples;
}

}  // namespace stepscope
