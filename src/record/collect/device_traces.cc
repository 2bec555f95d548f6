#include "record/collect/device_traces.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <tuple>
#include <utility>

namespace stepscope {
namespace {

// The time and the folder of the newest trace. By files' own times, as a file server has its clock.
std::pair<std::filesystem::file_time_type, std::string> NewestDeviceTrace(
    const std::filesystem::path& output) {
  using Entries = std::filesystem::directory_iterator;
  std::pair newest(std::filesystem::file_time_type::min(), std::string());
  std::error_code error;
  for (Entries folder(output, error); folder != Entries(); folder.increment(error)) {
    if (!folder->path().filename().string().starts_with("device-step")) continue;
    for (Entries file(folder->path(), error); file != Entries(); file.increment(error)) {
      if (!file->path().filename().string().starts_with('.'))
        newest = std::max(newest, {file->last_write_time(error), folder->path().string()});
    }
  }
  return newest;
}

}  // namespace

DeviceTraces::DeviceTraces(const std::string& folder)
    : folder_(folder),
      earlier_(NewestDeviceTrace(folder_).first),
      requests_(memfd_create("stepscope-requests", MFD_CLOEXEC)) {
  std::ignore = ftruncate(requests_.get(), sizeof(Word));
}

std::string DeviceTraces::Setting(const std::string& mode) const {
  return fmt::format("{} /proc/{}/fd/{} {}", mode, getpid(), requests_.get(),
                     std::filesystem::absolute(folder_).string());
}

void DeviceTraces::Ask(Word step) const {
  const Word first = step + 2;  // For every rank to hear of it.
  std::ignore = pwrite(requests_.get(), &first, sizeof first, 0);
}

std::optional<std::string> DeviceTraces::Latest() const {
  const auto [time, folder] = NewestDeviceTrace(folder_);
  return time > earlier_ ? std::optional(folder) : std::nullopt;
}

}  // namespace stepscope
