#include "record/collect/history.h"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "base/sort.h"

namespace stepscope {

namespace {

constexpr std::uint32_t kIsEnd = ~std::uint32_t{0};

class Decoder {
 public:
  explicit Decoder(const Snapshot& snapshot) : snapshot_(snapshot) {}

  History Run() {
    for (const Snapshot::Part& part : snapshot_.parts) ReadPart(part);
    JoinEnds();
    NumberEvaluations();
    SortRuns(history_.step_ends, [](const auto& a, const auto& b) { return a.ticks < b.ticks; });
    return std::move(history_);
  }

 private:
  struct CallBoundary {
    Word ticks;
    Word token;
    std::uint32_t call;  // Or kIsEnd.
  };

  void ReadPart(const Snapshot::Part& part) {
    texts_.fill(0);
    is_growing_ = part.is_growing;
    for (std::size_t at = 0; at < part.words.size();) {
      const std::size_t size = WordsIn(part.words[at]);
      if (size == 0 || size > part.words.size() - at) {
        ++history_.damaged_parts;
        return;
      }
      ReadRecord(&part.words[at], at);
      at += size;
    }
  }

  [[nodiscard]] StringId TextAt(Word field) const {
    return (field & kNoText) < texts_.size() ? texts_[field & kNoText] : 0;
  }

  bool Counts(Word ticks) {
    if (ticks <= snapshot_.horizon || ticks > snapshot_.until) return false;
    history_.first = std::min(history_.first, ticks);
    history_.last = std::max(history_.last, ticks);
    return true;
  }

  void ReadRecord(const Word* words, std::size_t place) {
    const Word first = words[0] >> 8;
    switch (const auto kind = static_cast<RecordKind>(words[0])) {
      case RecordKind::kText:
        texts_[place % texts_.size()] =
            history_.texts.Intern({reinterpret_cast<const char*>(words + 1), first});
        break;
      case RecordKind::kThread:
        thread_ = static_cast<std::uint32_t>(first >> 24);
        history_.thread_names[thread_] = TextAt(first);
        break;
      case RecordKind::kBegin:
      case RecordKind::kNumbered:
        AddCall(words, kind == RecordKind::kNumbered);
        break;
      case RecordKind::kEnd:
        if (Counts(words[1]) || words[1] <= snapshot_.horizon)
          boundaries_.push_back({words[1], first, kIsEnd});
        break;
      case RecordKind::kCounter:
        if (Counts(words[1]))
          history_.counters.push_back(
              {words[1], std::bit_cast<double>(words[2]), TextAt(first), thread_});
        break;
      case RecordKind::kStep:
        if (Counts(words[1])) history_.step_ends.push_back({words[1], first, thread_});
        break;
      case RecordKind::kAllocation:
        if (Counts(words[1]))
          history_.allocations.push_back(
              {words[1], words[2], static_cast<std::int64_t>(words[3]), words[4], words[5], thread_,
               static_cast<int>(first & 0xFF), static_cast<int>(((first >> 8) + 1) & 0xFF) - 1});
        break;
      case RecordKind::kCollection:
        // No sign of life: the interpreter also collects while it is torn down.
        if (words[1] > snapshot_.horizon && words[1] <= words[2] && words[2] <= snapshot_.until)
          history_.collections.push_back({words[1], words[2], first, thread_});
        break;
      case RecordKind::kActivity:
        if (words[1] <= words[2] && words[2] < Word{1} << 62)
          history_.activities.push_back(
              {{static_cast<Nanos>(words[1]), static_cast<Nanos>(words[2])},
               words[4],
               TextAt(first),
               TextAt(first >> 16),
               TextAt(first >> 32),
               static_cast<std::int32_t>(words[3] >> 32),
               static_cast<std::int32_t>(words[3])});
    }
  }

  void AddCall(const Word* words, bool is_numbered) {
    // A thread that is stuck keeps its last chunk, however much the others have written since.
    if (!Counts(words[1]) && !(is_growing_ && words[1] <= snapshot_.horizon)) return;
    const Word flags = words[0] >> 40;
    boundaries_.push_back({words[1], words[2], static_cast<std::uint32_t>(begun_.size())});
    begun_.push_back({words[1], 0, is_numbered ? static_cast<std::int64_t>(words[3] >> 16) : -1,
                      TextAt(words[0] >> 8), TextAt(words[0] >> 24), thread_,
                      static_cast<std::uint16_t>(is_numbered ? words[3] : 0),
                      (flags & kIsAnnotation) != 0, (flags & kIsBackward) != 0});
  }

  // In time order across threads, since a call may end on another, and tokens are used again.
  void JoinEnds() {
    SortRuns(boundaries_,
             [](const CallBoundary& a, const CallBoundary& b) { return a.ticks < b.ticks; });
    std::unordered_map<Word, std::uint32_t> open;
    for (const CallBoundary& boundary : boundaries_) {
      std::uint32_t& known = open.try_emplace(boundary.token, kIsEnd).first->second;
      if (known != kIsEnd && boundary.call == kIsEnd) begun_[known].end = boundary.ticks;
      if (known != kIsEnd && boundary.call != kIsEnd) begun_[known].start = 0;  // Its end was lost.
      known = boundary.call;
    }
    history_.calls.reserve(begun_.size());
    for (const CallBoundary& boundary : boundaries_) {
      if (boundary.call != kIsEnd && begun_[boundary.call].start != 0)
        history_.calls.push_back(begun_[boundary.call]);
    }
  }

  // As torch.profiler does, so that the engine's work around a node counts towards its forward
  // operator.
  void NumberEvaluations() {
    std::unordered_map<std::uint32_t, History::Call*> previous;
    for (History::Call& call : history_.calls) {
      History::Call* outer = std::exchange(previous[call.thread], &call);
      if (!call.is_backward || outer == nullptr ||
          !history_.texts[outer->name].starts_with("autograd::engine::evaluate_function: "))
        continue;
      outer->sequence = call.sequence;
      outer->autograd_thread = call.autograd_thread;
      outer->is_backward = true;
    }
  }

  const Snapshot& snapshot_;
  History history_;
  BigVector<History::Call> begun_;
  BigVector<CallBoundary> boundaries_;
  std::array<StringId, Chunk::kWords> texts_{};
  std::uint32_t thread_ = 0;
  bool is_growing_ = false;
};

}  // namespace

History Decode(const Snapshot& snapshot) { return Decoder(snapshot).Run(); }

}  // namespace stepscope
