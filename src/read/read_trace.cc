#include "read/read_trace.h"

#include <fmt/format.h>

#include "base/parallel.h"
#include "read/model/builder.h"
#include "read/model/passes.h"
#include "read/scan/pipeline.h"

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
  Report(trace, "damaged_archive", Severity::kPartial, fault.empty() ? 0 : 1,
         fmt::format("The file is damaged: {}. What could be unpacked was read, but may be wrong "
                     "or incomplete. Copy it again from its source.",
                     fault));
}

void BuildModel(Trace& trace, int threads) {
  PairSpans(trace);
  InParallel(threads, {[&] { FillTracks(trace); },
                       [&] {
                         trace.parent.resize(trace.size(), kNoEvent);
                         trace.op.resize(trace.size(), kNoEvent);
                       }});
  ParallelFor(threads, trace.tracks.size(),
              [&](std::size_t track) { NestTrack(trace, trace.tracks[track]); });
  InParallel(threads, {[&] { LinkLaunches(trace); }, [&] { LinkBackward(trace); }});
  CheckDeviceTimes(trace);
  ClassifyWork(trace);
  ReadMetadata(trace);
  InferRank(trace);
  CheckHealth(trace);
  ReadCarriedLosses(trace);
  if (trace.info.span.end < trace.info.span.start)
    throw Error(
        "has no events with usable times. Check that the profiler's schedule reached its active "
        "steps.");
  std::ranges::stable_sort(trace.info.defects, {}, &Defect::severity);
}

}  // namespace

Trace ReadTrace(std::unique_ptr<Source> source, const std::string& name,
                const ReadOptions& options) {
  constexpr EventId kWorthThreads = 100'000;
  Trace trace;
  trace.info.file = name;
  bool looks_like_trace = false;
  try {
    Scan(*Decode(std::move(source)), options, trace, looks_like_trace);
    BuildModel(trace, trace.size() < kWorthThreads ? 1 : options.threads);
  } catch (const Error& error) {
    throw UnreadableTrace(fmt::format("{} {}", name, error.what()), looks_like_trace);
  }
  return trace;
}

Trace ReadTrace(const std::string& path, const ReadOptions& options) {
  std::unique_ptr<Source> source;
  try {
    source = OpenFile(path, options.progress);
  } catch (const Error& error) {
    throw UnreadableTrace(fmt::format("{} {}", path, error.what()), true);
  }
  return ReadTrace(std::move(source), path == "-" ? std::string(kStandardInputName) : path,
                   options);
}

}  // namespace stepscope
