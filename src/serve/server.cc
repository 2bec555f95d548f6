#include "serve/server.h"

#include <fmt/format.h>

#include <random>

#include "base/text.h"

namespace stepscope {
namespace {

// Other users of a shared machine can reach loopback too.
std::string SecretPrefix() {
  std::random_device random;
  return fmt::format("/{:08x}{:08x}{:08x}{:08x}/", random(), random(), random(), random());
}

// Takes as long wherever they differ.
bool StartsWithSecret(std::string_view path, std::string_view secret) {
  if (path.size() < secret.size()) return false;
  int difference = 0;
  for (std::size_t i = 0; i < secret.size(); ++i) difference |= path[i] ^ secret[i];
  return difference == 0;
}

// Stops a foreign page from reaching us by pointing its own name at loopback. Any port passes,
// since a tunnel may change it.
bool IsLoopbackName(const std::string& host) {
  const std::size_t colon = host.ends_with(']') ? std::string::npos : host.rfind(':');
  return IsAnyOf(Lowercase(host.substr(0, colon)), {kLoopback, "localhost", "[::1]"});
}

}  // namespace

Server::Server(std::shared_ptr<Workspace> workspace, int port, std::vector<std::string> arguments)
    : viewer_(std::move(workspace), std::move(arguments)),
      prefix_(SecretPrefix()),
      http_(port, [this](const PageRequest& request) { return Answer(request); }) {}

Reply Server::Answer(const PageRequest& request) {
  if (!IsLoopbackName(request.host))
    return ErrorReply(403,
                      "The viewer answers only as localhost. From another machine, forward its "
                      "port with ssh -L.");
  if (!StartsWithSecret(request.path, prefix_))
    return ErrorReply(403, "Open the whole address that stepscope view printed.");
  const std::string_view path = std::string_view(request.path).substr(prefix_.size());
  // A query can be too long for an address.
  if (request.method != "GET" && (request.method != "POST" || path != "api/sql"))
    return ErrorReply(405, "Only GET is served, and POST for queries.");
  return viewer_.Answer(path, request.parameters);
}

std::string Server::url() const {
  return fmt::format("http://{}:{}{}", kLoopback, port(), prefix_);
}

}  // namespace stepscope
