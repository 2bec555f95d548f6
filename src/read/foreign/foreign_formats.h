#pragma once

#include <string_view>

#include "base/error.h"
#include "trace/trace.h"

namespace stepscope {

// A profile that has no reader. The message can follow the file's name.
class ForeignFormat : public Error {
 public:
  ForeignFormat(std::string_view what, std::string_view way_out);
};

// Each of these throws ForeignFormat if the file is one.

void RefuseForeignByHead(std::string_view head);
// For a file that no reader takes. Protobuf has no magic number, and its head may not tell.
void RefuseForeignByName(std::string_view name);
// Chrome traces of other profilers, whose device work would pass for operators.
void RefuseForeignByEvents(const Trace& trace);

}  // namespace stepscope
