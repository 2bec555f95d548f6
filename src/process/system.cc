#include "process/system.h"

#include <fcntl.h>

#include <array>
#include <chrono>
#include <random>
#include <thread>

#include <sys/resource.h>
#include "process/descriptor.h"

namespace stepscope {

Nanos WallClock() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

Nanos SteadyClock() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Nanos ThreadProcessorTime() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return used.tv_sec * kSecond + used.tv_nsec;
}

void Sleep(Nanos duration) { std::this_thread::sleep_for(std::chrono::nanoseconds(duration)); }

std::string HostName() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string RandomHex(int digits) {
  std::random_device random;
  std::string text(digits, '0');
  for (char& digit : text) digit = "0123456789abcdef"[random() % 16];
  return text;
}

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::optional<std::string> ReadSmallFile(const std::string& path) {
  constexpr std::size_t kMostBytes = std::size_t{1} << 20;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string text;
  std::array<char, 8192> piece;
  while (text.size() < kMostBytes) {
    const ssize_t size = read(file.get(), piece.data(), piece.size());
    if (size == 0) break;
    if (size < 0 && errno != EINTR) return std::nullopt;
    if (size > 0) text.append(piece.data(), size);
  }
  return text;
}

// Linux keeps a priority for each thread.
void LowerThreadPriority() { setpriority(PRIO_PROCESS, 0, 19); }

}  // namespace stepscope
