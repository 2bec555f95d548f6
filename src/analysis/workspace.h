#pragma once

#include <map>
#include <memory>

#include "analysis/load.h"
#include "base/recent_cache.h"
#include "read/store.h"

namespace stepscope {

// A trace in memory with what analyses have worked out about it.
struct OpenTrace {
  OpenTrace(Trace read, Query asked, int threads)
      : trace(std::move(read)), query(std::move(asked)), facts(trace, query, threads) {}

  Trace trace;
  Query query;
  Facts facts;
};

// Traces that are asked about again and again. Keeps every file's digest, and as many whole traces
// as fit in a budget. Safe on any thread.
class Workspace {
 public:
  // Of `settings`, only what is no choice counts: the step marker and the peaks.
  Workspace(std::unique_ptr<Store> store, const Query& settings, ReadOptions options,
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
  [[nodiscard]] const Query& settings() const { return settings_; }
  [[nodiscard]] int threads() const { return options_.threads; }

  [[nodiscard]] std::shared_ptr<const OpenTrace> Open(const Digest& digest);

  // One of the snapshot's runs, ready for building `tables` under `query`. Here the query's
  // instants are on the run's aligned clock.
  [[nodiscard]] Run Prepare(const Run& run, std::span<const TableSpec* const> tables,
                            const Query& query, Progress* progress = nullptr);
  // Likewise all of them, as the function Load would give them.
  [[nodiscard]] Loaded Load(const Query& query, std::span<const TableSpec* const> tables,
                            Progress* progress = nullptr);

  // Throws Error if writing to one of the paths would replace a trace.
  void CheckNotInputs(const std::vector<std::string>& paths) const;

 private:
  struct File {
    Candidate candidate;
    Outcome outcome;
  };
  std::shared_ptr<const OpenTrace> Open(const Candidate& file, const ReadOptions& options);
  [[nodiscard]] Candidate CandidateOf(const Digest& digest) const;

  std::unique_ptr<Store> store_;
  Query settings_;
  ReadOptions options_;
  RecentCache<OpenTrace> traces_;
  std::shared_ptr<const OpenTrace> standard_input_;  // Cannot be read twice.

  std::mutex refreshing_;
  mutable std::mutex mutex_;
  std::map<std::string, File> files_;  // By the name in their digests.
  std::shared_ptr<const Snapshot> snapshot_ = std::make_shared<Snapshot>();
};

}  // namespace stepscope
