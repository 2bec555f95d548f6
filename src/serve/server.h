#pragma once

#include <memory>
#include <string>
#include <vector>

#include "serve/http.h"
#include "serve/viewer.h"

namespace stepscope {

// Serves a viewer on loopback, under a secret path, from construction to destruction.
class Server {
 public:
  // Port 0 takes any free one. Throws Error if the port cannot be had.
  Server(std::shared_ptr<Workspace> workspace, int port, std::vector<std::string> arguments = {});

  [[nodiscard]] int port() const { return http_.port(); }
  [[nodiscard]] std::string url() const;

 private:
  Reply Answer(const PageRequest& request);

  Viewer viewer_;
  std::string prefix_;
  LoopbackHttp http_;
};

}  // namespace stepscope
