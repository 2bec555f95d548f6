#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "process/system.h"
#include "record/collect/due_windows.h"

namespace stepscope {

// Writes traces on a thread of low priority, so that neither the job nor the watching waits.
class Saver {
 public:
  enum class Purpose : std::uint8_t {
    kDump,
    kCopy,     // In case we are killed. It replaces the last, and gives way to any other batch.
    kLast,     // Of processes that have ended. It replaces their copies.
    kWindows,  // Of a schedule. They replace the copies too.
  };
  struct Batch {
    Purpose purpose = Purpose::kDump;
    std::string folder;
    std::vector<Excerpt> excerpts;
    std::string reason;                      // Said once they are written, unless empty.
    std::vector<DueWindows::Range> windows;  // For each excerpt.
  };
  struct Saved {
    std::string folder;
    std::string path;
  };

  Saver(const Schedule& schedule, Say say);
  Saver(const Saver&) = delete;
  Saver& operator=(const Saver&) = delete;
  ~Saver() { Stop(); }

  // Waits while others are queued already, which bounds memory. A failure is said.
  void Add(Batch batch);
  [[nodiscard]] bool IsIdle();
  // The processor time that all copies have taken.
  [[nodiscard]] Nanos copying_time() const { return copying_time_; }
  // The job is over, so from now on all cores may be used.
  void Hurry() { is_hurried_ = true; }
  // Returns the files that were written, but of a long schedule only the last windows.
  std::vector<Saved> Finish();

 private:
  void Stop();
  void Work();
  void Save(Batch batch);
  void SaveCopies(const Batch& batch);
  void SaveWindows(const std::string& folder, Excerpt whole, DueWindows::Range range, int threads);
  // Returns its path.
  std::string WriteOverCopy(const std::string& folder, const Excerpt& excerpt, Purpose purpose,
                            int threads);
  void RemoveCopiesExcept(const std::vector<Excerpt>& kept);
  void LoseWindows(int pid, Word count, const std::string& cause);

  Schedule schedule_;
  Say say_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Batch> queue_;
  std::vector<Saved> saved_;
  std::multimap<Word, Saved> last_windows_;  // By index.
  std::map<int, std::string> copies_;        // By process.
  Word windows_written_ = 0;
  Word windows_lost_ = 0;
  bool is_working_ = false;
  bool is_finishing_ = false;
  bool has_failed_to_copy_ = false;
  std::atomic<bool> is_wanted_elsewhere_ = false;
  std::atomic<bool> is_hurried_ = false;
  std::atomic<Nanos> copying_time_ = 0;
  std::thread thread_;
};

}  // namespace stepscope
