#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "digest/digest.h"
#include "trace/snapshot_marks.h"

namespace stepscope {

struct StepMatch {
  std::size_t job_step = 0;   // The same on all ranks for steps that they took together.
  std::optional<Nanos> wait;  // For other ranks, in collectives.
};

// One rank's part in a meeting: a collective, or a send with its receive.
//
//   its span   [ lead ............ | transfer ... | the rest ]
//                                  ^ the last rank arrives
//
// There is a rest only where a range stays open until the host asks for its result, or where a
// batch goes on for another of its transfers.
struct CollectiveMatch {
  static constexpr std::uint32_t kUnmatched = ~std::uint32_t{0};

  std::uint32_t ranks = 1;  // On how many it was found.
  std::uint32_t last_worker = 0;
  std::optional<Nanos> wait;           // The part of its span before the last rank arrived.
  std::uint32_t meeting = kUnmatched;  // Numbers the run's meetings from 0.
  Nanos lead = 0;  // Longer than the span if it ended without waiting for the others.
  Nanos transfer = 0;
};

// What only the whole run tells about one trace. It never depends on a query.
struct Matches {
  std::vector<StepMatch> steps;              // As in the digest.
  std::vector<CollectiveMatch> collectives;  // Likewise.
  std::vector<Defect> defects;
  // By shape: its peer, also where only the other ranks tell who that is.
  std::vector<std::optional<std::int64_t>> peers;
};

// A defect of the run as a whole, or of a file that is not part of it.
struct RunDefect {
  std::string file;
  Defect defect;
};

// One trace at its place in a run.
struct RunFile {
  [[nodiscard]] const TraceInfo& info() const { return digest->info; }

  // One of its times as nanoseconds from the run's first event.
  [[nodiscard]] Nanos SinceStart(Nanos time) const { return time + shift; }
  // The same, on the first rank's clock.
  [[nodiscard]] Nanos Aligned(Nanos time) const {
    return SinceStart(time) - clock_offset.value_or(0);
  }

  [[nodiscard]] bool IsChosen(const Query& query) const {
    return query.files.ranks.Holds(info().rank) && query.files.workers.Holds(worker) &&
           query.files.windows.Holds(window);
  }
  [[nodiscard]] Extent ExtentOf(const Query& query) const {
    return query.OnOwnClock(Aligned(0)).extent;
  }

  DigestPtr digest;
  std::shared_ptr<const Matches> matches;
  std::size_t worker = 0;   // Numbers the run's ranks, and its processes without one, from 0.
  std::string worker_name;  // Of its process. A worker that was restarted has several.
  std::size_t replica = 0;  // Numbers the copies of a job that each count their ranks from 0.
  std::int64_t window = 0;  // Numbers the times traced, the same on all ranks.
  Nanos shift = 0;
  std::optional<Nanos> clock_offset;  // How far its clock is ahead of the first rank's.
};

// The traces of one job. A copy is cheap, and may be given other digests of the same traces.
struct Run {
  // Numbers the workers and windows, and matches their steps and collectives.
  Run(std::string run_name, std::vector<DigestPtr> digests, std::vector<RunDefect> noted = {});

  [[nodiscard]] bool HasDefect(std::string_view kind) const {
    return std::ranges::any_of(defects,
                               [&](const RunDefect& own) { return own.defect.kind == kind; });
  }
  // Memory snapshots alone, which have no steps.
  [[nodiscard]] bool IsOfSnapshots() const {
    return !files.empty() && IsMemorySnapshot(files[0].info());
  }
  [[nodiscard]] std::size_t IndexOf(const RunFile& file) const { return &file - files.data(); }

  std::string name;
  std::vector<RunFile> files;  // By worker, then window.
  std::vector<RunDefect> defects;
  std::size_t workers = 0;
  std::size_t job_steps = 0;
};

// A step of one rank.
struct StepRef {
  [[nodiscard]] std::size_t index() const { return step - file->digest->steps.data(); }
  [[nodiscard]] std::size_t sort() const { return SortOf(file->digest->steps, index()); }
  [[nodiscard]] std::size_t job_step() const { return file->matches->steps[index()].job_step; }
  [[nodiscard]] std::optional<Nanos> wait() const { return file->matches->steps[index()].wait; }

  const RunFile* file = nullptr;
  const Step* step = nullptr;
};

// Whether or not the file itself is chosen.
[[nodiscard]] std::vector<StepRef> ChosenSteps(const RunFile& file, const Query& query);

// The chosen ranks' steady steps of the main phase. Failing those their warm-ups, then their cut
// steps, and last the traces that have no steps. Of each file it takes all chosen steps of a
// StepSort, or none.
[[nodiscard]] std::vector<StepRef> StepsForMeans(const Run& run, const Query& query);

}  // namespace stepscope
