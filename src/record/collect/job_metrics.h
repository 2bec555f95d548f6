#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "control/net/listener.h"
#include "record/collect/collector.h"
#include "telemetry/telemetry.h"

namespace stepscope {

struct TopFinding {
  std::string kind;
  std::optional<std::int64_t> rank;
  std::optional<double> share;
};

struct JobMetricsOptions {
  [[nodiscard]] bool is_wanted() const {
    return !prometheus.empty() || !telemetry.otlp.empty() || !telemetry.jsonl.empty();
  }

  TelemetryOptions telemetry;
  std::string prometheus;  // [ADDRESS:]PORT, or empty.
  // Judges traces, on the caller's thread alone. May throw.
  std::function<std::optional<TopFinding>(const std::vector<std::string>&)> diagnose;
};

// Feeds the telemetry's sinks with how a recorded job is doing.
class JobMetrics {
 public:
  // Throws Error if a sink cannot be used.
  JobMetrics(JobMetricsOptions options, std::string folder, Collector& collector, const Say& say);

 private:
  [[nodiscard]] std::vector<Reading> Read();
  [[nodiscard]] std::vector<std::string> LatestTraces() const;
  void Diagnose(const std::stop_token& stop);

  JobMetricsOptions options_;
  std::string folder_;
  Collector* collector_;
  std::mutex mutex_;
  std::optional<TopFinding> finding_;
  std::optional<Telemetry> telemetry_;
  std::optional<Listener> prometheus_;
  std::jthread diagnosing_;
};

}  // namespace stepscope
