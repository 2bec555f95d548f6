#pragma once

#include <list>
#include <map>
#include <mutex>
#include <set>

#include "record/collect/chronicle.h"
#include "record/collect/end_request.h"
#include "record/collect/peers.h"
#include "record/collect/recorded_process.h"
#include "record/collect/saver.h"

namespace stepscope {

struct CollectorOptions {
  std::string folder;
  std::size_t buffer_mib = 64;  // For each process.
  Schedule schedule;
  double slow_factor = 3;            // 0 for never.
  Nanos hang_after = 300 * kSecond;  // Likewise.
  int sample_rate = 100;             // A second. Likewise.
};

// Follows a job's processes, and decides when their history is written. Methods are thread-safe.
class Collector {
 public:
  Collector(CollectorOptions options, const std::string& token_file, Say say);

  // The value of kRecorderVariable that leads a process here.
  [[nodiscard]] std::string Setting() const;

  // Call it many times a second.
  void Follow();
  void AskForDump();
  void ExpectEnd();
  // Writes what is left. Returns the files that best show how the job went.
  std::vector<std::string> Finish();

  [[nodiscard]] std::vector<JobProcess> LiveProcesses();
  struct Pulse {
    JobProcess process;
    Word steps = 0;
    Word slow_steps = 0;
    std::optional<Nanos> usual_step;
    Nanos time_in_step = 0;
    bool is_stalled = false;
    std::optional<std::int64_t> memory;
  };
  // Of the ranks, until they are forgotten.
  [[nodiscard]] std::vector<Pulse> Pulses();
  // The last `steps` whole steps and the present one, or all that there is for 0. Null if the
  // process is gone.
  [[nodiscard]] std::optional<Excerpt> Take(pid_t pid, Word steps);

  // Hears the present step when someone asks for the history. Set it before any other call.
  std::function<void(Word)> on_request = [](Word) {};

 private:
  struct Dump {
    Nanos due = 0;
    Word step = 0;
    Word first_step = 0;
    std::string reason;
  };

  void AddProcess(Arrival arrival);
  [[nodiscard]] bool IsHelper(const RecordedProcess& process) const;
  void ScheduleDumps(const RecordedProcess& process, const RecordedProcess::Changes& changes);
  void WatchForHang();
  void SaveWindows(const std::vector<const RecordedProcess*>& ending);
  void SaveCopies();
  void FollowPeers();
  std::string Save(const std::string& kind, const Dump& dump);
  [[nodiscard]] std::string FolderOf(const std::string& kind, Word step, Word use) const;
  void SaveInto(const std::string& folder, const std::string& kind, const Dump& dump);
  void SaveAndForget(std::vector<const RecordedProcess*> processes);

  CollectorOptions options_;
  Say say_;
  std::mutex mutex_;
  std::size_t chunks_;
  TickClock clock_;
  Inbox inbox_;
  SamplingThread sampler_;
  std::list<RecordedProcess> processes_;  // One that has ended stays, so that dumps show it.
  std::map<std::string, Dump> pending_;   // By kind.
  std::set<std::string> folders_;         // Of the dumps so far.
  bool has_seen_any_ = false;
  EndRequest end_request_;
  std::string hang_folder_;  // While the hang lasts.
  Nanos slow_pause_ = 30 * kSecond;
  Nanos slow_allowed_at_ = 0;
  int stalls_ = 0;  // That were written.
  Nanos longest_stall_ = 0;
  std::string peers_hang_folder_;  // The last that another host asked for, and when.
  Nanos peers_hang_at_ = 0;
  Nanos started_at_ = 0;  // When the first process came.
  Nanos copied_at_ = 0;
  Nanos copying_time_ = 0;  // The saver's before the last copy, less our own for that.
  bool wants_copy_now_ = false;
  Peers peers_;
  Saver saver_;
  Chronicle chronicle_;
};

}  // namespace stepscope
