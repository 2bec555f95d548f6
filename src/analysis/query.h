#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "analysis/selection.h"

namespace stepscope {

// What the user chose to look at. Everything here can change a number.
struct Query {
  Selection ranks;
  Selection steps;
  std::vector<std::string> group_by;

  [[nodiscard]] bool GroupsBy(std::string_view grouping) const {
    return std::ranges::find(group_by, grouping) != group_by.end();
  }
};

}  // namespace stepscope
