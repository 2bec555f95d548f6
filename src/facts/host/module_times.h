#pragma once

#include <functional>

#include "facts/facts.h"

namespace stepscope {

// A module's own time, without that of the modules inside it.
struct ModuleTimes {
  void operator+=(const ModuleTimes& other) {
    calls += other.calls;
    operators += other.operators;
    host += other.host;
    device += other.device;
    backward_host += other.backward_host;
    backward_device += other.backward_device;
    recompute_host += other.recompute_host;
    recompute_device += other.recompute_device;
  }

  std::int64_t calls = 0;
  std::int64_t operators = 0;
  Nanos host = 0;
  Nanos device = 0;
  Nanos backward_host = 0;
  Nanos backward_device = 0;
  Nanos recompute_host = 0;
  Nanos recompute_device = 0;
};

// Calls `visit` with each piece of time, its node in Modules, and the host event it belongs to.
void ForEachModuleTime(
    const Facts& facts,
    const std::function<void(std::uint32_t, EventId, const ModuleTimes&)>& visit);

}  // namespace stepscope
