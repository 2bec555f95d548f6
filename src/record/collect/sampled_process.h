#pragma once

#include <list>
#include <mutex>

#include "record/collect/frame_names.h"
#include "record/collect/sample_log.h"
#include "record/collect/scheduler.h"
#include "record/python/python_process.h"

namespace stepscope {

// Watches one process of the job, and its data loaders' workers, from outside.
class SampledProcess {
 public:
  struct Settings {
    Nanos interval = 0;
    std::size_t most_bytes = 0;
    bool uses_counter = false;
  };

  SampledProcess(pid_t pid, std::shared_ptr<const SegmentHeader> segment, Settings settings);

  // These three are for the sampler's thread.
  // Returns why it has no stacks, when that is found out.
  std::optional<std::string> ReadStacks();
  void ReadTimes();
  void NoteJob(double runnable_threads);

  // Its own and its workers', on average between the last two readings.
  [[nodiscard]] std::optional<double> runnable_threads() const;
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  [[nodiscard]] Word last_sampled() const { return last_sampled_; }
  void End() { has_ended_ = true; }
  [[nodiscard]] Samples Take();

 private:
  struct Interpreter {
    explicit Interpreter(pid_t process) : pid(process), python(process) {}

    pid_t pid;
    python::PythonProcess python;
    std::deque<std::string> names;  // By function.
  };
  struct PythonThread {
    Word seen = 0;
    Nanos gil_held = 0;
    Nanos gil_wait = 0;
    Nanos name_due = 0;
    Nanos name_pause = 50 * kMillisecond;
    bool is_named = false;
  };

  [[nodiscard]] Word Now() const { return ReadTicks(settings_.uses_counter); }
  void ReadOwnStacks();
  void NameThreads(Nanos now);
  void FindWorkers();
  void ReadNextWorker();
  void LogStack(Word ticks, Interpreter& interpreter, const python::ThreadSample& thread,
                std::int32_t awaited);
  void LogTimes();
  [[nodiscard]] std::vector<LastFrame> RaisedStack() const;

  pid_t pid_;
  std::shared_ptr<const SegmentHeader> segment_;
  Settings settings_;
  FrameNames frame_names_;
  std::atomic<bool> has_ended_ = false;
  std::atomic<Word> last_sampled_ = 0;

  // Only for the sampler's thread. Reading the job's memory can block, so it holds no lock then.
  Interpreter own_;
  python::Sample sample_;
  std::vector<SampleLog::Frame> frames_;
  Nanos sampled_at_ = 0;
  Word workers_heard_ = 0;

  mutable std::mutex mutex_;  // For the rest, which only the sampler's thread reads without it.
  std::list<Interpreter> workers_;  // The next to be read comes first.
  std::map<pid_t, PythonThread> python_threads_;
  std::string problem_;
  SampleLog log_;
  std::map<pid_t, ScheduledThread> scheduled_;
  Nanos scheduled_at_ = 0;
  ProcessorQuota quota_;
  int allowed_cores_ = 0;
  Nanos limits_due_ = 0;
  std::optional<double> runnable_threads_;
  std::int32_t job_runnable_threads_ = -1;
};

}  // namespace stepscope
