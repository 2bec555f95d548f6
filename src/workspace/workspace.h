#pragma once

#include <deque>
#include <map>
#include <memory>

#include "base/recent_cache.h"
#include "read/store.h"
#include "workspace/load.h"

namespace stepscope {

class CaptureLibrary;

// A trace in memory with what analyses have worked out about it.
struct OpenTrace {
  OpenTrace(Trace read, const Settings& settings, int threads)
      : trace(std::move(read)), facts(trace, {.settings = settings}, threads) {}

  Trace trace;
  Facts facts;
};

// Traces that are asked about again and again. Keeps every file's digest, and as many whole traces
// as fit in a budget. Safe on any thread.
class Workspace {
 public:
  Workspace(std::unique_ptr<Store> store, Settings settings, ReadOptions options,
            std::size_t budget_bytes);

  // A quarter of the machine's memory.
  [[nodiscard]] static std::size_t DefaultBudget();

  // Reads the files that are new or have changed. Throws Error if a path is gone.
  void Refresh(Progress* progress = nullptr);

  // The runs as of the last refresh, with what the summary needs. There may be none.
  struct Snapshot : Loaded {
    std::int64_t version = 0;
  };
  [[nodiscard]] std::shared_ptr<const Snapshot> snapshot() const;
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] int threads() const { return options_.threads; }

  [[nodiscard]] std::shared_ptr<const OpenTrace> Open(const RunFile& file);

  // One of the snapshot's runs, ready for building `tables` under `query`. Reads only the
  // traces whose digests will not do.
  [[nodiscard]] Run Prepare(const Run& run, std::span<const TableSpec* const> tables,
                            const Query& query, Progress* progress = nullptr);
  // Likewise all of them, as the function Load would give them.
  [[nodiscard]] Loaded Load(const Query& query, std::span<const TableSpec* const> tables,
                            Progress* progress = nullptr);

  // Throws Error if writing to one of the paths would replace a trace.
  void CheckNotInputs(const std::vector<std::string>& paths) const;
  // Where the trace is kept. Throws Error if it is gone.
  [[nodiscard]] Candidate CandidateOf(const RunFile& file) const;
  // The recorder's step logs as of the last refresh, also those of jobs that have no trace yet.
  [[nodiscard]] std::vector<Candidate> StepLogFiles() const;

 private:
  struct File {
    Candidate candidate;
    Outcome outcome;
    std::vector<Candidate> captures;  // The files that hold the graphs which it replays.
  };
  using OpenFile = std::deque<OpenTrace>;

  [[nodiscard]] File FileOf(const RunFile& file) const;
  std::shared_ptr<const OpenFile> Open(const File& file, const ReadOptions& options);
  void DigestAll(const std::vector<File*>& files, Progress* progress);

  std::unique_ptr<Store> store_;
  Settings settings_;
  ReadOptions options_;
  RecentCache<OpenFile> traces_;
  std::shared_ptr<CaptureLibrary> library_;
  std::shared_ptr<const OpenFile> standard_input_;  // Cannot be read twice.

  std::mutex refreshing_;
  mutable std::mutex mutex_;
  std::map<std::string, File> files_;  // By the name in their digests.
  std::shared_ptr<const Snapshot> snapshot_ = std::make_shared<Snapshot>();
};

}  // namespace stepscope
