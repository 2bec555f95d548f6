#pragma once

#include <memory>
#include <string>
#include <vector>

#include <functional>
#include "base/error.h"
#include "read/bytes/source.h"
#include "read/options.h"
#include "trace/trace.h"

namespace stepscope {

// The file holds no trace, or could not be read. The message names it.
class UnreadableTrace : public Error {
 public:
  UnreadableTrace(const std::string& message, bool looks_like_trace, bool is_foreign = false)
      : Error(message), looks_like_trace_(looks_like_trace), is_foreign_(is_foreign) {}

  // As opposed to some other file that lies beside the traces.
  [[nodiscard]] bool looks_like_trace() const { return looks_like_trace_; }
  // Another tool's profile. It is worth a warning, but the traces beside it have lost nothing.
  [[nodiscard]] bool is_foreign() const { return is_foreign_; }

 private:
  bool looks_like_trace_;
  bool is_foreign_;
};

inline constexpr std::string_view kStandardInputName = "(standard input)";

// Reads the traces in a file of any known format, mending what it can. "-" is standard input.
// The path may lead into an archive. A cluster's worker gives the folder that it was meant from.
// Throws UnreadableTrace.
[[nodiscard]] std::vector<Trace> ReadTraces(const std::string& path, const ReadOptions& options,
                                            const std::string& from_folder = "");
[[nodiscard]] std::vector<Trace> ReadTraces(std::unique_ptr<Source> source, const std::string& name,
                                            const ReadOptions& options);
// The same, in less memory if the file has several: each is dropped once it has been visited.
void ForEachTrace(const std::string& path, const ReadOptions& options,
                  const std::function<void(const Trace&)>& visit);

}  // namespace stepscope
