#include "read/dialect/frame_names.h"

#include "base/text.h"

namespace stepscope {

FrameName::FrameName(std::string_view frame) : function(frame) {
  constexpr std::string_view kSeparator = "): ";
  const std::size_t close = frame.rfind(kSeparator);
  const std::size_t open = close == std::string_view::npos ? close : frame.rfind('(', close);
  if (open == std::string_view::npos) return;
  file = frame.substr(0, open);
  function = frame.substr(close + kSeparator.size());
}

std::string_view BareThreadName(std::string_view label) {
  const std::size_t open = label.find(" (");
  if (!label.starts_with("thread ") || !label.ends_with(')') || open == std::string_view::npos)
    return label;
  return label.substr(open + 2, label.size() - open - 3);
}

// Names may be qualified by their class.
bool MakesBatch(std::string_view frame) {
  return frame.ends_with("fetch") && Contains(frame, "utils/data/_utils/fetch.py(");
}

bool IsWorkerLoop(std::string_view frame) {
  return frame.ends_with(": _worker_loop") && Contains(frame, "utils/data/_utils/worker.py(");
}

}  // namespace stepscope
