#include "record/collect/scheduler.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/text.h"
#include "process/descriptor.h"
#include "process/system.h"

namespace stepscope {

namespace {

// One read, since this is done for every thread several times a second.
std::string ReadKernelLine(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 128> text{};
  const ssize_t size = file ? read(file.get(), text.data(), text.size()) : 0;
  return std::string(Trim({text.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))}));
}

bool ListsProcessorController(std::string_view list) {
  const std::vector<std::string_view> names = Split(list, ',');
  return std::ranges::find(names, "cpu") != names.end();
}

// A line is "ID:CONTROLLERS:PATH", and version 2 lists no controllers.
std::optional<std::string_view> CgroupPathIn(std::string_view cgroups, bool is_unified) {
  for (const std::string_view line : Split(cgroups, '\n')) {
    const std::vector<std::string_view> fields = Split(line, ':');
    if (fields.size() < 3) continue;
    if (is_unified ? fields[1].empty() : ListsProcessorController(fields[1]))
      return line.substr(fields[0].size() + fields[1].size() + 2);
  }
  return std::nullopt;
}

}  // namespace

std::optional<ScheduledThread> ScheduleOf(pid_t process, pid_t thread) {
  const std::vector<std::int64_t> numbers =
      IntegersIn(ReadKernelLine(fmt::format("/proc/{}/task/{}/schedstat", process, thread)));
  // A kernel that does not count gives zeros.
  if (numbers.size() < 3 || numbers[2] == 0) return std::nullopt;
  return ScheduledThread{thread, numbers[0], numbers[1]};
}

std::vector<pid_t> ThreadsOf(pid_t process) {
  std::vector<pid_t> threads;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(
      opendir(fmt::format("/proc/{}/task", process).c_str()), closedir);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the stream is our own.
  while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
    if (const auto thread = ParseInteger(entry->d_name))
      threads.push_back(static_cast<pid_t>(*thread));
  }
  return threads;
}

std::string NativeNameOf(pid_t process, pid_t thread) {
  return ReadKernelLine(fmt::format("/proc/{}/task/{}/comm", process, thread));
}

int AllowedCores(const std::vector<pid_t>& threads) {
  using Cores = std::array<cpu_set_t, 8>;  // One set holds only 1,024.
  Cores all{}, own{};
  for (const pid_t thread : threads) {
    if (sched_getaffinity(thread, sizeof own, own.data()) == 0)
      CPU_OR_S(sizeof all, all.data(), all.data(), own.data());
  }
  return CPU_COUNT_S(sizeof all, all.data());
}

ProcessorQuota ProcessorQuota::Of(pid_t process) {
  return {ReadSmallFile(fmt::format("/proc/{}/cgroup", process)).value_or(""),
          ReadSmallFile("/proc/self/mountinfo").value_or("")};
}

// A mount is "ID PARENT DEVICE ROOT FOLDER ... - TYPE SOURCE OPTIONS".
ProcessorQuota::ProcessorQuota(std::string_view cgroups, std::string_view mounts) {
  for (const std::string_view line : Split(mounts, '\n')) {
    const std::vector<std::string_view> words = Split(line, ' ');
    if (words.size() < 9) continue;
    const std::string_view type = words[words.size() - 3];
    const bool is_unified = type == "cgroup2";
    if (!is_unified && (type != "cgroup" || !ListsProcessorController(words.back()))) continue;
    const std::string_view root = words[3] == "/" ? "" : words[3];
    const std::optional<std::string_view> path = CgroupPathIn(cgroups, is_unified);
    if (!path || !path->starts_with(root)) continue;
    is_known_ = true;
    for (std::string_view below = path->substr(root.size());;
         below = below.substr(0, below.rfind('/'))) {
      Consider(fmt::format("{}{}", words[4], below), is_unified);
      if (!Contains(below, "/")) break;
    }
  }
}

void ProcessorQuota::Consider(const std::string& folder, bool is_unified) {
  const std::string text = is_unified ? ReadKernelLine(folder + "/cpu.max")
                                      : ReadKernelLine(folder + "/cpu.cfs_quota_us") + ' ' +
                                            ReadKernelLine(folder + "/cpu.cfs_period_us");
  const std::vector<std::string_view> words = Split(text, ' ');
  if (words.size() != 2) return;
  const double quota = ParseReal(words[0]).value_or(0), period = ParseReal(words[1]).value_or(0);
  if (quota <= 0 || period <= 0 || (cores_ && *cores_ <= quota / period)) return;
  cores_ = quota / period;
  folder_ = folder;
}

std::optional<Nanos> ProcessorQuota::Throttled() const {
  if (!cores_) return is_known_ ? std::optional<Nanos>(0) : std::nullopt;
  const std::string text = ReadSmallFile(folder_ + "/cpu.stat").value_or("");
  for (const std::string_view line : Split(text, '\n')) {
    const std::vector<std::string_view> words = Split(line, ' ');
    const std::optional<std::int64_t> number =
        words.size() == 2 ? ParseInteger(words[1]) : std::nullopt;
    if (number && words[0] == "throttled_usec") return *number * kMicrosecond;
    if (number && words[0] == "throttled_time") return number;
  }
  return std::nullopt;
}

}  // namespace stepscope
