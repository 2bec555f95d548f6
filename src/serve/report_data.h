#pragma once

#include <string>

#include "workspace/workspace.h"

namespace stepscope {

// What an exported page has in place of a server, as web/src/protocol/report.ts describes it.
[[nodiscard]] std::string ReportData(Workspace& workspace, const Query& query, Progress* progress);

}  // namespace stepscope
