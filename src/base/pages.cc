#include "base/pages.h"

#include <cstdlib>
#include <cstring>
#include <new>

#include "base/huge_pages.h"

// Sanitizers check only memory that comes from malloc.
#if defined(__linux__) && !defined(STEPSCOPE_SANITIZE)
#include <sys/mman.h>
#define STEPSCOPE_MAP_PAGES
#endif

namespace stepscope {
namespace {

#ifdef STEPSCOPE_MAP_PAGES
bool IsMapped(std::size_t size) { return size >= kHugePage / 2; }

Pages GrowMapping(Pages old, std::size_t size) {
  size = (size + kHugePage - 1) / kHugePage * kHugePage;
  void* data = IsMapped(old.size) ? mremap(old.data, old.size, size, MREMAP_MAYMOVE)
                                  : mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) throw std::bad_alloc();
  madvise(data, size, MADV_HUGEPAGE);
  if (!IsMapped(old.size) && old.data != nullptr) {
    std::memcpy(data, old.data, old.size);
    std::free(old.data);
  }
  return {data, size};
}
#endif

}  // namespace

Pages GrowPages(Pages old, std::size_t size) {
#ifdef STEPSCOPE_MAP_PAGES
  if (IsMapped(size)) return GrowMapping(old, size);
#endif
  void* data = std::realloc(old.data, size);
  if (data == nullptr) throw std::bad_alloc();
  return {data, size};
}

void FreePages(Pages pages) noexcept {
#ifdef STEPSCOPE_MAP_PAGES
  if (IsMapped(pages.size)) {
    munmap(pages.data, pages.size);
    return;
  }
#endif
  std::free(pages.data);
}

}  // namespace stepscope
