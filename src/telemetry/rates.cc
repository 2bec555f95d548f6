#include "telemetry/rates.h"

#include "base/text.h"

namespace stepscope {

namespace {

const Measurement* Earlier(const Reading* before, const Measurement& now) {
  if (before == nullptr || !now.metric->IsCounter()) return nullptr;
  for (const Measurement& then : before->measurements) {
    if (then.metric == now.metric && then.part == now.part) return &then;
  }
  return nullptr;
}

// If one counter fell, the others began again too, even those that have passed their old value.
bool WasReset(const Reading* before, const Reading& reading) {
  return std::ranges::any_of(reading.measurements, [&](const Measurement& now) {
    const Measurement* then = Earlier(before, now);
    return then != nullptr && now.value < then->value;
  });
}

void AddCpuUtilization(Reading& reading) {
  double all = 0;
  double working = 0;
  for (const Measurement& measurement : reading.measurements) {
    if (measurement.metric != &metric::kCpuTime || !measurement.per_second) continue;
    all += *measurement.per_second;
    if (!IsAnyOf(measurement.part, {"idle", "iowait", "steal"})) working += *measurement.per_second;
  }
  if (all > 0) reading.Add(metric::kCpuUtilization, working / all);
}

}  // namespace

void Rates::Complete(Sample& sample) {
  const double seconds = static_cast<double>(sample.steady_time - previous_.steady_time) / kSecond;
  for (Reading& reading : sample.readings) {
    const Reading* before = nullptr;
    for (const Reading& candidate : previous_.readings) {
      if (candidate.kind == reading.kind && candidate.labels == reading.labels) before = &candidate;
    }
    if (seconds <= 0 || WasReset(before, reading)) before = nullptr;
    for (Measurement& now : reading.measurements) {
      const Measurement* then = Earlier(before, now);
      now.counted_since = then != nullptr ? then->counted_since : sample.time;
      if (then != nullptr) now.per_second = (now.value - then->value) / seconds;
    }
    AddCpuUtilization(reading);
  }
  previous_ = sample;
}

}  // namespace stepscope
