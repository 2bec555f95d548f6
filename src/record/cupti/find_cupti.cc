#include "record/cupti/find_cupti.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace stepscope::cupti {
namespace {

constexpr int kOldestMajor = 12;
constexpr int kNewestMajor = 13;

struct Loaded {
  std::string path;
  std::string folder;
  int major_version;  // 0 if the name has none.
};

// By the start of the file's name, as some wheels put a hash after it.
std::optional<Loaded> FindLoaded(std::string_view stem) {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* found) {
        static_cast<std::vector<std::string>*>(found)->emplace_back(library->dlpi_name);
        return 0;
      },
      &paths);
  for (const std::string& path : paths) {
    const std::size_t name = path.rfind('/') + 1;
    if (path.compare(name, stem.size(), stem) != 0) continue;
    const std::size_t suffix = path.find(".so.", name);
    return Loaded{path, path.substr(0, name),
                  suffix == std::string::npos
                      ? 0
                      : static_cast<int>(std::strtol(&path[suffix + 4], nullptr, 10))};
  }
  return std::nullopt;
}

// CUDA 11.8 and 12.1 report the same version of CUPTI, with different records.
void RefuseOld(const std::optional<Loaded>& library) {
  if (library && library->major_version > 0 && library->major_version < kOldestMajor)
    throw std::runtime_error(library->path + " is older than CUDA 12");
}

std::vector<std::string> Folders(const std::optional<Loaded>& runtime) {
  std::vector<std::string> folders;
  if (runtime) {
    // As in conda and pip's CUDA 13, pip's CUDA 12, and a toolkit's two names for its libraries.
    for (const char* relative :
         {"", "../../cuda_cupti/lib/", "../extras/CUPTI/lib64/", "../../../extras/CUPTI/lib64/"})
      folders.push_back(runtime->folder + relative);
  }
  folders.insert(folders.end(),
                 {"", "/usr/local/cuda/lib64/", "/usr/local/cuda/extras/CUPTI/lib64/"});
  return folders;
}

}  // namespace

void* OpenCupti(int driver_major_version) {
  if (const std::optional<Loaded> cupti = FindLoaded("libcupti")) {
    RefuseOld(cupti);
    if (void* library = dlopen(cupti->path.c_str(), RTLD_LAZY | RTLD_NOLOAD)) return library;
  }
  const std::optional<Loaded> runtime = FindLoaded("libcudart");
  RefuseOld(runtime);
  // CUPTI serves runtimes up to its own version, and needs a driver at least as new.
  const int oldest = std::max(kOldestMajor, runtime ? runtime->major_version : 0);
  const int newest = std::min(kNewestMajor, driver_major_version);
  for (const std::string& folder : Folders(runtime)) {
    for (int major = newest; major >= oldest; --major) {
      const std::string path = folder + "libcupti.so." + std::to_string(major);
      if (void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL)) return library;
    }
  }
  throw std::runtime_error(
      "no libcupti.so.12 or libcupti.so.13 suits the job and its driver; add the folder of one to "
      "LD_LIBRARY_PATH");
}

}  // namespace stepscope::cupti
