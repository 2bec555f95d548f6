#pragma once

#include <deque>
#include <mutex>

#include "serve/replies.h"
#include "workspace/workspace.h"

namespace stepscope {

// Runs the page's queries, and keeps their results for paging. Safe on any thread.
class SqlRoutes {
 public:
  [[nodiscard]] Reply Answer(Workspace& workspace, const Workspace::Snapshot& snapshot,
                             const Parameters& parameters);
  // Ends the query with that id, even if it has yet to arrive.
  [[nodiscard]] Reply Stop(const Parameters& parameters);
  // Of every table, as a query sees them.
  [[nodiscard]] static Reply Columns();

 private:
  [[nodiscard]] bool IsStopped(const std::string& id);

  std::mutex mutex_;
  std::deque<std::string> stopped_;  // The latest ids.
  RecentCache<Table> results_{kCachedBytes, BytesOf};
};

}  // namespace stepscope
