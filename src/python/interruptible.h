#pragma once

#include <nanobind/nanobind.h>

#include <future>

#include "base/progress.h"

namespace stepscope {

// Runs `work(progress)` on a thread of its own, without the GIL. Python's signal handlers run
// meanwhile, and if one raises, as for Ctrl-C, the work is cancelled and that is raised instead.
template <typename Work>
auto Interruptible(Work work) {
  Progress progress;
  auto result = std::async(std::launch::async, [&] { return work(progress); });
  const auto wait = [&] {
    const nanobind::gil_scoped_release released;
    return result.wait_for(std::chrono::milliseconds(20)) == std::future_status::ready;
  };
  while (!wait()) {
    if (PyErr_CheckSignals() == 0) continue;
    const nanobind::python_error raised;
    progress.is_cancelled = true;
    while (!wait()) {
    }
    throw nanobind::python_error(raised);
  }
  return result.get();
}

}  // namespace stepscope
