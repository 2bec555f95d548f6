#pragma once

#include <mutex>

#include "control/api/tracer.h"
#include "daemon/kineto/trace_request.h"
#include "telemetry/telemetry.h"

namespace stepscope {

// Traces the processes that poll us, one request at a time each.
class KinetoTracer final : public Tracer {
 public:
  struct DynoOutcome {
    std::vector<pid_t> matched;
    std::vector<pid_t> triggered;
    int busy = 0;
  };

  // `usual_interval` is how often a process is taken to poll until it has done so twice.
  KinetoTracer(Telemetry& telemetry, Nanos usual_interval, Say say);

  std::string OnPoll(Sender sender, const KinetoMessage& message);
  // Notices finished traces and ended processes, and forgets abandoned captures. Call it now and
  // then.
  void Update();
  // Whether a caller has yet to hear how its capture ended, or to fetch its traces.
  [[nodiscard]] bool HasCaller();
  // `pids` may name ancestors. Job 0 means the processes outside Slurm.
  DynoOutcome RequestForDyno(const DynoRequest& request, const std::vector<pid_t>& pids,
                             std::int64_t job, std::size_t most);

  HostReport List() override;
  HostReport Reserve(const std::string& id, const Reservation& reservation) override;
  void Start(const std::string& id, Nanos delay) override;
  HostReport Watch(const std::string& id) override;
  std::function<void(const Output&)> Fetch(const std::string& id, pid_t pid) override;
  void Release(const std::string& id) override;

 private:
  struct Capture {
    std::map<pid_t, TraceRequest> requests;
    bool is_started = false;
    bool is_for_dyno = false;
    Nanos last_contact = 0;
  };

  Capture& Find(const std::string& id);
  Capture& FindOrAdd(const std::string& id);
  void FollowAll();
  HostReport ReportOn(const std::string& id);
  [[nodiscard]] bool IsNew() const;

  Telemetry& telemetry_;
  Nanos usual_interval_;
  Say say_;
  Nanos born_ = SteadyClock();
  std::mutex mutex_;
  PollingProcesses processes_;
  std::map<std::string, Capture> captures_;  // In their order of precedence.
};

}  // namespace stepscope
