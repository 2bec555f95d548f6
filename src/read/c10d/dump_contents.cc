#include "read/c10d/dump_contents.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "read/limits.h"

namespace stepscope {

void DumpContents::AddGroup(std::string_view name, std::string_view description,
                            std::string_view ranks) {
  listed_bytes += ranks.size();
  if (groups.size() == kMostGroups || listed_bytes > kMaxValueBytes)
    throw Error("lists more process groups or ranks than any job has. Dump it again.");
  groups.push_back({std::string(texts[Intern(name)]), std::string(texts[Intern(description)]),
                    IntegersIn(ranks)});
}

StringId DumpContents::LineOf(std::string_view function, std::string_view file, std::int64_t line) {
  constexpr std::size_t kLongestPath = 4096;
  if (file.size() > kLongestPath || !(file.ends_with(".py") || file.starts_with('<')) ||
      file.starts_with("<frozen") || file.starts_with("torch/") || Contains(file, "/torch/") ||
      (Contains(file, "/lib/python") && !Contains(file, "-packages/")))
    return 0;
  const std::string_view base = file.substr(file.rfind('/') + 1);
  if (IsAnyOf(base, {"distributed_c10d.py", "c10d_logger.py"})) return 0;
  return Intern(fmt::format("{} ({}:{})", function.substr(0, 100), base, line));
}

}  // namespace stepscope
