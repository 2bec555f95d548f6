#pragma once

#include <optional>
#include <string>

#include "record/python/layouts.h"
#include "record/python/remote_memory.h"

namespace stepscope::python {

struct FoundInterpreter {
  Address runtime = 0;
  Address code_type = 0;
  PythonLayout layout;
};

struct InterpreterSearch {
  std::optional<FoundInterpreter> found;
  std::string unsupported;  // Why the Python that is there cannot be read. Empty if none is there.
};

// Looks in the dynamic symbols of the process's program and of its libpython, as they are mapped.
// Stripped builds have those too, and the files may since have been deleted.
[[nodiscard]] InterpreterSearch FindInterpreter(RemoteMemory& memory);

}  // namespace stepscope::python
