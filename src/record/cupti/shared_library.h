#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace stepscope::cupti {

template <typename Function>
Function* Find(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

template <typename Function>
Function* Require(void* library, const char* name) {
  if (Function* function = Find<Function>(library, name)) return function;
  throw std::runtime_error(std::string("NVIDIA's libraries lack ") + name);
}

}  // namespace stepscope::cupti
