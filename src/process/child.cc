#include "process/child.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include "base/error.h"
#include "base/text.h"
#include "process/descriptor.h"

namespace stepscope {

namespace {

constexpr int kBySignal = 128;

std::vector<char*> Pointers(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

pid_t Spawn(std::vector<std::string> command, const Environment& additions, const sigset_t& mask,
            int output) {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!additions.contains(Split(*entry, '=')[0])) variables.emplace_back(*entry);
  }
  for (const auto& [name, value] : additions)
    variables.push_back(fmt::format("{}={}", name, value));

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t usual;
  sigemptyset(&usual);
  sigaddset(&usual, SIGPIPE);  // Our servers ignore it.
  posix_spawnattr_setsigdefault(&attributes, &usual);
  posix_spawnattr_setsigmask(&attributes, &mask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (output >= 0) posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, command[0].c_str(), &actions, &attributes,
                                 Pointers(command).data(), Pointers(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0)
    throw Error(fmt::format("{} cannot be run: {}. Check its name and PATH.", command[0],
                            std::generic_category().message(error)));
  return pid;
}

}  // namespace

Child::Child(const std::vector<std::string>& command, const Environment& additions,
             const Signals& signals)
    : pid_(Spawn(command, additions, signals.original_mask(), -1)) {}

std::optional<int> Child::ExitCode() {
  int status = 0;
  if (!code_ && waitpid(pid_, &status, WNOHANG) == pid_) code_ = ExitCodeOf(status);
  return code_;
}

std::optional<int> Child::PeekAtExitCode() const {
  siginfo_t info{};
  if (waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == 0)
    return code_;
  return info.si_status + (info.si_code == CLD_EXITED ? 0 : kBySignal);
}

bool Child::IsStopped() const {
  siginfo_t info{};
  return waitid(P_PID, pid_, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0;
}

int ExitCodeOf(int status) {
  return WIFEXITED(status) ? WEXITSTATUS(status) : kBySignal + WTERMSIG(status);
}

std::string OutputOf(const std::vector<std::string>& command, const Environment& additions) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    throw Error(fmt::format("{} cannot be run: {}.", command[0], LastError()));
  const Descriptor reader(ends[0]);
  sigset_t none;
  sigemptyset(&none);
  const pid_t pid = Spawn(command, additions, none, Descriptor(ends[1]).get());
  std::string text;
  std::array<char, 4096> piece;
  for (ssize_t size = 0; (size = read(reader.get(), piece.data(), piece.size())) > 0;)
    text.append(piece.data(), size);
  int status = 0;
  if (waitpid(pid, &status, 0) != pid || status != 0)
    throw Error(fmt::format("`{}` failed.", Join(command, " ")));
  return text;
}

}  // namespace stepscope
