#include "record/collect/history.h"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "base/sort.h"
#include "record/collect/call_joiner.h"

namespace stepscope {

namespace {

constexpr Word kNoTicks = ~Word{0};

// Calls `visit` with each record's first word and place, until it returns false. Returns whether
// the records that it reached were whole.
template <typename Visit>
bool ForEachRecord(std::span<const Word> words, Visit visit) {
  for (std::size_t at = 0; at < words.size();) {
    const Word head = words[at];
    const std::size_t size = WordsIn(head);
    if (size == 0 || size > words.size() - at) return false;
    if (!visit(head, at)) break;
    at += size;
  }
  return true;
}

// When the first call in a part began or ended. Its other records follow in the order of time.
Word FirstBoundaryIn(std::span<const Word> words) {
  Word ticks = kNoTicks;
  ForEachRecord(words, [&](Word head, std::size_t at) {
    const auto kind = static_cast<RecordKind>(head);
    if (kind == RecordKind::kBegin || kind == RecordKind::kNumbered || kind == RecordKind::kEnd)
      ticks = words[at + 1];
    return ticks == kNoTicks;
  });
  return ticks;
}

class Decoder {
 public:
  explicit Decoder(const Snapshot& snapshot) : snapshot_(snapshot) {}

  History Run() {
    const std::vector<Snapshot::Part>& parts = snapshot_.parts;
    std::vector<Word> earliest_from(parts.size() + 1, kNoTicks);
    std::size_t words = 0;
    for (std::size_t index = parts.size(); index-- > 0;) {
      earliest_from[index] =
          std::min(earliest_from[index + 1], FirstBoundaryIn(parts[index].view()));
      words += parts[index].view().size();
    }
    constexpr std::size_t kWordsOfCall = 5;
    history_.calls.reserve(words / kWordsOfCall);
    for (std::size_t index = 0; index < parts.size(); ++index) {
      joiner_.Promise(earliest_from[index], earliest_from[index + 1]);
      ReadPart(parts[index]);
    }
    joiner_.Finish();
    IndexCalls();
    SortRuns(history_.step_ends, [](const auto& a, const auto& b) { return a.ticks < b.ticks; });
    return std::move(history_);
  }

 private:
  void ReadPart(const Snapshot::Part& part) {
    texts_.fill(0);
    is_growing_ = part.is_growing;
    const std::span<const Word> words = part.view();
    const bool is_whole = ForEachRecord(words, [&](Word head, std::size_t at) {
      ReadRecord(head, &words[at], at);
      return true;
    });
    if (!is_whole) ++history_.damaged_parts;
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

  void ReadRecord(Word head, const Word* words, std::size_t place) {
    const Word first = head >> 8;
    switch (const auto kind = static_cast<RecordKind>(head)) {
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
        if (Counts(words[1]) || words[1] <= snapshot_.horizon) joiner_.End(first, words[1]);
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
    joiner_.Begin(words[2],
                  {words[1], 0, is_numbered ? static_cast<std::int64_t>(words[3] >> 16) : -1,
                   TextAt(words[0] >> 8), TextAt(words[0] >> 24), thread_,
                   static_cast<std::uint16_t>(is_numbered ? words[3] : 0),
                   (flags & kIsAnnotation) != 0, (flags & kIsBackward) != 0});
  }

  // Lists the annotations. Also numbers the engine's work around a node as torch.profiler does, so
  // that it counts towards the forward operator.
  void IndexCalls() {
    std::unordered_map<std::uint32_t, History::Call*> previous;
    History::Call* last = nullptr;
    for (History::Call& call : history_.calls) {
      if (call.is_annotation)
        history_.annotations.push_back(static_cast<std::uint32_t>(&call - history_.calls.data()));
      History::Call* outer = std::exchange(last, &call);
      if (outer != nullptr && outer->thread != call.thread) {
        previous[outer->thread] = outer;
        outer = previous[call.thread];
      }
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
  CallJoiner joiner_{history_.calls};
  std::array<StringId, Chunk::kWords> texts_{};
  std::uint32_t thread_ = 0;
  bool is_growing_ = false;
};

}  // namespace

History Decode(const Snapshot& snapshot) { return Decoder(snapshot).Run(); }

}  // namespace stepscope
