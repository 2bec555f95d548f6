#pragma once

#include <functional>
#include <string>
#include <thread>

#include "daemon/kineto/protocol.h"
#include "process/descriptor.h"

namespace stepscope {

// Who sent a datagram, by the kernel's word.
struct Sender {
  pid_t pid = 0;
  uid_t user = 0;
};

// Answers Kineto on a thread of its own.
class KinetoSocket {
 public:
  // Returns the config to send.
  using OnPoll = std::function<std::string(Sender, const KinetoMessage&)>;

  // `folder` is the jobs' KINETO_IPC_SOCKET_DIR, spelled as they spell it, or empty. Throws Error.
  KinetoSocket(std::string folder, OnPoll on_poll);
  KinetoSocket(const KinetoSocket&) = delete;
  KinetoSocket& operator=(const KinetoSocket&) = delete;
  ~KinetoSocket();

 private:
  void AnswerOne();

  std::string folder_;
  OnPoll on_poll_;
  Descriptor socket_;
  std::atomic<bool> is_stopping_ = false;
  std::thread thread_;
};

}  // namespace stepscope
