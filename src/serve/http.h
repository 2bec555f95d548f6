#pragma once

#include <functional>
#include <memory>
#include <string>

#include "serve/request.h"

namespace stepscope {

inline constexpr const char* kLoopback = "127.0.0.1";

// The parameters of a POST are in its body, spelled as in an address.
struct PageRequest {
  std::string method;
  std::string host;
  std::string path;
  Parameters parameters;
};

// Serves HTTP on loopback with Boost.Beast, from construction to destruction.
class LoopbackHttp {
 public:
  using Answer = std::function<Reply(const PageRequest&)>;  // Called on many threads.

  // Port 0 takes any free one. Throws Error if the port cannot be had.
  LoopbackHttp(int port, Answer answer);
  LoopbackHttp(const LoopbackHttp&) = delete;
  LoopbackHttp& operator=(const LoopbackHttp&) = delete;
  ~LoopbackHttp();

  [[nodiscard]] int port() const { return port_; }

 private:
  struct Acceptor;

  std::unique_ptr<Acceptor> acceptor_;
  int port_ = 0;
};

}  // namespace stepscope
