#include "record/collect/peers.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "control/api/token.h"
#include "record/collect/peer_network.h"

namespace stepscope {

namespace {

// A file to which each recorder appends. It is opened anew each time, which makes NFS look again.
class PeerFile {
 public:
  // It is made now, since NFS would remember for a while that it was missing.
  explicit PeerFile(std::string path) : path_(std::move(path)) {
    Append("");
    read_ = ReadSmallFile(path_).value_or("").size();
  }
  PeerFile(const PeerFile&) = delete;
  PeerFile& operator=(const PeerFile&) = delete;
  ~PeerFile() {
    if (ReadSmallFile(path_) == "") unlink(path_.c_str());
  }

  bool Append(const std::string& text) const {
    const Descriptor file(
        open(path_.c_str(), O_CREAT | O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0644));
    return write(file.get(), text.data(), text.size()) == std::ssize(text);
  }

  void ReadInto(std::vector<std::string>& lines) {
    const std::string text = ReadSmallFile(path_).value_or("");
    for (std::size_t end = 0; (end = text.find('\n', read_)) != std::string::npos; read_ = end + 1)
      lines.push_back(text.substr(read_, end - read_));
  }

 private:
  std::string path_;
  std::size_t read_ = 0;
};

// Both ways to one job's recorders.
class PeerLinks {
 public:
  PeerLinks(const Rendezvous& rendezvous, const std::string& folder, const std::string& token_file)
      : file_(std::filesystem::path(folder) / (".stepscope-hosts-" + rendezvous.job)) {
    if (rendezvous.host.empty() || rendezvous.port.empty()) return;
    try {
      network_.emplace(rendezvous, LoadToken(token_file));
      obstacle_ = fmt::format("none answered by UDP at {}:{} with the same token.", rendezvous.host,
                              rendezvous.port);
    } catch (const Error& error) {
      obstacle_ = fmt::format("the token is unusable. {}", error.what());
    }
  }

  std::vector<std::string> Exchange(const std::vector<std::string>& told, bool is_urgent) {
    for (const std::string& line : told) file_.Append(line + '\n');
    const bool is_due = is_urgent || !told.empty() || SteadyClock() >= due_;
    std::vector<std::string> heard;
    if (network_) heard = network_->Exchange(told, is_due);
    if (!is_due) return heard;
    due_ = SteadyClock() + 500 * kMillisecond;
    file_.ReadInto(heard);
    return heard;
  }

  // Why the network is of no use, or empty.
  [[nodiscard]] std::string Obstacle() const {
    return network_ && network_->has_contact() ? "" : obstacle_;
  }

 private:
  PeerFile file_;
  std::optional<PeerNetwork> network_;
  std::string obstacle_ = "MASTER_ADDR and MASTER_PORT were not set when the ranks started.";
  Nanos due_ = 0;
};

}  // namespace

std::optional<Rendezvous> Rendezvous::In(const Environment& environment) {
  const JobPlace place = PlaceIn(environment);
  const auto ranks_here = ParseInteger(ValueIn(
      environment, place.is_from_scheduler ? "OMPI_COMM_WORLD_LOCAL_SIZE" : "LOCAL_WORLD_SIZE"));
  if (place.world_size <= 1 || ranks_here == place.world_size) return std::nullopt;
  const std::string port = ValueIn(environment, "MASTER_PORT");
  std::string job = fmt::format("{:.64}-{:.8}-{}", place.job, port, place.world_size.value_or(0));
  std::erase_if(job, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; });
  return Rendezvous{job, ValueIn(environment, "MASTER_ADDR"), port, place.rank == 0,
                    place.is_from_scheduler};
}

Peers::Peers(std::string folder, std::string token_file, Say say)
    : folder_(std::move(folder)), token_file_(std::move(token_file)), say_(std::move(say)) {}

void Peers::Join(const Rendezvous& rendezvous) {
  const std::lock_guard lock(mutex_);
  if (thread_.joinable() && rendezvous.is_from_scheduler && !rendezvous_.is_from_scheduler) return;
  // An elastic job meets anew after each restart.
  if (rendezvous.job != rendezvous_.job || rendezvous.host != rendezvous_.host ||
      rendezvous.has_rank_zero)
    rendezvous_ = rendezvous;
  if (!thread_.joinable() && !is_leaving_) thread_ = std::thread([this] { Work(); });
}

void Peers::Tell(const std::string& line) {
  const std::lock_guard lock(mutex_);
  if (thread_.joinable() && known_.insert(line).second) to_tell_.push_back(line);
}

std::vector<std::string> Peers::TakeHeard() {
  const std::lock_guard lock(mutex_);
  return std::exchange(heard_, {});
}

void Peers::Leave() {
  {
    const std::lock_guard lock(mutex_);
    is_leaving_ = true;
  }
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

void Peers::Work() try {
  std::optional<PeerLinks> links;
  Rendezvous joined;
  bool has_warned = false;
  std::unique_lock lock(mutex_);
  for (bool is_last = false; !is_last;) {
    is_last = is_leaving_;
    const Rendezvous wanted = rendezvous_;
    const std::vector<std::string> told = std::exchange(to_tell_, {});
    lock.unlock();
    if (!links || wanted != joined) links.emplace(joined = wanted, folder_, token_file_);
    const std::vector<std::string> heard = links->Exchange(told, is_last);
    if (!told.empty() && !links->Obstacle().empty() && !std::exchange(has_warned, true))
      say_(fmt::format("The job's other hosts write too only if they share {}, since {}", folder_,
                       links->Obstacle()));
    lock.lock();
    for (const std::string& line : heard) {
      if (known_.insert(line).second) heard_.push_back(line);
    }
    changed_.wait_for(lock, std::chrono::milliseconds(50), [&] { return is_leaving_; });
  }
} catch (const std::exception& error) {
  say_(fmt::format("The job's other hosts are no longer heard. {}", error.what()));
}

}  // namespace stepscope
