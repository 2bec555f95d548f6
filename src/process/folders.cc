#include "process/folders.h"

#include <fmt/format.h>
#include <pwd.h>

#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "process/descriptor.h"
#include "process/system.h"

namespace stepscope {

PrivateFolder::PrivateFolder() {
  // A socket's path has 107 bytes, and PyTorch's own names take 53 of them.
  constexpr std::size_t kLongestParent = 34;
  std::string parent = Variable("TMPDIR");
  if (!parent.starts_with('/') || parent.size() > kLongestParent ||
      ContainsAny(parent, {"#", "=", ".json", ".."}))
    parent = "/tmp";
  path_ = (std::filesystem::path(parent) / "stepscope-XXXXXX").lexically_normal();
  if (mkdtemp(path_.data()) == nullptr)
    throw Error(fmt::format("No folder can be made in {}: {}. Set TMPDIR to another.", parent,
                            LastError()));
}

PrivateFolder::~PrivateFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void MakeFolders(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (!error && access(path.c_str(), W_OK) != 0) error.assign(errno, std::generic_category());
  if (error)
    throw Error(
        fmt::format("{} cannot be used as a folder: {}. Choose another.", path, error.message()));
}

std::string UserFolder(const char* variable, const char* fallback) {
  if (const std::string base = Variable(variable); base.starts_with('/'))
    return base + "/stepscope";
  std::string home = Variable("HOME");
  if (const passwd* user = home.empty() ? getpwuid(geteuid()) : nullptr) home = user->pw_dir;
  return fmt::format("{}/{}/stepscope", home, fallback);
}

}  // namespace stepscope
