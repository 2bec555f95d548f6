#include "scratch.h"

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "target.h"

namespace stepscope {
namespace {

struct ScratchFolder {
  ScratchFolder() {
    Check(mkdtemp(path.data()) != nullptr, "a temporary folder can be made", path);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::string path = (std::filesystem::temp_directory_path() / "stepscope-fuzz-XXXXXX").string();
  std::filesystem::file_time_type time = std::filesystem::file_time_type::clock::now();
};

}  // namespace

std::string WriteScratchFile(std::string_view name, std::string_view bytes) {
  static ScratchFolder folder;
  const std::filesystem::path path = std::filesystem::path(folder.path) / name;
  Check(static_cast<bool>(std::ofstream(path, std::ios::binary) << bytes << std::flush),
        "the temporary folder can be written", folder.path);
  // What is known of a file is kept for as long as its size and time stay the same.
  std::filesystem::last_write_time(path, folder.time += std::chrono::seconds(1));
  return path.string();
}

}  // namespace stepscope
