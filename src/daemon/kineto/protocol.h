#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

namespace stepscope {

// The datagrams between PyTorch's profiler, Kineto, and a daemon. Kineto always speaks first.

struct KinetoMessage {
  bool is_poll = false;  // Otherwise it announces a GPU context, and wants a count back.
  bool is_idle = false;  // It can take a request for a trace.
  pid_t inner_pid = 0;   // In its own pid namespace. Only a claim.
};

// Null if it is none of Kineto's.
[[nodiscard]] std::optional<KinetoMessage> ParseKinetoMessage(std::string_view datagram);

// An empty config means that there is nothing to do.
[[nodiscard]] std::string PollReply(std::string_view config);
[[nodiscard]] std::string ContextReply();

}  // namespace stepscope
