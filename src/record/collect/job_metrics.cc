#include "record/collect/job_metrics.h"

#include <fmt/format.h>

#include <filesystem>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "control/api/tracer.h"
#include "telemetry/sample.h"
#include "telemetry/sinks/scrapes.h"

namespace stepscope {

JobMetrics::JobMetrics(JobMetricsOptions options, std::string folder, Collector& collector,
                       const Say& say)
    : options_(std::move(options)), folder_(std::move(folder)), collector_(&collector) {
  options_.telemetry.is_scraped = !options_.prometheus.empty();
  options_.telemetry.source = [this] { return Read(); };
  telemetry_.emplace(options_.telemetry, say);
  if (options_.telemetry.is_scraped)
    ServeScrapes(prometheus_, Address::Parse(options_.prometheus, {.port = 8080}), *telemetry_,
                 say);
  if (options_.diagnose)
    diagnosing_ = std::jthread([this](const std::stop_token& stop) { Diagnose(stop); });
}

std::vector<Reading> JobMetrics::Read() {
  std::vector<Reading> readings;
  for (const Collector::Pulse& pulse : collector_->Pulses()) {
    Reading reading{"job", {{"pid", std::to_string(pulse.process.pid)}}};
    if (pulse.process.rank) reading.labels["rank"] = std::to_string(*pulse.process.rank);
    if (!pulse.process.job.empty()) reading.labels["job_id"] = pulse.process.job;
    reading.Add(metric::kJobSteps, static_cast<double>(pulse.steps));
    if (pulse.usual_step) reading.Add(metric::kJobStepTime, Share(*pulse.usual_step, kSecond));
    reading.Add(metric::kJobStepAge, Share(pulse.time_in_step, kSecond));
    reading.Add(metric::kJobSlowSteps, static_cast<double>(pulse.slow_steps));
    reading.Add(metric::kJobStalled, pulse.is_stalled ? 1 : 0);
    if (pulse.memory) reading.Add(metric::kJobMemory, static_cast<double>(*pulse.memory));
    readings.push_back(std::move(reading));
  }
  const std::lock_guard lock(mutex_);
  if (finding_) {
    Reading reading{"finding", {{"kind", finding_->kind}}};
    if (finding_->rank) reading.labels["rank"] = std::to_string(*finding_->rank);
    reading.Add(metric::kJobFinding, 1);
    reading.Add(metric::kJobFindingShare, finding_->share);
    readings.push_back(std::move(reading));
  }
  return readings;
}

// Each process's copy, or its last window. A name ends in the time of its writing.
std::vector<std::string> JobMetrics::LatestTraces() const {
  std::map<std::string, std::string> by_stem;
  for (const Collector::Pulse& pulse : collector_->Pulses()) {
    const std::string name =
        std::filesystem::path(NewTracePath("", pulse.process.rank, HostName(), pulse.process.pid));
    by_stem[name.substr(0, name.find('.'))];
  }
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    const std::string name = entry.path().filename();
    const auto own = by_stem.find(name.substr(0, name.find('.')));
    if (own != by_stem.end() && Contains(name, ".pt.trace."))
      own->second = std::max(own->second, entry.path().string());
  }
  std::vector<std::string> paths;
  for (const auto& [stem, path] : by_stem) {
    if (!path.empty()) paths.push_back(path);
  }
  return paths;
}

void JobMetrics::Diagnose(const std::stop_token& stop) {
  constexpr Nanos kOneCoreIn = 100;
  LowerThreadPriority();
  std::condition_variable_any never;
  std::vector<std::string> judged;
  while (!stop.stop_requested()) {
    const Nanos start = ThreadProcessorTime();
    try {
      if (std::vector<std::string> paths = LatestTraces(); !paths.empty() && paths != judged) {
        std::optional<TopFinding> finding = options_.diagnose(paths);
        judged = std::move(paths);
        const std::lock_guard lock(mutex_);
        finding_ = std::move(finding);
      }
    } catch (const std::exception&) {
      judged.clear();  // A copy was replaced while we read it.
    }
    const Nanos pause = std::max(kSecond, (ThreadProcessorTime() - start) * kOneCoreIn);
    std::unique_lock lock(mutex_);
    never.wait_for(lock, stop, std::chrono::nanoseconds(pause), [] { return false; });
  }
}

}  // namespace stepscope
