#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "process/system.h"

namespace stepscope {

// Writes the files of step logs on a thread, so that a slow disk does not hold up the watching.
class LogWriter {
 public:
  explicit LogWriter(Say say) : say_(std::move(say)), thread_([this] { Work(); }) {}
  LogWriter(const LogWriter&) = delete;
  LogWriter& operator=(const LogWriter&) = delete;
  ~LogWriter();

  // The file has either its old content or the new one.
  void Replace(const std::string& path, std::string bytes);
  // False if a write to it has failed, so that it must be replaced.
  [[nodiscard]] bool Append(const std::string& path, const std::string& bytes);
  void Remove(const std::string& path) { Replace(path, ""); }
  void AwaitIdle();

 private:
  struct Write {
    bool replaces = false;
    std::string bytes;
  };

  void Work();

  Say say_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, Write> waiting_;
  std::set<std::string> broken_;
  bool is_writing_ = false;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace stepscope
