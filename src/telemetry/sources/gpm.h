#pragma once

#include "telemetry/sample.h"
#include "telemetry/sources/nvml.h"

namespace stepscope {

// One GPU's performance counters, which NVML offers from Hopper on.
class GpmCounters {
 public:
  GpmCounters(const nvml::Library& library, nvml::Device device);
  GpmCounters(const GpmCounters&) = delete;
  GpmCounters& operator=(const GpmCounters&) = delete;
  ~GpmCounters();

  // Adds the averages since the last call; the first call has none.
  void AddTo(Reading& reading);

 private:
  void Advance();

  const nvml::Library& library_;
  nvml::Device device_;
  nvml::GpmSample earlier_ = nullptr;
  nvml::GpmSample later_ = nullptr;
  std::optional<Nanos> sampled_at_;  // Null unless `earlier_` holds a sample.
  Reading averages_;
};

}  // namespace stepscope
