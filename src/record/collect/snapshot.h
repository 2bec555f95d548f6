#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "record/segment.h"

namespace stepscope {

// A private copy of a segment. The job wrote it, so nothing in it is trusted.
struct Snapshot {
  struct Part {
    [[nodiscard]] std::span<const Word> view() const { return lent.empty() ? words : lent; }

    bool is_growing = false;  // The last of a thread that lives.
    std::vector<Word> words;
    std::span<const Word> lent;  // In their place, a chunk of `lender`.
  };

  std::vector<Part> parts;  // Oldest first.
  Word horizon = 0;
  Word until = 0;  // Later records do not count.
  Word overwritten = 0;
  Word dropped = 0;
  std::vector<std::string> devices;
  std::string groups;      // A line for each.
  std::string unobserved;  // Why there are no operators.
  std::shared_ptr<const SegmentHeader> lender;
};

// Copies the chunks that may hold records since `from`, while the job writes on.
[[nodiscard]] Snapshot TakeSnapshot(const SegmentHeader& header, std::size_t chunks, Word from,
                                    Word until);
// The same without copying, for a process that has ended.
[[nodiscard]] Snapshot BorrowSnapshot(std::shared_ptr<const SegmentHeader> segment,
                                      std::size_t chunks, Word from, Word until);

}  // namespace stepscope
