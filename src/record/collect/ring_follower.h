#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "record/segment.h"
#include "trace/step_log.h"

namespace stepscope {

// Reads each of a ring's records once, for the ends of steps and the spans of their main parts.
// This costs the job nothing. Times are ticks.
class RingFollower {
 public:
  struct StepEnd {
    Word number = 0;
    Word ticks = 0;
  };
  using PartTicks = std::array<Word, kStepParts>;

  RingFollower(const SegmentHeader& segment, std::size_t chunks)
      : segment_(&segment), finished_(chunks) {}

  // Hands over the ends that it found, in no order.
  void Look(Word now, std::vector<StepEnd>& ends);
  // For steps in their order, once a look has begun after their end. Null if records were lost.
  [[nodiscard]] std::optional<PartTicks> TakeParts(Word from, Word to);

 private:
  struct Span {
    Word start = 0;
    Word end = 0;
  };
  struct OpenCall {
    Word token = 0;
    Word start = 0;
    std::uint8_t part = 0;
  };
  struct Thread {
    std::vector<OpenCall> calls;
    int exclusive = 0;  // How many of them own all that they call.
  };
  // A chunk that may still grow.
  struct Cursor {
    Word generation = 0;
    std::uint32_t thread = 0;
    std::vector<Word> words;
    std::vector<std::uint8_t> parts;  // By the place of a name.
  };

  bool Follow(std::size_t index, Word generation, std::vector<StepEnd>& ends);
  void Begin(Cursor& cursor, Thread& thread, const Word* record);
  bool End(Thread& thread, Word token, Word ticks);
  void Tidy(Word now, bool has_lost);

  const SegmentHeader* segment_;
  std::vector<Word> finished_;  // By chunk, the last generation that was read to its end.
  std::map<std::size_t, Cursor> cursors_;
  std::map<std::uint32_t, Thread> threads_;
  std::vector<std::pair<Word, Word>> stray_ends_;  // Tokens and ticks, of other threads' calls.
  std::array<std::deque<Span>, kStepParts> spans_;
  std::array<Word, kStepParts> open_since_{};
  Word looked_ = 0;
  Word dropped_ = 0;
  Word known_from_ = 0;
};

}  // namespace stepscope
