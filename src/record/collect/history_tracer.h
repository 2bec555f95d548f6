#pragma once

#include <map>
#include <mutex>

#include "control/api/tracer.h"
#include "record/collect/collector.h"

namespace stepscope {

// Answers `capture` with what the recorder has kept.
class HistoryTracer final : public Tracer {
 public:
  explicit HistoryTracer(Collector& collector) : collector_(collector) {}

  HostReport List() override {
    return {.is_recorder = true, .processes = collector_.LiveProcesses()};
  }
  HostReport Reserve(const std::string& id, const Reservation& reservation) override;
  void Start(const std::string& id, Nanos delay) override;
  HostReport Watch(const std::string& id) override;
  std::function<void(const Output&)> Fetch(const std::string& id, pid_t pid) override;
  void Release(const std::string& id) override;
  // Once the job has ended, gives the captures under way a few seconds to learn so and to finish.
  void AwaitCallers();

 private:
  struct Capture {
    HostReport report;
    Word steps = 0;
    Nanos last_contact = 0;
    std::map<pid_t, std::shared_ptr<const Excerpt>> excerpts;
  };

  Capture& Find(const std::string& id);

  Collector& collector_;
  std::mutex mutex_;
  std::map<std::string, Capture> captures_;  // Ids rise with time.
};

}  // namespace stepscope
