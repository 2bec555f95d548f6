#include "record/collect/frame_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "process/inspect.h"

namespace stepscope {

FrameNames::FrameNames(std::vector<std::string> import_folders)
    : folders_(std::move(import_folders)) {
  std::erase_if(folders_, [](const std::string& folder) { return folder.size() <= 1; });
  for (std::string& folder : folders_) {
    if (!folder.ends_with('/')) folder += '/';
  }
}

FrameNames FrameNames::Of(pid_t process) {
  std::error_code ignored;
  const std::filesystem::path working =
      std::filesystem::read_symlink(fmt::format("/proc/{}/cwd", process), ignored);
  std::vector<std::string> folders{working};
  for (const std::string& word : WordsOfCommand(process)) {
    if (!word.ends_with(".py")) continue;
    // The script keeps its path as typed, and its neighbours are imported by their real ones.
    folders.push_back((working / word).parent_path());
    folders.push_back(std::filesystem::weakly_canonical(working / word, ignored).parent_path());
    break;
  }
  const std::string path = ValueIn(EnvironmentOf(process).value_or(Environment()), "PYTHONPATH");
  for (const std::string_view folder : Split(path, ':'))
    folders.push_back((working / folder).lexically_normal());
  return FrameNames(std::move(folders));
}

std::string_view FrameNames::Shorten(std::string_view file) const {
  std::size_t cut = 0;
  for (const std::string& folder : folders_) {
    if (file.starts_with(folder)) cut = std::max(cut, folder.size());
  }
  for (const std::string_view library :
       {"/site-packages", "/dist-packages", "/lib/python3.", "/lib64/python3."}) {
    const std::size_t start = file.rfind(library);
    if (start == std::string_view::npos) continue;
    if (const std::size_t end = file.find('/', start + library.size());
        end != std::string_view::npos)
      cut = std::max(cut, end + 1);
  }
  return file.substr(cut);
}

std::string FrameNames::Name(std::string_view file, int first_line,
                             std::string_view function) const {
  return fmt::format("{}({}): {}", Shorten(file), first_line, function);
}

}  // namespace stepscope
