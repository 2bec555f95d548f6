#pragma once

#include "read/pickle/pickle_reader.h"
#include "read/reader.h"

namespace stepscope {

// The two forms in which c10d's flight recorder dumps a rank's last collectives.
[[nodiscard]] PickledFormat PickledDumpFormat();
[[nodiscard]] Reader JsonDumpReader();

}  // namespace stepscope
