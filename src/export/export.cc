#include "export/export.h"

#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "base/error.h"
#include "base/output_file.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/units.h"
#include "base/utf8.h"
#include "export/cut.h"
#include "read/read_trace.h"
#include "serve/html.h"
#include "write/gzip.h"
#include "write/kineto.h"
#include "write/perfetto.h"

namespace stepscope {
namespace {

namespace fs = std::filesystem;

struct Part {
  const Run* run;
  const Digest* digest;
  std::optional<Interval> within;  // On the file's clock.
};

std::vector<Part> ChosenParts(const Loaded& loaded, const Query& query) {
  std::vector<Part> parts;
  for (const Run& run : loaded.runs) {
    for (const Digest& digest : run.digests) {
      const Nanos shift = run.Aligned(digest, 0);
      const auto within =
          query.within
              ? std::optional(Interval{query.within->start - shift, query.within->end - shift})
              : std::nullopt;
      const bool has_step = std::ranges::any_of(digest.steps, [&](const Step& step) {
        return query.steps.is_all() ||
               (query.steps.Holds(step.number) &&
                (!within || within->Overlap(step.host.Hull(step.span)) > 0));
      });
      if (digest.IsChosen(query) && has_step && (!within || within->Overlap(digest.info.span) > 0))
        parts.push_back({&run, &digest, within});
    }
  }
  if (parts.empty())
    throw Error(
        "No trace has the chosen ranks, steps and time. The steps table lists what there is.");
  return parts;
}

Output Interruptible(Progress* progress, Output output) {
  return [progress, output = std::move(output)](std::string_view bytes) {
    if (progress != nullptr) progress->Advance(0);
    output(bytes);
  };
}

// Runs keep their folders below the one that they share.
fs::path FolderOf(const Run& run, const Loaded& loaded) {
  fs::path folder;
  const fs::path own = run.name;
  std::ptrdiff_t shared = std::distance(own.begin(), own.end());
  for (const Run& other : loaded.runs) {
    const fs::path path = other.name;
    shared = std::min(
        shared,
        std::distance(own.begin(),
                      std::mismatch(own.begin(), own.end(), path.begin(), path.end()).first));
  }
  for (auto name = std::next(own.begin(), shared); name != own.end(); ++name) {
    if (*name != ".." && *name != "/") folder /= *name;
  }
  return folder;
}

std::string StemOf(const std::string& file) {
  std::string name = file == kStandardInputName ? "trace" : fs::path(file).filename().string();
  for (const std::string_view ending : {".gz", ".zst", ".tmp", ".json", ".trace", ".pt"}) {
    if (name.ends_with(ending)) name.resize(name.size() - ending.size());
  }
  return name;
}

std::vector<std::string> ExportKineto(Workspace& workspace, const Loaded& loaded,
                                      const ExportRequest& request, const Query& query,
                                      Progress* progress) {
  const std::vector<Part> parts = ChosenParts(loaded, query);
  std::vector<std::string> paths;
  std::set<fs::path> taken;
  for (const Part& part : parts) {
    const fs::path folder = request.output / FolderOf(*part.run, loaded);
    fs::path path = folder / (StemOf(part.digest->info.file) + ".pt.trace.json.gz");
    for (int twin = 2; !taken.insert(path).second; ++twin)
      path = folder / fmt::format("{}-{}.pt.trace.json.gz", StemOf(part.digest->info.file), twin);
    OutputFile::CheckFree(paths.emplace_back(path), request.force);
  }
  workspace.CheckNotInputs(paths);
  ParallelFor(std::min(workspace.threads(), 4), parts.size(), [&](std::size_t index) {
    std::error_code reported_by_open;
    fs::create_directories(fs::path(paths[index]).parent_path(), reported_by_open);
    const auto open = workspace.Open(*parts[index].digest);
    WriteGzipFile(paths[index], request.force, [&](const Output& output) {
      WriteKineto(open->trace, Cut(open->facts, query.steps, parts[index].within),
                  Interruptible(progress, output));
    });
  });
  return paths;
}

void ExportPerfetto(Workspace& workspace, const Loaded& loaded, OutputFile& file,
                    const Query& query, Progress* progress) {
  const Run& run = OnlyRun(loaded);
  Nanos earliest = 0;
  for (const Digest& digest : run.digests)
    earliest = std::min(earliest, run.Aligned(digest, digest.info.span.start));
  PerfettoWriter writer(
      Interruptible(progress, [&](std::string_view bytes) { file.Write(bytes); }));
  for (const Part& part : ChosenParts(loaded, query)) {
    const Digest& digest = *part.digest;
    const auto open = workspace.Open(digest);
    writer.Add(
        open->trace, Cut(open->facts, query.steps, part.within),
        digest.WorkerName() + (digest.window > 0 ? fmt::format(", window {}", digest.window) : ""),
        run.Aligned(digest, 0) - earliest);
  }
}

}  // namespace

void CheckExport(const ExportRequest& request) {
  if (!IsAnyOf(request.to, {"kineto", "perfetto", "html"}))
    throw UsageError(
        fmt::format("There is no format \"{}\". Choose from: kineto, perfetto, html.", request.to));
  if (request.to != "kineto") OutputFile::CheckFree(request.output, request.force);
}

std::vector<std::string> Export(Workspace& workspace, const ExportRequest& request,
                                const Query& query, Progress* progress) {
  CheckExport(request);
  const auto loaded = workspace.snapshot();
  if (request.to == "kineto") return ExportKineto(workspace, *loaded, request, query, progress);
  workspace.CheckNotInputs({request.output});
  OutputFile file(request.output, request.force);
  if (request.to == "perfetto") {
    ExportPerfetto(workspace, *loaded, file, query, progress);
  } else {
    file.Write(OfflineReport(workspace.Load(query, ReportTables(), progress), query));
  }
  file.Commit();
  return {request.output};
}

Interval ParseTimeRange(std::string_view text) {
  const std::vector<std::string_view> ends = Split(text, '-');
  const std::optional<Nanos> start = ParseDuration(ends.front());
  const std::optional<Nanos> end = ParseDuration(ends.back());
  if (ends.size() != 2 || !start || !end || *start >= *end)
    throw UsageError(fmt::format(
        "\"{}\" is no time range. Write it like 120ms-1.5s, counting from the run's first event.",
        text));
  return {*start, *end};
}

}  // namespace stepscope
