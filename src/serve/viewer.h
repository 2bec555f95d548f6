#pragma once

#include "serve/sql_routes.h"
#include "serve/timeline/routes.h"
#include "serve/what_if_route.h"
#include "workspace/comparison.h"
#include "workspace/workspace.h"

namespace stepscope {

// Answers the page's requests, whatever carries them. Safe on any thread.
class Viewer {
 public:
  // `arguments` are the paths that the user named, whose order says which run came before which.
  explicit Viewer(std::shared_ptr<Workspace> workspace, std::vector<std::string> arguments = {});

  // `path` is relative to the page, which is "". Never throws: a failure is a reply too.
  [[nodiscard]] Reply Answer(std::string_view path, const Parameters& parameters);

 private:
  Reply Route(std::string_view path, const Parameters& parameters);
  Reply StateRoute();
  Reply TableRoute(const Workspace::Snapshot& snapshot, const Parameters& parameters);
  Reply DiffRoute(const Workspace::Snapshot& snapshot, const Parameters& parameters);

  std::shared_ptr<Workspace> workspace_;
  std::vector<std::string> arguments_;
  SqlRoutes sql_;
  TimelineRoutes timeline_;
  WhatIfRoute what_if_;
  RecentCache<Table> tables_;
  RecentCache<Comparison> comparisons_;
};

}  // namespace stepscope
