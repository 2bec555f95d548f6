#include "read/graphs/carried_traces.h"

#include <nlohmann/json.hpp>

#include "read/bytes/borrowed_bytes.h"
#include "read/read_trace.h"
#include "trace/recorder_marks.h"

namespace stepscope {
namespace {

std::vector<Trace> ReadCarried(const nlohmann::json& text) try {
  if (!text.is_string()) return {};
  return ReadTraces(std::make_unique<BorrowedBytes>(text.get_ref<const std::string&>()),
                    std::string(kKeptCapturesKey), {});
} catch (const UnreadableTrace&) {
  return {};
}

}  // namespace

void ForEachCarriedTrace(const Trace& trace, const std::function<void(const Trace&)>& visit) {
  if (trace.info.file == kKeptCapturesKey) return;  // They carry none themselves.
  for (const auto& [key, json] : trace.metadata) {
    if (key != kKeptCapturesKey) continue;
    for (const nlohmann::json& text : nlohmann::json::parse(json, nullptr, false)) {
      for (const Trace& carried : ReadCarried(text)) visit(carried);
    }
  }
}

}  // namespace stepscope
