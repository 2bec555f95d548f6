#include "cli/console.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "base/error.h"
#include "base/units.h"

namespace stepscope {
namespace {

std::string_view VariableOrEmpty(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Terminal TerminalAt(int descriptor) {
  Terminal terminal;
  if (isatty(descriptor) == 0) return terminal;
  terminal.color = VariableOrEmpty("NO_COLOR").empty() && VariableOrEmpty("TERM") != "dumb";
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) terminal.width = size.ws_col;
  return terminal;
}

void CheckOutput(bool written) {
  if (!written)
    throw Error("The output cannot be written: " + std::generic_category().message(errno) + ".");
}

void PrintToError(std::string_view text) {
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr));
}

}  // namespace

Terminal OutputTerminal() { return TerminalAt(STDOUT_FILENO); }

void Print(std::string_view text) {
  CheckOutput(std::fwrite(text.data(), 1, text.size(), stdout) == text.size());
}

void FlushOutput() { CheckOutput(std::fflush(stdout) == 0); }

void Complain(std::string_view label, std::string_view message) {
  PrintToError(fmt::format("{}: {}\n", TerminalAt(STDERR_FILENO).Styled(Style::kWarning, label),
                           Printable(message)));
}

ProgressLine::ProgressLine() {
  if (isatty(STDERR_FILENO) != 0 && VariableOrEmpty("TERM") != "dumb")
    thread_ = std::thread([this] { Show(); });
}

ProgressLine::~ProgressLine() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    finished_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void ProgressLine::Show() {
  constexpr std::string_view kClearLine = "\r\x1B[K";
  std::unique_lock lock(mutex_);
  bool shown = false;
  while (!wake_.wait_for(lock, std::chrono::milliseconds(shown ? 100 : 250),
                         [&] { return finished_; })) {
    const auto done = static_cast<std::int64_t>(progress_.done.load());
    const auto total = static_cast<std::int64_t>(progress_.total.load());
    const std::string state =
        total == 0 ? FormatBytes(done)
                   : fmt::format("{} {} of {}", Bar(Share(done, total), 24),
                                 FormatBytes(std::min(done, total)), FormatBytes(total));
    PrintToError(fmt::format("{}Reading {}", kClearLine, state));
    shown = true;
  }
  if (shown) PrintToError(kClearLine);
}

}  // namespace stepscope
