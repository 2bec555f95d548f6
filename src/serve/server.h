#pragma once

#include <memory>
#include <string>
#include <thread>

#include "serve/viewer.h"

namespace httplib {
class Server;
}

namespace stepscope {

// Serves a viewer on loopback, under a secret path, from construction to destruction.
class Server {
 public:
  // Port 0 takes any free one. Throws Error if the port cannot be had.
  Server(std::shared_ptr<Workspace> workspace, int port);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] std::string url() const;

 private:
  Viewer viewer_;
  std::string prefix_;
  std::unique_ptr<httplib::Server> http_;
  int port_;
  std::thread thread_;
};

}  // namespace stepscope
