#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "findings/engine/inquiry.h"

namespace stepscope {

// A pipeline's stages, and what evening them or shrinking its bubble would save.
struct Pipeline {
  struct Stage {
    [[nodiscard]] Nanos Work() const { return std::reduce(work.begin(), work.end()); }

    std::size_t number = 0;
    std::array<Nanos, kPasses> work{};  // In a step of its median rank.
    std::int64_t passes = 0;            // Forward ones, likewise.
    Nanos wait = 0;                     // For other stages, in the mean.
    // In a step, the Python around its operators, which is the same for a micro-batch of any size.
    // 0 with a GPU, whose host runs ahead.
    Nanos overhead = 0;
    StepRef example;
    std::size_t ranks = 0;
  };

  explicit Pipeline(const Inquiry& inquiry);

  std::vector<Stage> stages;  // Those whose traces are there. Empty if the job is no pipeline.
  std::size_t depth = 0;      // Likewise 0.
  Nanos evening_saves = 0;
  Nanos bubble_saves = 0;
  Nanos doubling_costs = 0;  // The overhead of twice the micro-batches.
};

}  // namespace stepscope
