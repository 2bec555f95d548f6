#include "serve/job/routes.h"

#include "serve/replies.h"

namespace stepscope {

std::optional<Reply> AnswerJob(std::string_view path, Workspace& workspace,
                               const Workspace::Snapshot& snapshot, const Parameters& parameters) {
  const auto route = path == "api/schedule"  ? ScheduleRoute
                     : path == "api/history" ? HistoryRoute
                     : path == "api/ending"  ? EndingRoute
                                             : nullptr;
  if (route == nullptr) return std::nullopt;
  return JsonReply(route(workspace, snapshot, parameters));
}

}  // namespace stepscope
