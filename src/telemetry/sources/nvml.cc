#include "telemetry/sources/nvml.h"

#include <dlfcn.h>

namespace stepscope::nvml {

void* Find(const char* name) {
  // Never closed, since the driver may have threads running in it.
  void* library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  return library == nullptr ? nullptr : dlsym(library, name);
}

}  // namespace stepscope::nvml
