#pragma once

#include <sys/mman.h>

#include "record/job/ring.h"

namespace stepscope {

// A segment within this process.
struct TestSegment {
  explicit TestSegment(std::size_t count)
      : chunks(count),
        header(
            *static_cast<SegmentHeader*>(mmap(nullptr, SegmentBytes(count), PROT_READ | PROT_WRITE,
                                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))),
        ring(header, count, false) {}
  TestSegment(const TestSegment&) = delete;
  TestSegment& operator=(const TestSegment&) = delete;
  ~TestSegment() { munmap(&header, SegmentBytes(chunks)); }

  std::size_t chunks;
  SegmentHeader& header;
  Ring ring;
};

}  // namespace stepscope
