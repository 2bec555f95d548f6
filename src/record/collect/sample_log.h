#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/string_pool.h"
#include "base/time.h"
#include "record/segment.h"

namespace stepscope {

// What was seen of one process from outside, for a stretch of time. It needs no other block.
// Times are ticks.
struct SampleBlock {
  // A stack is its innermost call. The first call stands for the empty stack.
  struct Call {
    std::uint32_t caller = 0;
    StringId name = 0;
  };
  // Consecutive samples of a thread that were equal.
  struct Stretch {
    Word start = 0;
    Word end = 0;
    std::int32_t thread = 0;
    std::int32_t awaited = 0;  // The thread whose GIL it waited for; -1 if unknown, 0 for none.
    std::uint32_t stack = 0;
    std::uint32_t samples = 0;
  };
  struct ThreadTimes {
    Word ticks = 0;
    std::int32_t thread = 0;
    Nanos running = 0;
    Nanos queued = 0;
    Nanos gil_held = -1;  // Both negative for a thread that is not Python's.
    Nanos gil_wait = -1;
  };
  struct Processors {
    Word ticks = 0;
    double cores = 0;
    std::int32_t threads = 0;
    std::int32_t job_runnable_threads = -1;  // Negative if unknown, as are the next.
    std::int32_t intra_op_threads = -1;
    Nanos throttled = -1;
  };

  [[nodiscard]] std::size_t Bytes() const;

  Word first = ~Word{0};
  Word last = 0;
  StringPool names;
  std::size_t name_bytes = 0;
  std::vector<Call> calls{1};
  std::vector<Stretch> stretches;  // Each thread's are in order.
  std::vector<Word> sampled;
  std::vector<Word> torn;
  std::vector<ThreadTimes> times;
  std::vector<Processors> processors;
  std::map<std::int32_t, std::string> thread_names;
};

struct LastFrame {
  std::string name;
  int line = 0;
};
using LastStacks = std::map<std::int32_t, std::vector<LastFrame>>;  // Outermost first.

// A private copy of a log.
struct Samples {
  std::vector<std::shared_ptr<const SampleBlock>> blocks;  // Oldest first.
  Word horizon = 0;  // Samples before it have made room for later ones.
  LastStacks last_stacks;
  Nanos interval = 0;   // As asked for.
  std::string problem;  // Why there are no stacks.
};

// The latest samples of a process, in bounded memory. A thread that stays where it is takes none.
class SampleLog {
 public:
  struct Frame {
    const std::string* name = nullptr;  // Must stay until the thread's next stack, or its end.
    int line = 0;
  };

  explicit SampleLog(std::size_t most_bytes) : most_bytes_(most_bytes) {}

  void AddSample(Word ticks, bool is_torn);
  void AddStack(Word ticks, std::int32_t thread, std::span<const Frame> stack,
                std::int32_t awaited);
  // It was not there at `ticks`.
  void EndThread(Word ticks, std::int32_t thread);
  // Every living thread's, each time. Only what has changed is kept.
  void AddTimes(const SampleBlock::Processors& processors,
                std::span<const SampleBlock::ThreadTimes> threads);
  void Name(std::int32_t thread, const std::string& name);

  [[nodiscard]] Samples Copy() const;

 private:
  struct OpenStretch {
    SampleBlock::Stretch stretch;  // It ends at its last sample.
    std::vector<Frame> stack;
  };
  struct LatestTimes {
    SampleBlock::ThreadTimes times;
    bool is_stored = false;
  };

  std::uint32_t Intern(std::span<const Frame> stack);
  void Touch(Word ticks);
  void CloseBlock();

  std::size_t most_bytes_;
  std::size_t bytes_ = 0;
  Word horizon_ = 0;
  std::deque<std::shared_ptr<const SampleBlock>> closed_;
  SampleBlock block_;
  std::unordered_map<Word, std::uint32_t> known_calls_;  // By caller and name.
  std::map<std::int32_t, OpenStretch> open_;
  std::map<std::int32_t, LatestTimes> latest_times_;
};

}  // namespace stepscope
