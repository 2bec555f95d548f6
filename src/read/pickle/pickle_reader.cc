#include "read/pickle/pickle_reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "read/model/passes.h"

namespace stepscope {

bool IsPickle(std::string_view head) {
  return head.size() >= 2 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5;
}

std::vector<Trace> ReadPickled(FileReading& reading, std::span<const PickledFormat> formats) {
  Pickle pickle = ParsePickle(reading.source);
  const std::string fault = pickle.fault;
  const std::string packing_fault = reading.source.Fault();
  const bool has_trailing_data = pickle.has_trailing_data;
  const auto format = std::ranges::find_if(
      formats, [&](const PickledFormat& one) { return one.recognises(pickle.Root()); });
  if (format == formats.end()) {
    if (!fault.empty())
      throw Error(fmt::format(
          "is a pickle that {}, before anything usable. Copy it again from its source.", fault));
    throw Error(
        "is a pickle, but neither a CUDA memory snapshot nor a flight-recorder dump. Pass the "
        "file as PyTorch wrote it.");
  }
  reading.looks_like_trace = true;
  std::vector<Trace> traces = format->read(std::move(pickle), reading);
  for (Trace& trace : traces) {
    trace.info.truncated |= !fault.empty();
    Report(trace, "truncated", fault.empty() ? 0 : 1,
           fmt::format("The file {}; the job may have been killed while writing it. Every whole "
                       "entry before that was kept, but later ones are missing.",
                       fault));
    Report(trace, "damaged_archive", packing_fault.empty() ? 0 : 1,
           fmt::format("The file is damaged: {}. What could be unpacked was read, but may be "
                       "wrong or incomplete. Copy it again from its source.",
                       packing_fault));
    Report(trace, "trailing_data", has_trailing_data ? 1 : 0,
           "Data follows the end of the pickle, and was not read. If files were joined into one, "
           "pass them separately.");
    std::ranges::stable_sort(trace.info.defects, {}, &Defect::severity);
  }
  return traces;
}

}  // namespace stepscope
