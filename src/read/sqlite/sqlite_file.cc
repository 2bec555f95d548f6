#include "read/sqlite/sqlite_file.h"

#include <fmt/format.h>

#include <array>
#include <cctype>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/error.h"

namespace stepscope {
namespace {

[[noreturn]] void ThrowNoRoom() {
  throw Error(
      "must be copied before SQLite can read it, and the temporary folder is full or closed. Set "
      "TMPDIR to another, or pass the plain file.");
}

std::string MakeScratchFolder() {
  std::error_code error;
  std::string folder = std::filesystem::temp_directory_path(error) / "stepscope-XXXXXX";
  if (error || mkdtemp(folder.data()) == nullptr) ThrowNoRoom();
  return folder;
}

void CopySourceTo(Source& source, const std::string& path) {
  std::ofstream out(path, std::ios::binary);
  std::vector<char> block(std::size_t{1} << 20);
  while (const std::size_t size = source.Read(block)) {
    if (!out.write(block.data(), static_cast<std::streamsize>(size))) ThrowNoRoom();
  }
  if (!out.flush()) ThrowNoRoom();
}

std::string FileUri(const std::string& path) {
  std::string uri = "file://";
  for (const unsigned char c : std::filesystem::absolute(path).string()) {
    if (std::isalnum(c) != 0 || c == '/') {
      uri += static_cast<char>(c);
    } else {
      uri += fmt::format("%{:02X}", c);
    }
  }
  return uri;
}

std::uint64_t BytesOnDisk(const std::string& path) {
  std::error_code error;
  const std::uint64_t bytes = std::filesystem::file_size(path, error);
  return error ? 0 : bytes;
}

// 0 if the header does not say.
std::uint64_t PromisedBytes(const std::string& path) {
  std::array<char, 100> header{};
  std::ifstream(path, std::ios::binary).read(header.data(), header.size());
  const auto number = [&](std::size_t at, std::size_t size) {
    std::uint64_t value = 0;
    for (const char byte : std::span(header).subspan(at, size))
      value = value << 8 | static_cast<unsigned char>(byte);
    return value;
  };
  const bool counts_pages = number(24, 4) == number(92, 4);
  return counts_pages ? number(28, 4) * (number(16, 2) == 1 ? 65536 : number(16, 2)) : 0;
}

}  // namespace

SqliteFile::Scratch::~Scratch() {
  std::error_code ignored;
  if (!folder.empty()) std::filesystem::remove_all(folder, ignored);
}

SqliteFile::SqliteFile(FileReading& reading) {
  const bool is_plain = !reading.disk_path.empty() && reading.source.HasRandomAccess();
  std::error_code ignored;
  const std::string log =
      is_plain ? std::filesystem::canonical(reading.disk_path, ignored).string() + "-wal" : "";
  const std::uint64_t log_bytes = BytesOnDisk(log);
  std::string path = reading.disk_path;
  if (!is_plain || log_bytes > 0) {
    scratch_.folder = MakeScratchFolder();
    path = scratch_.folder + "/copy";
    CopySourceTo(reading.source, path);
    if (log_bytes > 0) CopySourceTo(*OpenFile(log, nullptr), path + "-wal");
    fault_ = reading.source.Fault();
  }
  bytes_ = BytesOnDisk(path) + log_bytes;
  // An immutable file is neither locked nor given a journal, but its log would be ignored.
  uri_ = FileUri(path) + (log_bytes > 0 ? "?mode=ro" : "?mode=ro&immutable=1");
  if (const std::uint64_t promised = PromisedBytes(path); fault_.empty() && promised > bytes_)
    fault_ = fmt::format("it ends after {} of {} bytes", bytes_, promised);
}

}  // namespace stepscope
