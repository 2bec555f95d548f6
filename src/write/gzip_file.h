#pragma once

#include <memory>
#include <string>

#include "base/output_file.h"

struct isal_zstream;

namespace stepscope {

// A gzipped OutputFile.
class GzipFile {
 public:
  GzipFile(std::string path, bool replace);
  ~GzipFile();

  // Best in pieces of many kilobytes.
  void Write(std::string_view bytes) { Compress(bytes, false); }
  void Commit();

 private:
  void Compress(std::string_view bytes, bool is_last);

  OutputFile file_;
  std::unique_ptr<isal_zstream> stream_;
  std::string workspace_;
  std::string compressed_;
};

}  // namespace stepscope
