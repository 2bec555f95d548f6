#include "base/version.h"

namespace stepscope {

// CMake reads the project's version from this line, and so does the Python package's build.
std::string_view Version() { return "0.1.0"; }

}  // namespace stepscope
