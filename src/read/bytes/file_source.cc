#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/error.h"
#include "read/bytes/source.h"

namespace stepscope {
namespace {

[[noreturn]] void ThrowSystemError(const std::string& action) {
  throw Error("cannot be " + action + ": " + std::generic_category().message(errno) +
              ". Check the path and its permissions.");
}

class FileSource final : public Source {
 public:
  FileSource(int descriptor, bool seekable, Progress* progress)
      : descriptor_(descriptor), seekable_(seekable), progress_(progress) {}
  FileSource(const FileSource&) = delete;
  FileSource& operator=(const FileSource&) = delete;
  ~FileSource() override { close(descriptor_); }

  std::size_t Read(std::span<char> out) override {
    return Fill(out, [&](std::size_t done) {
      return read(descriptor_, out.data() + done, out.size() - done);
    });
  }

  [[nodiscard]] bool HasRandomAccess() const override { return seekable_; }

  std::size_t ReadAt(std::uint64_t offset, std::span<char> out) override {
    return Fill(out, [&](std::size_t done) {
      return pread(descriptor_, out.data() + done, out.size() - done,
                   static_cast<off_t>(offset + done));
    });
  }

 private:
  template <typename ReadSome>
  std::size_t Fill(std::span<char> out, ReadSome read_some) {
    std::size_t done = 0;
    while (done < out.size()) {
      const ssize_t count = read_some(done);
      if (count == 0) break;
      if (count > 0) {
        done += static_cast<std::size_t>(count);
      } else if (errno != EINTR) {
        ThrowSystemError("read");
      }
    }
    if (progress_ != nullptr) progress_->Advance(done);
    return done;
  }

  int descriptor_;
  bool seekable_;
  Progress* progress_;
};

}  // namespace

std::unique_ptr<Source> OpenFile(const std::string& path, Progress* progress) {
  const bool is_input = path == "-";
  const int descriptor = is_input ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) ThrowSystemError("opened");
  struct stat status {};
  const bool seekable = !is_input && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
  return std::make_unique<FileSource>(descriptor, seekable, progress);
}

}  // namespace stepscope
