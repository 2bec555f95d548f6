#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "base/time.h"
#include "process/system.h"

namespace stepscope {

struct Reading;

struct TelemetryOptions {
  Nanos interval = 10 * kSecond;
  std::string jsonl;        // A file to append to, "-" for standard output, or empty.
  std::string otlp;         // A collector's URL, or empty.
  bool is_scraped = false;  // Whether anyone will ask for PrometheusText.
  std::string root = "/";   // Where proc and sys are.
  std::function<std::vector<Reading>()> source;  // Instead of the machine.
};

// One value of one line in a timeline.
struct CounterSample {
  Nanos time = 0;    // Since 1970.
  std::string name;  // Such as "GPU 0 power".
  std::string unit;  // Such as "W".
  double value = 0;
};

// Samples the machine on a thread of its own and feeds the sinks. All methods are thread-safe.
class Telemetry {
 public:
  // Throws Error if a sink cannot be used. A missing source is said once.
  Telemetry(const TelemetryOptions& options, Say say);
  ~Telemetry();

  [[nodiscard]] std::string PrometheusText() const;

  // Samples ten times a second, and remembers the samples, until `duration` from now. Call it again
  // to go on.
  void Watch(Nanos duration);
  // The watched samples in a span of wall-clock time, of the machine and of the GPUs that `pid`
  // used, or all GPUs if that is unknown.
  [[nodiscard]] std::vector<CounterSample> Between(Interval span, pid_t pid) const;

  // Leaves the GPUs' performance counters to other tools for that long. 0 takes them back. False if
  // no such counters are in use.
  bool PauseGpuCounters(Nanos duration);

 private:
  class Sampler;
  std::unique_ptr<Sampler> sampler_;
};

}  // namespace stepscope
