#pragma once

#include <string>
#include <string_view>

namespace stepscope {

// The page that loads the bundle from a server.
[[nodiscard]] std::string ViewerPage();

// The viewer in one file with its ReportData, which asks nothing of any server.
[[nodiscard]] std::string OfflineReport(std::string_view data);

}  // namespace stepscope
