#include "record/collect/ring_follower.h"

#include <algorithm>
#include <utility>

#include "read/dialect/step_parts.h"
#include "record/collect/history.h"

namespace stepscope {
namespace {

constexpr std::uint8_t kInNoPart = kStepParts, kPartNotLookedUp = kStepParts + 1;
constexpr Word kNeverOpen = ~Word{0};

constexpr bool OwnsItsCalls(std::uint8_t part) {
  return part <= static_cast<std::uint8_t>(StepPart::kOptimizer);
}

std::uint8_t PartOfTextAt(std::span<const Word> words, std::size_t place) {
  const Word first = words[place];
  if (static_cast<RecordKind>(first) != RecordKind::kText || WordsIn(first) > words.size() - place)
    return kInNoPart;
  const std::optional<StepPart> part =
      StepPartNamed({reinterpret_cast<const char*>(words.data() + place + 1), first >> 8});
  return part ? static_cast<std::uint8_t>(*part) : kInNoPart;
}

}  // namespace

void RingFollower::Look(Word now, std::vector<StepEnd>& ends) {
  std::vector<std::pair<Word, std::size_t>> by_age;
  for (std::size_t index = 0; index < std::min<Word>(finished_.size(), segment_->generation);
       ++index) {
    const Word generation = segment_->chunks()[index].generation;
    if (generation != 0 && generation != finished_[index]) by_age.emplace_back(generation, index);
  }
  std::ranges::sort(by_age);
  bool has_lost = false;
  for (const auto& [generation, index] : by_age) has_lost |= !Follow(index, generation, ends);
  const Word dropped = segment_->dropped;
  has_lost |= std::exchange(dropped_, dropped) != dropped;
  has_lost |= segment_->horizon > std::exchange(looked_, now);
  Tidy(now, has_lost);
}

// Returns whether all of it could be read.
bool RingFollower::Follow(std::size_t index, Word generation, std::vector<StepEnd>& ends) {
  const Chunk& chunk = segment_->chunks()[index];
  Cursor& cursor = cursors_[index];
  if (cursor.generation != generation) cursor = {generation};
  const bool is_closed = chunk.closed_ticks != 0;
  std::vector<Word>& words = cursor.words;
  std::size_t at = words.size();
  words.resize(std::clamp<Word>(chunk.used, at, Chunk::kWords));
  for (std::size_t place = at; place < words.size(); ++place)
    words[place] = chunk.words[place].load(std::memory_order_relaxed);
  std::atomic_thread_fence(std::memory_order_acquire);
  cursor.parts.resize(words.size(), kPartNotLookedUp);

  bool is_whole = chunk.generation == generation;
  Thread* thread = &threads_[cursor.thread];
  while (is_whole && at < words.size()) {
    const Word* record = &words[at];
    const std::size_t size = WordsIn(record[0]);
    is_whole = size != 0 && size <= words.size() - at;
    if (!is_whole) break;
    at += size;
    const auto kind = static_cast<RecordKind>(record[0]);
    if (kind == RecordKind::kBegin || kind == RecordKind::kNumbered) {
      Begin(cursor, *thread, record);
    } else if (kind == RecordKind::kEnd) {
      if (!End(*thread, record[0] >> 8, record[1]))
        stray_ends_.emplace_back(record[0] >> 8, record[1]);
    } else if (kind == RecordKind::kStep) {
      ends.push_back({record[0] >> 8, record[1]});
    } else if (kind == RecordKind::kCollection) {
      spans_[static_cast<std::size_t>(StepPart::kGc)].push_back({record[1], record[2]});
    } else if (kind == RecordKind::kThread) {
      cursor.thread = static_cast<std::uint32_t>(record[0] >> 32);
      thread = &threads_[cursor.thread];
    }
  }
  if (is_closed || !is_whole) {
    finished_[index] = generation;
    cursors_.erase(index);
  }
  return is_whole;
}

void RingFollower::Begin(Cursor& cursor, Thread& thread, const Word* record) {
  constexpr std::size_t kDeepest = 256;
  const Word name = record[0] >> 8 & kNoText, flags = record[0] >> 40;
  std::uint8_t part = kInNoPart;
  if (name < cursor.parts.size()) {
    if (cursor.parts[name] == kPartNotLookedUp)
      cursor.parts[name] = PartOfTextAt(cursor.words, name);
    part = cursor.parts[name];
  }
  if (part == kInNoPart && (flags & kIsAnnotation) == 0)
    part = static_cast<std::uint8_t>((flags & kIsBackward) != 0 ? StepPart::kBackward
                                                                : StepPart::kForward);
  if (OwnsItsCalls(part) && thread.exclusive > 0) part = kInNoPart;
  if (thread.calls.size() == kDeepest) {
    thread = {};
    known_from_ = std::max(known_from_, record[1]);
  }
  thread.exclusive += OwnsItsCalls(part) ? 1 : 0;
  thread.calls.push_back({record[2], record[1], part});
}

bool RingFollower::End(Thread& thread, Word token, Word ticks) {
  for (auto call = thread.calls.end(); call != thread.calls.begin();) {
    --call;
    if (call->token != token || call->start > ticks) continue;
    if (call->part != kInNoPart) spans_[call->part].push_back({call->start, ticks});
    thread.exclusive -= OwnsItsCalls(call->part) ? 1 : 0;
    thread.calls.erase(call);
    return true;
  }
  return false;
}

void RingFollower::Tidy(Word now, bool has_lost) {
  constexpr std::size_t kMostSpans = 200'000, kMostStrayEnds = 4096;
  std::erase_if(threads_, [](const auto& entry) { return entry.second.calls.empty(); });
  // One gets a second look, since its beginning may be in a chunk that was read just too early.
  std::erase_if(stray_ends_, [&](const std::pair<Word, Word>& end) {
    for (auto& [id, thread] : threads_) {
      if (End(thread, end.first, end.second)) return true;
    }
    return end.second < now || stray_ends_.size() > kMostStrayEnds;
  });
  if (has_lost) threads_.clear();
  if (has_lost || std::ranges::any_of(spans_, [](const std::deque<Span>& spans) {
        return spans.size() > kMostSpans;
      })) {
    spans_ = {};
    known_from_ = now;
  }
  for (std::deque<Span>& spans : spans_) {
    if (!std::ranges::is_sorted(spans, {}, &Span::start))
      std::ranges::sort(spans, {}, &Span::start);
  }
  open_since_.fill(kNeverOpen);
  for (const auto& [id, thread] : threads_) {
    for (const OpenCall& call : thread.calls) {
      if (call.part != kInNoPart)
        open_since_[call.part] = std::min(open_since_[call.part], call.start);
    }
  }
}

std::optional<RingFollower::PartTicks> RingFollower::TakeParts(Word from, Word to) {
  PartTicks parts{};
  for (std::size_t part = 0; part < kStepParts; ++part) {
    std::deque<Span>& spans = spans_[part];
    const Word open = std::clamp(open_since_[part], from, to);
    parts[part] = to - open;
    // Threads' spans overlap, and time counts once.
    Word covered = from;
    for (; !spans.empty() && spans.front().start < to; spans.pop_front()) {
      const Word start = std::max(spans.front().start, covered);
      const Word end = std::min(spans.front().end, open);
      if (end > start) parts[part] += end - start;
      covered = std::max(covered, spans.front().end);
    }
    if (covered > to) spans.push_front({to, covered});
  }
  return from >= known_from_ ? std::optional(parts) : std::nullopt;
}

}  // namespace stepscope
