#pragma once

#include <memory>

#include "daemon/kineto/trace_location.h"

namespace stepscope {

// A request that a `dyno` client made. Its trace is left where it is written.
struct DynoRequest {
  std::string config;
  std::string path;  // Empty to let us choose.
};

// One trace from one process, from the request to the finished file. PyTorch reports neither a
// refusal nor an end, so both are told from its files and its polls.
class TraceRequest {
 public:
  TraceRequest(JobProcess process, TraceOptions options);
  TraceRequest(JobProcess process, DynoRequest request);
  TraceRequest(const TraceRequest&) = delete;
  TraceRequest& operator=(const TraceRequest&) = delete;
  ~TraceRequest();

  // `start` counts from 1970.
  void Start(Nanos start);
  // Returns the config for an idle process, or nothing if the request has failed.
  std::string Deliver(const PollingProcess& process);
  void NotePoll(bool is_idle);
  // `process` is null once it has exited.
  void Follow(const PollingProcess* process);

  [[nodiscard]] const JobProcess& state() const { return state_; }
  [[nodiscard]] bool is_over() const { return state_.stage >= Stage::kDone; }
  [[nodiscard]] bool is_due() const { return state_.stage == Stage::kAsked && !location_; }
  [[nodiscard]] bool is_in_flight() const { return location_ && !is_over(); }
  [[nodiscard]] const TraceLocation& location() const { return *location_; }

 private:
  [[nodiscard]] bool is_timed() const { return !dyno_ && options_.steps == 0; }
  void Fail(std::string why);

  JobProcess state_;
  TraceOptions options_;
  std::optional<DynoRequest> dyno_;
  Nanos start_ = 0;
  Nanos begins_by_ = 0;  // On the steady clock.
  int idle_polls_ = 0;   // In a row, since tracing began.
  std::unique_ptr<TraceLocation> location_;
};

}  // namespace stepscope
