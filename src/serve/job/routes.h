#pragma once

#include <optional>

#include "serve/request.h"
#include "workspace/workspace.h"

namespace stepscope {

// The routes of web/src/protocol/job.ts. Null if `path` is none of them.
[[nodiscard]] std::optional<Reply> AnswerJob(std::string_view path, Workspace& workspace,
                                             const Workspace::Snapshot& snapshot,
                                             const Parameters& parameters);

// Each returns JSON.
[[nodiscard]] std::string ScheduleRoute(Workspace& workspace, const Loaded& loaded,
                                        const Parameters& parameters);
[[nodiscard]] std::string HistoryRoute(Workspace& workspace, const Loaded& loaded,
                                       const Parameters& parameters);
[[nodiscard]] std::string EndingRoute(Workspace& workspace, const Loaded& loaded,
                                      const Parameters& parameters);

}  // namespace stepscope
