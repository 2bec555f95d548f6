#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <functional>
#include "read/bytes/source.h"
#include "read/options.h"
#include "trace/trace.h"

namespace stepscope {

// One file on its way through a reader.
struct FileReading {
  Source& source;  // Unpacked, and still at its first byte.
  const std::string& name;
  const ReadOptions& options;
  // Set as soon as it is sure, so that a failure is not taken for some other kind of file.
  bool& looks_like_trace;
  // Where the file lies, packed or not. Empty for a pipe, a URL or an archive's entry.
  std::string disk_path{};
  // A reader may leave the work that makes a trace large to this, which gets each in turn. It may
  // throw Error.
  std::function<void(Trace&)> finish{};
};

// A format. Each has a folder of its own, and a line in read_trace.cc.
struct Reader {
  // By the first bytes, never by the file's name.
  bool (*recognises)(std::string_view head);
  // Gives at least one trace, or throws Error with a message that can follow the file's name.
  std::vector<Trace> (*read)(FileReading& reading);
};

}  // namespace stepscope
