#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "control/net/http.h"
#include "process/system.h"
#include "telemetry/sample.h"

namespace stepscope {

// Posts samples to a collector from a thread of its own.
class OtlpSender {
 public:
  // Throws Error if the URL, or the standard variable with headers, is malformed.
  OtlpSender(const std::string& url, Say say);
  // Gives the last sample a moment to leave.
  ~OtlpSender();

  // Never waits. Replaces a sample that has not left yet; counters are totals, so little is lost.
  void Offer(const Sample& sample);

 private:
  struct Target {
    HttpPeer collector;
    std::string path;
  };

  static Target Parse(std::string_view url);
  void Run();
  [[nodiscard]] HttpOutcome Post(const std::string& body) const;

  const Target target_;
  const Say say_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::string waiting_;
  bool is_posting_ = false;
  std::stop_source stop_;
  std::thread thread_;
};

}  // namespace stepscope
