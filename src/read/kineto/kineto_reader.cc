#include "read/kineto/kineto_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "read/bytes/text_start.h"
#include "read/foreign/foreign_formats.h"
#include "read/kineto/builder.h"
#include "read/kineto/pipeline.h"
#include "read/kineto/split_merged.h"
#include "read/model/passes.h"

namespace stepscope {
namespace {

constexpr std::string_view kWhatIsATrace =
    " A trace is the file that torch.profiler's export_chrome_trace or tensorboard_trace_handler "
    "writes.";

std::string WhyNoEvents(std::uint64_t bytes, const std::string& fault,
                        const DocumentScanner& document, const Damage& damage) {
  if (!fault.empty())
    return fmt::format("holds no readable events: {}. Copy it again from its source.", fault);
  if (bytes == 0)
    return "is empty. The job may have been killed before it wrote the trace; record again.";
  if (damage.Count(Flaw::kTruncated) > 0)
    return "ends before its first event. The job may have been killed while writing it; record "
           "again.";
  if (!document.found_events())
    return fmt::format("is JSON but has no \"traceEvents\" list.{}", kWhatIsATrace);
  if (damage.Count(Flaw::kUnreadableEvent) > 0)
    return fmt::format("holds no readable trace events.{}", kWhatIsATrace);
  return "has an empty list of events. Check that the profiler's schedule reached its active "
         "steps.";
}

// Fills the columns that come straight from the text.
void Scan(Source& source, const ReadOptions& options, Trace& trace, bool& looks_like_trace) {
  RawForms forms;
  TraceBuilder builder(trace, forms);
  DocumentScanner document(forms, options.path);
  Stitcher stitcher(document, [&](const Batch& batch) { builder.Append(batch); });
  const std::uint64_t bytes = ScanInParallel(source, forms, stitcher, options);

  trace.metadata = document.TakeMetadata();
  looks_like_trace = std::ranges::any_of(
      trace.metadata, [](const auto& member) { return member.first == "deviceProperties"; });
  const std::string fault = source.Fault();
  if (trace.size() == 0) throw Error(WhyNoEvents(bytes, fault, document, builder.damage()));
  looks_like_trace = true;

  trace.info.defects = builder.damage().Describe();
  trace.info.truncated =
      builder.damage().Count(Flaw::kTruncated) + builder.damage().Count(Flaw::kOversized) > 0;
  Report(trace, "damaged_archive", fault.empty() ? 0 : 1,
         fmt::format("The file is damaged: {}. What could be unpacked was read, but may be wrong "
                     "or incomplete. Copy it again from its source.",
                     fault));
}

// A file with nothing in its head is ours, since ours are the ones that get cut off at any byte.
bool Recognises(std::string_view head) {
  head = FromFirstContent(head);
  return head.empty() || head[0] == '{' || head[0] == '[';
}

std::vector<Trace> Read(FileReading& reading) {
  std::vector<Trace> traces(1);
  traces[0].info.file = reading.name;
  Scan(reading.source, reading.options, traces[0], reading.looks_like_trace);
  RefuseForeignByEvents(traces[0]);
  if (std::vector<Trace> ranks = SplitMerged(traces[0], reading.options.threads); !ranks.empty())
    return ranks;
  BuildModel(traces[0], reading.options.threads);
  return traces;
}

}  // namespace

Reader KinetoReader() { return {Recognises, Read}; }

}  // namespace stepscope
