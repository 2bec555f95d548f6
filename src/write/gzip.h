#pragma once

#include <memory>
#include <string>

#include "base/output.h"
#include "base/output_file.h"

struct isal_zstream;

namespace stepscope {

class Gzip {
 public:
  explicit Gzip(Output output);
  ~Gzip();

  // Best in pieces of many kilobytes.
  void Write(std::string_view bytes) { Compress(bytes, false); }
  void Finish() { Compress("", true); }

 private:
  void Compress(std::string_view bytes, bool is_last);

  Output output_;
  std::unique_ptr<isal_zstream> stream_;
  std::string workspace_;
  std::string compressed_;
};

// Writes what `fill` gives, gzipped, as an OutputFile.
void WriteGzipFile(const std::string& path, bool replace,
                   const std::function<void(const Output&)>& fill);

}  // namespace stepscope
