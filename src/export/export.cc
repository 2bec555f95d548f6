#include "export/export.h"

#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "base/error.h"
#include "base/output_file.h"
#include "base/text.h"
#include "base/units.h"
#include "base/utf8.h"
#include "export/cut.h"
#include "facts/steps/carried_steps.h"
#include "read/read_trace.h"
#include "serve/html.h"
#include "serve/report_data.h"
#include "workspace/choice.h"
#include "write/gzip.h"
#include "write/kineto.h"
#include "write/perfetto.h"

namespace stepscope {
namespace {

namespace fs = std::filesystem;

struct Piece {
  const Run* run;
  const RunFile* file;
  Extent extent;  // On the file's clock.
};

std::vector<Piece> ChosenPieces(const Loaded& loaded, const Query& query) {
  std::vector<Piece> pieces;
  for (const Run& run : loaded.runs) {
    for (const RunFile& file : run.files) {
      const Extent extent = file.ExtentOf(query);
      const bool has_step = extent.Chooses(nullptr) || !ChosenSteps(file, query).empty();
      if (file.IsChosen(query) && has_step &&
          (!extent.range || extent.range->Overlap(file.info().span) > 0))
        pieces.push_back({&run, &file, extent});
    }
  }
  if (pieces.empty())
    throw Error(
        "No trace has the chosen ranks, steps, phase and time. The steps table lists what there "
        "is.");
  return pieces;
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
  const std::vector<Piece> pieces = ChosenPieces(loaded, query);
  std::vector<std::string> paths;
  std::set<fs::path> taken;
  for (const Piece& piece : pieces) {
    const fs::path folder = request.output / FolderOf(*piece.run, loaded);
    fs::path path = folder / (StemOf(piece.file->info().file) + ".pt.trace.json.gz");
    for (int twin = 2; !taken.insert(path).second; ++twin)
      path = folder / fmt::format("{}-{}.pt.trace.json.gz", StemOf(piece.file->info().file), twin);
    OutputFile::CheckFree(paths.emplace_back(path), request.force);
  }
  workspace.CheckNotInputs(paths);
  std::vector<Candidate> files;
  files.reserve(pieces.size());
  for (const Piece& piece : pieces) files.push_back(workspace.CandidateOf(*piece.file));
  const int most_files = std::min(workspace.threads(), 4);
  ForEachFile(files, {.threads = most_files}, [&](std::size_t index, const ReadOptions& share) {
    std::error_code reported_by_open;
    fs::create_directories(fs::path(paths[index]).parent_path(), reported_by_open);
    const auto open = workspace.Open(*pieces[index].file);
    const Extent& extent = pieces[index].extent;
    const std::vector<bool> kept = Cut(open->facts, extent);
    std::optional<std::pair<std::string, std::string>> steps;
    if (!extent.is_all()) steps.emplace(kCarriedStepsKey, CarrySteps(open->facts, extent, kept));
    const int threads = workspace.threads() * share.threads / most_files;
    WriteGzipFile(paths[index], request.force, threads, [&](const Output& output) {
      WriteKineto(open->trace, kept, Interruptible(progress, output), steps);
    });
  });
  return paths;
}

void ExportPerfetto(Workspace& workspace, const Loaded& loaded, OutputFile& file,
                    const Query& query, Progress* progress) {
  const Run& run = OnlyRun(loaded);
  Nanos earliest = 0;
  for (const RunFile& trace : run.files)
    earliest = std::min(earliest, trace.Aligned(trace.info().span.start));
  PerfettoWriter writer(
      Interruptible(progress, [&](std::string_view bytes) { file.Write(bytes); }));
  for (const Piece& piece : ChosenPieces(loaded, query)) {
    const RunFile& trace = *piece.file;
    const auto open = workspace.Open(trace);
    writer.Add(
        open->trace, Cut(open->facts, piece.extent),
        trace.info().Label() + (trace.window > 0 ? fmt::format(", window {}", trace.window) : ""),
        trace.Aligned(0) - earliest);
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
  CheckChoice(loaded->runs, query);
  if (request.to == "kineto") return ExportKineto(workspace, *loaded, request, query, progress);
  workspace.CheckNotInputs({request.output});
  OutputFile file(request.output, request.force);
  if (request.to == "perfetto") {
    ExportPerfetto(workspace, *loaded, file, query, progress);
  } else {
    file.Write(OfflineReport(ReportData(workspace, query, progress)));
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
