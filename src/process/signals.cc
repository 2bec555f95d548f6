#include "process/signals.h"

#include <vector>

namespace stepscope {

Signals::Signals(bool stands_for_job) {
  std::vector<int> numbers = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
  if (stands_for_job) {
    numbers.insert(numbers.end(), {SIGABRT, SIGALRM, SIGURG, SIGXCPU, SIGWINCH, SIGPWR});
    for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) numbers.push_back(number);
  }
  sigemptyset(&held_);
  for (const int number : numbers) {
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
  return Received{info.si_signo, info.si_pid, info.si_code == SI_KERNEL && info.si_signo != SIGHUP};
}

bool Signals::AsksToEnd(int number) {
  return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
}

}  // namespace stepscope
