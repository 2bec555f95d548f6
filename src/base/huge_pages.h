#pragma once

#ifdef __linux__
#include <sys/mman.h>
#endif

#include <cstddef>
#include <memory>

namespace stepscope {

inline constexpr std::size_t kHugePage = std::size_t{2} << 20;

// Asks for huge pages wherever they lie wholly in the block. A refusal costs only time.
inline void PreferHugePages([[maybe_unused]] void* data,
                            [[maybe_unused]] std::size_t size) noexcept {
#ifdef __linux__
  if (size >= kHugePage && std::align(kHugePage, kHugePage, data, size) != nullptr)
    madvise(data, size / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

}  // namespace stepscope
