#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/output.h"
#include "base/output_file.h"
#include "write/gzip_part.h"

namespace stepscope {

// Streams gzip in labelled parts. Its bytes depend neither on the threads nor on how the text was
// cut into pieces.
class Gzip {
 public:
  // The caller is one of the threads, and the only one to call `output`. The others take over its
  // priority.
  explicit Gzip(Output output, int threads = 1);
  Gzip(const Gzip&) = delete;
  Gzip& operator=(const Gzip&) = delete;
  ~Gzip();

  void Write(std::string_view bytes);
  void Finish();

 private:
  struct Batch {
    std::string text;
    std::string packed;
    std::exception_ptr failure;
    bool is_packed = false;
  };

  // Returns once no more than `most_left` batches are still to be output.
  void Submit(std::size_t most_left);
  void PackNext(std::unique_lock<std::mutex>& lock);
  void AddHelper();

  Output output_;
  std::size_t threads_;
  GzipEnding ending_;
  bool has_header_ = false;
  std::unique_ptr<Batch> filling_;
  std::vector<std::unique_ptr<Batch>> spare_;
  std::vector<std::thread> helpers_;

  std::mutex mutex_;  // Guards all below.
  std::condition_variable has_work_, has_packed_;
  std::deque<std::unique_ptr<Batch>> submitted_;
  std::size_t unclaimed_ = 0;  // The last of those.
  bool is_stopping_ = false;
};

// Writes what `fill` gives, gzipped, as an OutputFile.
void WriteGzipFile(const std::string& path, bool replace, int threads,
                   const std::function<void(const Output&)>& fill);

}  // namespace stepscope
