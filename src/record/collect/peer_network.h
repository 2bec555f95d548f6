#pragma once

#include <sys/socket.h>

#include <deque>

#include "process/descriptor.h"
#include "record/collect/peers.h"

namespace stepscope {

// Shares lines among a job's recorders by way of rank 0's, the hub. It listens on the UDP port with
// the number of the job's own TCP port, which therefore takes nothing from the job.
//
// The others send it their latest lines again and again, and it answers with everyone's, so a lost
// datagram does no harm. Each is signed, and its lines count only if it quotes the receiver's
// random name, so one from an earlier run is worthless.
class PeerNetwork {
 public:
  PeerNetwork(Rendezvous rendezvous, const std::string& token);

  // Returns the lines that have arrived, which may be repeats. Asks the hub if `asks` is set.
  [[nodiscard]] std::vector<std::string> Exchange(const std::vector<std::string>& told, bool asks);
  [[nodiscard]] bool has_contact() const { return has_contact_; }

 private:
  struct Endpoint {
    sockaddr_storage address{};
    socklen_t size = sizeof address;
  };

  void Open();
  void Remember(const std::string& line);
  void Send(const Endpoint& to, std::string_view receiver) const;
  [[nodiscard]] std::string Signature(std::string_view text) const;

  Rendezvous rendezvous_;
  std::string key_;
  std::string name_;
  std::string hub_name_ = "unknown";
  Descriptor socket_;
  std::vector<Endpoint> hub_;  // Its addresses. Empty at the hub.
  std::deque<std::string> latest_;
  std::set<std::string> remembered_;
  Nanos next_try_ = 0;
  bool has_contact_ = false;
};

}  // namespace stepscope
