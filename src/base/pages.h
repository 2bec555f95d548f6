#pragma once

#include <cstddef>

namespace stepscope {

// A block of raw memory that grows without copying where the system allows it. Large blocks ask
// for huge pages: faulting small ones in costs more than filling them.
struct Pages {
  void* data = nullptr;
  std::size_t size = 0;
};

// Returns at least `size` bytes that begin with the old contents. Throws std::bad_alloc.
[[nodiscard]] Pages GrowPages(Pages old, std::size_t size);
void FreePages(Pages pages) noexcept;

}  // namespace stepscope
