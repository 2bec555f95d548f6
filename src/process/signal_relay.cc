#include "process/signal_relay.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>

#include "process/system.h"

namespace stepscope {

namespace {

constexpr const char* kWitnessName = "signal-witness";
constexpr pid_t kNoSender = -1;

pid_t TakePendingSignal(int number) {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, number);
  const timespec at_once{};
  siginfo_t info{};
  return sigtimedwait(&one, &info, &at_once) == number ? info.si_pid : kNoSender;
}

// The witness shows the job's command in place of ours, so that `pkill` picks it when it picks the
// job, and not when it picks only us.
std::string WitnessCommandLine() {
  const std::string own = ReadSmallFile("/proc/self/cmdline").value_or("");
  const std::size_t dashes = own.find(std::string_view("\0--\0", 4));
  std::string shown = kWitnessName + (dashes == std::string::npos ? "" : own.substr(dashes + 3));
  shown.resize(own.size());
  if (!shown.empty()) shown.back() = '\0';
  return shown;
}

// Other threads may have held locks at the fork, so this makes only system calls.
[[noreturn]] void ServeAsWitness(int line, const std::string& command_line) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  prctl(PR_SET_NAME, kWitnessName);
  std::ranges::copy(command_line, program_invocation_name);
  dup2(line, STDIN_FILENO);
  constexpr int kUsualDescriptors = 1024;
  for (int other = 1; other < kUsualDescriptors; ++other) close(other);
  for (int number = 0; read(STDIN_FILENO, &number, sizeof number) == sizeof number;) {
    const pid_t sender = TakePendingSignal(number);
    send(STDIN_FILENO, &sender, sizeof sender, MSG_NOSIGNAL);
  }
  _exit(0);
}

}  // namespace

SignalRelay::SignalRelay(pid_t job) : job_(job) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  line_ = Descriptor(ends[0]);
  const Descriptor far_end(ends[1]);
  const timeval patience{5, 0};
  setsockopt(line_.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  const std::string command_line = WitnessCommandLine();
  witness_ = fork();
  if (witness_ != 0) return;
  close(ends[0]);
  ServeAsWitness(ends[1], command_line);
}

SignalRelay::~SignalRelay() {
  // One that has been reaped may have passed its id on.
  if (witness_ < 0 || waitpid(witness_, nullptr, WNOHANG) != 0) return;
  kill(witness_, SIGKILL);
  waitpid(witness_, nullptr, 0);
}

bool SignalRelay::WasWitnessed(Signals::Received signal) {
  pid_t sender = kNoSender;
  if (send(line_.get(), &signal.number, sizeof signal.number, MSG_NOSIGNAL) > 0 &&
      TEMP_FAILURE_RETRY(read(line_.get(), &sender, sizeof sender)) == sizeof sender)
    return sender == signal.sender;
  line_ = Descriptor();
  return signal.is_from_terminal;
}

void SignalRelay::Forward(Signals::Received signal) {
  // Slurm and systemd signal a job's processes one by one, and may reach us first.
  constexpr Nanos kTimeToReachAll = 50 * kMillisecond;
  if (signal.number == SIGCHLD) return;
  bool was_for_all = WasWitnessed(signal);
  if (!was_for_all) {
    Sleep(kTimeToReachAll);
    was_for_all = WasWitnessed(signal);
  }
  // The kernel merges repeats that wait at the witness, so those that wait here go with them.
  while (was_for_all && signal.number < SIGRTMIN && TakePendingSignal(signal.number) != kNoSender)
    static_cast<void>(WasWitnessed(signal));
  if (!was_for_all || getpgid(job_) != getpgrp()) kill(job_, signal.number);
}

}  // namespace stepscope
