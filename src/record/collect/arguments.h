#pragma once

#include <string>
#include <string_view>

namespace stepscope {

// A record's arguments as Kineto's JSON members, each after a comma. Empty if they are damaged.
[[nodiscard]] std::string ArgumentMembers(std::string_view arguments);

}  // namespace stepscope
