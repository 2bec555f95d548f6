#pragma once

#include <string>
#include <string_view>

#include "trace/trace.h"

namespace stepscope {

// Profiles that have no reader. Each function gives a refusal that can follow the file's name, or
// nothing if the file is none of them.

[[nodiscard]] std::string ForeignByHead(std::string_view head);
// For a file that no reader takes. Protobuf has no magic number, and its head may not tell.
[[nodiscard]] std::string ForeignByName(std::string_view name);
// Chrome traces of other profilers, whose device work would pass for operators.
[[nodiscard]] std::string ForeignByEvents(const Trace& trace);

[[nodiscard]] std::string RefuseForeign(std::string_view what, std::string_view way_out);
// Such a file is worth a warning, but the traces beside it have lost nothing.
[[nodiscard]] bool IsForeignRefusal(std::string_view message);

}  // namespace stepscope
