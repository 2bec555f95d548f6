#include "process/front.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>

#include "base/error.h"
#include "process/child.h"
#include "process/signal_relay.h"

namespace stepscope {

namespace {

struct FrontNote {
  enum Kind : int { kJobStarted, kJobEnded, kMayInterrupt, kQuestion, kSignal, kAnswered };
  Kind kind = kQuestion;
  int value = 0;
};

// Never waits, since the other side may be stopped.
void SendNote(const Descriptor& line, FrontNote note) {
  send(line.get(), &note, sizeof note, MSG_NOSIGNAL | MSG_DONTWAIT);
}

// Closes the line once the other side has.
std::optional<FrontNote> ReceiveNote(Descriptor& line, int milliseconds) {
  pollfd ready{line.get(), POLLIN, 0};
  if (!line || poll(&ready, 1, milliseconds) <= 0) return std::nullopt;
  FrontNote note;
  ssize_t size = read(line.get(), &note, sizeof note);
  // That the other side left notes unread is reported before the notes that it sent.
  if (size < 0 && errno == ECONNRESET) size = read(line.get(), &note, sizeof note);
  if (size == sizeof note) return note;
  line = Descriptor();
  return std::nullopt;
}

class FrontLoop {
 public:
  FrontLoop(const Signals& signals, Descriptor line, pid_t back, int own_signal)
      : signals_(signals), line_(std::move(line)), back_(back), own_signal_(own_signal) {}

  int Run(const Say& say) {
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
    // Signals stay pending until there is a job to take them.
    while (line_ && job_ == 0) ReadNotes(-1);
    const Descriptor pending(signalfd(-1, &signals_.held(), SFD_CLOEXEC));
    while (Reap(say)) {
      std::array<pollfd, 2> ready{{{line_.get(), POLLIN, 0}, {pending.get(), POLLIN, 0}}};
      poll(ready.data(), ready.size(), 1000);
      const bool is_asked = ReadNotes(0);
      while (const auto signal = signals_.Wait(0)) Handle(*signal);
      if (is_asked) SendNote(line_, {FrontNote::kAnswered});
    }
    ReadNotes(0);
    return job_code_.value_or(back_code_.value_or(1));
  }

 private:
  // Returns whether the back asks for signals.
  bool ReadNotes(int milliseconds) {
    bool is_asked = false;
    for (auto note = ReceiveNote(line_, milliseconds); note; note = ReceiveNote(line_, 0)) {
      if (note->kind == FrontNote::kJobStarted) relay_.emplace(job_ = note->value);
      if (note->kind == FrontNote::kJobEnded) job_code_ = note->value;
      may_interrupt_ |= note->kind == FrontNote::kMayInterrupt;
      is_asked |= note->kind == FrontNote::kQuestion;
    }
    is_unanswered_ |= is_asked;
    return milliseconds == 0 && std::exchange(is_unanswered_, false);
  }

  void Handle(Signals::Received signal) {
    if (signal.number == SIGCHLD) return;
    SendNote(line_, {FrontNote::kSignal, signal.number});
    if (relay_ && !job_code_ && signal.number != own_signal_) relay_->Forward(signal);
    if (may_interrupt_ && !back_code_ && Signals::AsksToEnd(signal.number))
      has_interrupted_ = kill(back_, SIGKILL) == 0;
  }

  // Returns whether there is more to wait for. The job becomes our child when the back ends.
  bool Reap(const Say& say) {
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (pid == job_) job_code_ = ExitCodeOf(status);
      if (pid != back_) continue;
      back_code_ = ExitCodeOf(status);
      if (WIFSIGNALED(status) && !has_interrupted_)
        say(fmt::format("Stepscope's own process was ended by signal {}. The job is not affected.",
                        WTERMSIG(status)));
    }
    if (!back_code_) return true;
    siginfo_t info{};
    return job_ != 0 && waitid(P_PID, job_, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
  }

  const Signals& signals_;
  Descriptor line_;
  pid_t back_;
  int own_signal_;
  pid_t job_ = 0;
  std::optional<SignalRelay> relay_;
  std::optional<int> job_code_;
  std::optional<int> back_code_;
  bool may_interrupt_ = false;
  bool has_interrupted_ = false;
  bool is_unanswered_ = false;
};

}  // namespace

std::optional<int> Front::Split(int own_signal, const Say& say) {
  std::array<int, 2> ends{};
  const bool has_line = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0;
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t back = has_line ? fork() : -1;
  if (back < 0)
    throw Error(fmt::format("No process can be started: {}. Check `ulimit -a`.", LastError()));
  close(ends[back == 0 ? 0 : 1]);
  if (back != 0) return FrontLoop(signals_, Descriptor(ends[0]), back, own_signal).Run(say);
  line_ = Descriptor(ends[1]);
  return std::nullopt;
}

void Front::JobStarted(pid_t job) {
  // The kernel ignores Ctrl-Z for a group that no shell could continue, as under `ssh -t`. A parent
  // elsewhere in the session would pass for such a shell. Otherwise we stay in the session, since
  // our low priority counts only within it where the kernel schedules by session.
  const bool has_no_shell =
      getsid(0) == getpgrp() && Descriptor(open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  has_no_shell ? setsid() : setpgid(0, 0);
  for (const int number : {SIGTTOU, SIGPIPE, SIGXFSZ})
    static_cast<void>(std::signal(number, SIG_IGN));
  SendNote(line_, {FrontNote::kJobStarted, job});
}

void Front::JobEnded(int exit_code) const { SendNote(line_, {FrontNote::kJobEnded, exit_code}); }

void Front::AllowInterruption() const { SendNote(line_, {FrontNote::kMayInterrupt}); }

// Waits for the answer, so that a signal is known before the deaths that it caused.
std::vector<int> Front::TakeSignals() {
  constexpr int kPatienceMilliseconds = 500;
  const bool was_stopped = std::exchange(awaits_answer_, true);
  if (!was_stopped) SendNote(line_, {FrontNote::kQuestion});
  std::vector<int> numbers;
  while (awaits_answer_) {
    const auto note = ReceiveNote(line_, was_stopped ? 0 : kPatienceMilliseconds);
    if (!note) break;
    if (note->kind == FrontNote::kSignal) numbers.push_back(note->value);
    awaits_answer_ = note->kind != FrontNote::kAnswered;
  }
  return numbers;
}

}  // namespace stepscope
