#include "telemetry/sources/gpm.h"

#include <memory>

#include "process/system.h"

namespace stepscope {

namespace {

struct Wanted {
  unsigned id;
  const Metric* metric;
  std::string_view part;
};

constexpr std::array<Wanted, 11> kWanted = {{{2, &metric::kGpuSmActive},
                                             {3, &metric::kGpuSmOccupancy},
                                             {5, &metric::kGpuPipeActive, "tensor"},
                                             {10, &metric::kGpuMemoryBandwidth},
                                             {11, &metric::kGpuPipeActive, "fp64"},
                                             {12, &metric::kGpuPipeActive, "fp32"},
                                             {13, &metric::kGpuPipeActive, "fp16"},
                                             {20, &metric::kGpuPcie, "sent"},
                                             {21, &metric::kGpuPcie, "received"},
                                             {60, &metric::kGpuNvlink, "received"},
                                             {61, &metric::kGpuNvlink, "sent"}}};

}  // namespace

GpmCounters::GpmCounters(const nvml::Library& library, nvml::Device device)
    : library_(library), device_(device) {
  if (library_.gpm_allocate(&earlier_) != nvml::kSuccess) earlier_ = nullptr;
  if (library_.gpm_allocate(&later_) != nvml::kSuccess) later_ = nullptr;
}

GpmCounters::~GpmCounters() {
  if (earlier_ != nullptr) library_.gpm_free(earlier_);
  if (later_ != nullptr) library_.gpm_free(later_);
}

void GpmCounters::AddTo(Reading& reading) {
  constexpr Nanos kRefresh = 100 * kMillisecond;  // NVML wants samples further apart than this.
  if (earlier_ == nullptr || later_ == nullptr) return;
  if (!sampled_at_ || SteadyClock() - *sampled_at_ > kRefresh) Advance();
  for (const Measurement& average : averages_.measurements) reading.measurements.push_back(average);
}

void GpmCounters::Advance() {
  averages_ = {};
  const bool has_earlier = sampled_at_.has_value();
  sampled_at_.reset();
  if (library_.gpm_sample(device_, later_) != nvml::kSuccess) return;
  sampled_at_ = SteadyClock();

  const auto query = std::make_unique<nvml::GpmQuery>();
  query->earlier = earlier_;
  query->later = later_;
  std::swap(earlier_, later_);
  for (const Wanted& wanted : kWanted) query->metrics[query->count++].id = wanted.id;
  if (!has_earlier || library_.gpm_compare(query.get()) != nvml::kSuccess) return;
  for (std::size_t index = 0; index < kWanted.size(); ++index) {
    const nvml::GpmMetric& answer = query->metrics[index];
    if (answer.status != nvml::kSuccess) continue;
    const Metric& metric = *kWanted[index].metric;
    // NVML gives percentages and MiB/s.
    averages_.Add(metric, metric.unit == "1" ? answer.value / 100 : answer.value * (1 << 20),
                  kWanted[index].part);
  }
}

}  // namespace stepscope
