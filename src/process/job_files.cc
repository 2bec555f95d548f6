#include "process/job_files.h"

#include <fmt/format.h>

#include "base/error.h"

namespace stepscope {

// Beside the program in a build, and beside its bin/ once installed.
std::filesystem::path JobFiles() {
  const std::filesystem::path folder =
      std::filesystem::read_symlink("/proc/self/exe").parent_path();
  for (const std::filesystem::path& root : {folder, folder.parent_path()}) {
    if (std::filesystem::exists(root / "lib/stepscope" / kRingLibrary))
      return root / "lib/stepscope";
  }
  throw Error(
      fmt::format("{} is missing. Install Stepscope again, rather than copying the program alone.",
                  (folder.parent_path() / "lib/stepscope" / kRingLibrary).string()));
}

}  // namespace stepscope
