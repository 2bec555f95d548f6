#include "record/collect/log_writer.h"

#include <fmt/format.h>
#include <unistd.h>

#include <fstream>
#include <utility>

#include "base/error.h"
#include "base/output_file.h"

namespace stepscope {
namespace {

void ReplaceLogFile(const std::string& path, std::string_view bytes) {
  if (bytes.empty()) {
    unlink(path.c_str());
    return;
  }
  OutputFile file(path, true);
  file.Write(bytes);
  file.Commit();
}

void AppendToLogFile(const std::string& path, std::string_view bytes) {
  // Opened for reading too, so that a file that was deleted is not made again without its start.
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::ate | std::ios::binary);
  file << bytes;
  file.close();
  if (!file) throw Error(fmt::format("{} cannot be written. Check the free space.", path));
}

}  // namespace

LogWriter::~LogWriter() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void LogWriter::Replace(const std::string& path, std::string bytes) {
  const std::lock_guard lock(mutex_);
  waiting_[path] = {true, std::move(bytes)};
  changed_.notify_all();
}

bool LogWriter::Append(const std::string& path, const std::string& bytes) {
  const std::lock_guard lock(mutex_);
  if (broken_.contains(path)) return false;
  waiting_[path].bytes += bytes;
  changed_.notify_all();
  return true;
}

void LogWriter::AwaitIdle() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return waiting_.empty() && !is_writing_; });
}

void LogWriter::Work() {
  bool has_complained = false;
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return is_stopping_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    is_writing_ = true;
    for (const auto& [path, write] : std::exchange(waiting_, {})) {
      if (!write.replaces && broken_.contains(path)) continue;
      broken_.erase(path);
      lock.unlock();
      try {
        (write.replaces ? ReplaceLogFile : AppendToLogFile)(path, write.bytes);
        lock.lock();
      } catch (const std::exception& error) {
        if (!std::exchange(has_complained, true))
          say_(fmt::format("The history of steps on disk is behind. {}", error.what()));
        lock.lock();
        broken_.insert(path);
      }
    }
    is_writing_ = false;
    changed_.notify_all();
  }
}

}  // namespace stepscope
