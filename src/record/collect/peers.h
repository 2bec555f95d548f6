#pragma once

#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>

#include "process/inspect.h"
#include "process/system.h"

namespace stepscope {

// What a job's recorders have in common, by which they find one another.
struct Rendezvous {
  // Null unless the process is a rank of a job that may have other recorders.
  [[nodiscard]] static std::optional<Rendezvous> In(const Environment& environment);

  bool operator==(const Rendezvous&) const = default;

  std::string job;   // Tells it from other jobs.
  std::string host;  // Rank 0's. With the port, empty if unknown.
  std::string port;
  bool has_rank_zero = false;
  bool is_from_scheduler = false;  // Then the process may be only a launcher.
};

// Shares lines of text among a job's recorders. They go two ways, since either may be closed:
// through a file in the output folder, and through rank 0's recorder, signed with the user's token.
// It has a thread, since a file server or a name server can stall.
class Peers {
 public:
  Peers(std::string folder, std::string token_file, Say say);
  Peers(const Peers&) = delete;
  Peers& operator=(const Peers&) = delete;
  ~Peers() { Leave(); }

  void Join(const Rendezvous& rendezvous);
  void Tell(const std::string& line);
  // Each comes once, and none that was told here.
  [[nodiscard]] std::vector<std::string> TakeHeard();
  // After a last exchange.
  void Leave();

 private:
  void Work();

  std::string folder_;
  std::string token_file_;
  Say say_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Rendezvous rendezvous_;
  std::vector<std::string> to_tell_;
  std::vector<std::string> heard_;
  std::set<std::string> known_;
  bool is_leaving_ = false;
  std::thread thread_;
};

}  // namespace stepscope
