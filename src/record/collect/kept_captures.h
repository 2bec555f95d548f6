#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "record/collect/tick_clock.h"
#include "record/segment.h"

namespace stepscope {

// The calls that went into one or more graphs, as a trace of their own in Kineto JSON.
struct KeptCapture {
  Nanos start = 0;  // On the wall clock.
  std::string trace;
};
using KeptCaptures = std::deque<std::shared_ptr<const KeptCapture>>;

// Copies the captures of CUDA graphs out of a ring, since they are replayed long after it has lost
// them. When they outgrow the bound, the oldest go.
class CaptureKeeper {
 public:
  void Follow(const SegmentHeader& header, std::size_t chunks, const TickClock& clock);
  [[nodiscard]] const KeptCaptures& kept() const { return kept_; }

 private:
  struct Mark {
    Nanos time = 0;
    bool is_end = false;
    Nanos seen = 0;  // On the steady clock.
  };

  std::vector<Interval> TakeSettledSpans();

  Word marks_read_ = 0;
  std::vector<Mark> marks_;
  KeptCaptures kept_;
  std::size_t bytes_ = 0;
};

}  // namespace stepscope
