#pragma once

#include <condition_variable>
#include <thread>

#include "process/system.h"
#include "record/collect/sampled_process.h"

namespace stepscope {

// Keeps the sampler within its share of a core, by lengthening its pauses.
class SamplingPace {
 public:
  explicit SamplingPace(Nanos interval) : interval_(interval) {}

  // The mean pause after a round over `processes` that took `cost` of processor time.
  [[nodiscard]] Nanos After(Nanos cost, std::size_t processes);

 private:
  Nanos interval_;
  Nanos debt_ = 0;
  Nanos reserve_spent_ = 0;
};

// One thread that samples all the job's processes on this host.
class SamplingThread {
 public:
  // An interval of 0 turns it off.
  SamplingThread(SampledProcess::Settings settings, Say say);
  SamplingThread(const SamplingThread&) = delete;
  SamplingThread& operator=(const SamplingThread&) = delete;
  ~SamplingThread();

  // It is sampled until it ends or is dropped. Null if sampling is off.
  [[nodiscard]] std::shared_ptr<SampledProcess> Add(pid_t pid,
                                                    std::shared_ptr<const SegmentHeader> segment);

 private:
  using Processes = std::vector<std::shared_ptr<SampledProcess>>;

  void Work();
  void Round(const Processes& processes);

  SampledProcess::Settings settings_;
  Say say_;
  bool has_complained_ = false;
  Nanos times_due_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::weak_ptr<SampledProcess>> processes_;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace stepscope
