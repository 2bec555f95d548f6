#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/reading.h"
#include "serve/server.h"

extern char** environ;  // NOLINT(readability-redundant-declaration): macOS's headers lack it.

namespace stepscope {
namespace {

bool IsSet(const char* variable) { return std::getenv(variable) != nullptr; }

void OpenBrowser(std::string url) {
#ifdef __APPLE__
  std::string program = "open";
#else
  if (!IsSet("DISPLAY") && !IsSet("WAYLAND_DISPLAY") && !IsSet("BROWSER")) return;
  std::string program = "xdg-open";
#endif
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int output : {STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&actions, output, "/dev/null", O_WRONLY, 0);
  const std::array<char*, 3> arguments = {program.data(), url.data(), nullptr};
  pid_t child = 0;
  if (posix_spawnp(&child, program.c_str(), &actions, nullptr, arguments.data(), environ) == 0)
    waitpid(child, nullptr, 0);
  posix_spawn_file_actions_destroy(&actions);
}

void ExplainForwarding(int port) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const char* user = std::getenv("USER");
  Complain("remote",
           fmt::format("On your own machine, first run: ssh -N -L {0}:127.0.0.1:{0} {1}{2}", port,
                       user == nullptr ? "" : fmt::format("{}@", user), host.data()));
}

}  // namespace

ExitCode RunView(const ViewFlags& view_flags, const ReadingFlags& flags) {
  const auto workspace = OpenForCommand(
      flags, view_flags.cache_mb ? *view_flags.cache_mb * 1'000'000 : Workspace::DefaultBudget());
  const auto snapshot = workspace->snapshot();
  // A folder may yet get its traces.
  if (snapshot->runs.empty() && std::ranges::none_of(flags.paths, [](const std::string& path) {
        return std::filesystem::is_directory(path);
      }))
    throw Error("There is no trace to view.");

  const Server server(workspace, view_flags.port, flags.paths);
  for (const int stop : {SIGINT, SIGTERM})
    static_cast<void>(std::signal(stop, [](int /*signal*/) { _exit(kDone); }));
  const bool is_remote = IsSet("SSH_CONNECTION") || IsSet("SLURM_JOB_ID");
  if (is_remote) ExplainForwarding(server.port());
  Print(server.url() + '\n');
  FlushOutput();
  if (isatty(STDERR_FILENO) != 0)
    Complain("viewer", "Open that address in a browser. Ctrl-C stops the viewer.");
  if (!view_flags.no_browser && !is_remote) OpenBrowser(server.url());
  while (true) pause();
}

}  // namespace stepscope
