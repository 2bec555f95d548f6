#pragma once

#include <cstdint>
#include <string>

#include "read/reader.h"

namespace stepscope {

// Where SQLite can open a file without writing to it or beside it. A file that is packed, piped or
// has a write-ahead log is copied to a temporary folder, which lasts as long as this object.
class SqliteFile {
 public:
  // Throws Error.
  explicit SqliteFile(FileReading& reading);

  [[nodiscard]] const std::string& uri() const { return uri_; }
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  // Why it cannot be whole, to follow "The file is damaged: ". Empty if nothing says so.
  [[nodiscard]] const std::string& fault() const { return fault_; }

 private:
  struct Scratch {
    Scratch() = default;
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch();
    std::string folder;
  };

  Scratch scratch_;
  std::string uri_;
  std::uint64_t bytes_ = 0;
  std::string fault_;
};

}  // namespace stepscope
