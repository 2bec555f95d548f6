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

Signals::Signals() {
  sigemptyset(&held_);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2}) {
    // One that is ignored, as under nohup, stays so.
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN)
      sigaddset(&held_, number);
  }
  // If this were ignored, children would leave no exit code.
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
  sigaddset(&held_, SIGCHLD);
  pthread_sigmask(SIG_BLOCK, &held_, &original_);
}

Signals::~Signals() {
  while (Wait(0)) {
  }
  pthread_sigmask(SIG_SETMASK, &original_, nullptr);
}

std::optional<Signals::Received> Signals::Wait(Nanos longest) const {
  const timespec timeout{longest / kSecond, longest % kSecond};
  siginfo_t info{};
  if (sigtimedwait(&held_, &info, &timeout) < 0) return std::nullopt;
  // A hang-up may go to the session's leader alone.
  return Received{info.si_signo, info.si_code == SI_KERNEL && info.si_signo != SIGHUP};
}

bool Signals::AsksToEnd(int number) {
  return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
}

Child::Child(const std::vector<std::string>& command, const Environment& additions,
             const Signals& signals)
    : pid_(Spawn(command, additions, signals.original_mask(), -1)) {}

void Child::Forward(Signals::Received signal) const {
  if (!code_ && signal.number != SIGCHLD && !signal.is_from_terminal) kill(pid_, signal.number);
}

std::optional<int> Child::ExitCode() {
  constexpr int kBySignal = 128;
  int status = 0;
  if (!code_ && waitpid(pid_, &status, WNOHANG) == pid_)
    code_ = WIFEXITED(status) ? WEXITSTATUS(status) : kBySignal + WTERMSIG(status);
  return code_;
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
