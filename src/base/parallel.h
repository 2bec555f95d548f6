#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>

namespace stepscope {

// The cores this process may use, which under Slurm or taskset is fewer than the machine has.
[[nodiscard]] int AvailableCores();

// Calls `task` with 0 to count - 1, in that order of starting, on up to `threads` threads
// including the caller's. Rethrows the first exception once all have stopped.
void ParallelFor(int threads, std::size_t count, const std::function<void(std::size_t)>& task);

void InParallel(int threads, std::initializer_list<std::function<void()>> tasks);

}  // namespace stepscope
