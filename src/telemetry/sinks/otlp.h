#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#include "process/descriptor.h"
#include "process/system.h"
#include "telemetry/sample.h"

namespace httplib {
class ClientImpl;
}

namespace stepscope {

// Posts samples to a collector from a thread of its own.
class OtlpSender {
 public:
  // Throws Error if the URL is malformed.
  OtlpSender(const std::string& url, Say say);
  // Gives the last sample a moment to leave.
  ~OtlpSender();

  // Never waits. Replaces a sample that has not left yet; counters are totals, so little is lost.
  void Offer(const Sample& sample);

 private:
  struct Target {
    bool is_secure = false;
    std::string host;
    int port = 0;
    std::string path;
  };

  static Target Parse(std::string_view url);
  std::unique_ptr<httplib::ClientImpl> MakeClient();
  void Run();
  // Returns what went wrong, or nothing.
  [[nodiscard]] std::string Post(httplib::ClientImpl& client, const std::string& body) const;

  const Target target_;
  const Say say_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::string waiting_;
  std::optional<Nanos> posting_since_;
  // The request's socket, to cut it off: the library bounds each read, but not their number.
  Descriptor socket_;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace stepscope
