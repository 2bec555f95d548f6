#pragma once

#include <nanobind/nanobind.h>

#include "read/store.h"

namespace stepscope {

// Traces that a Python object lists and opens, as stepscope._remote.RemoteStore does.
[[nodiscard]] std::unique_ptr<Store> PythonStore(std::vector<std::string> paths,
                                                 nanobind::object store);

}  // namespace stepscope
