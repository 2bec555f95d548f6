#pragma once

#include <string>

namespace stepscope {

// A new folder that only we can enter, removed with its contents when it goes.
class PrivateFolder {
 public:
  // Its path is short enough to hold a socket, and plain enough for PyTorch's settings.
  PrivateFolder();
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;
  ~PrivateFolder();

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// Makes the folder and its parents if need be. Throws Error.
void MakeFolders(const std::string& path);

// Stepscope's folder under an XDG variable, or else under `fallback` in the home folder.
[[nodiscard]] std::string UserFolder(const char* variable, const char* fallback);

}  // namespace stepscope
