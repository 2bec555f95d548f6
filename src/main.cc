#include <cstdlib>
#include <new>

#include "base/huge_pages.h"
#include "cli/program.h"

// Gives the standard containers huge pages too. Only a program may replace these, not a library.
#ifndef STEPSCOPE_SANITIZE
void* operator new(std::size_t size) {
  void* const data = std::malloc(size == 0 ? 1 : size);
  if (data == nullptr) throw std::bad_alloc();
  stepscope::PreferHugePages(data, size);
  return data;
}
void operator delete(void* data) noexcept { std::free(data); }
void operator delete(void* data, std::size_t /*size*/) noexcept { std::free(data); }
#endif

int main(int argc, char** argv) { return stepscope::RunProgram(argc, argv); }
