#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "base/output.h"
#include "control/net/listener.h"

namespace stepscope {

// Both ends of HTTP, with one request to a Connection. Boost.Beast reads and writes the messages.

struct HttpRequest {
  std::string method;
  std::string path;
  std::string body;
};

struct HttpReply {
  int status = 200;
  std::string body;
  std::string type = "application/json";
  // Instead of the body. If it throws, the reply breaks off.
  std::function<void(const Output&)> stream;
};

// For a Listener. Unless `token` is empty, only requests that carry it reach `answer`.
[[nodiscard]] Listener::Handler ServeHttp(std::string token,
                                          std::function<HttpReply(const HttpRequest&)> answer);

struct HttpPeer {
  Address address;
  TlsContext tls;
  std::string token;  // Or empty.
  ConnectionLimits limits;
  std::vector<std::pair<std::string, std::string>> headers;
};

struct HttpOutcome {
  [[nodiscard]] bool is_accepted() const { return status / 100 == 2; }

  NetFault fault = NetFault::kNone;
  int status = 0;           // 0 if none came.
  std::string refusal;      // The start of the body, unless the request was accepted.
  std::string retry_after;  // That header.
};

// Passes the body of the reply to `output`, if the request is accepted.
[[nodiscard]] HttpOutcome AskHttp(const HttpPeer& server, const HttpRequest& request,
                                  const Output& output, const std::stop_token& stop = {});

}  // namespace stepscope
