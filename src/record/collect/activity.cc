#include "record/collect/activity.h"

#include <algorithm>
#include <functional>

namespace stepscope {

namespace {

std::vector<ModelCall> KindsOfTexts(const History& history) {
  std::vector<ModelCall> kinds(history.texts.size());
  std::vector<bool> is_known(kinds.size());
  const auto add = [&](StringId name) {
    if (!is_known[name]) kinds[name] = ModelCallOf(history.texts[name]);
    is_known[name] = true;
  };
  for (const History::Call& call : history.calls) add(call.name);
  for (const History::Activity& activity : history.activities) add(activity.name);
  return kinds;
}

}  // namespace

bool ProcessActivity::Look(bool has_ended) {
  constexpr Nanos kInterval = 200 * kMillisecond;
  const Word now = clock_->Now();
  if (!has_ended && looked_ != 0 && clock_->Between(looked_, now) < kInterval) return false;
  if (segment_->steps > 0) has_trained_ = true;
  // Only the count of passes needs every call.
  constexpr Word kRecentTicks = 50'000'000;  // Tens of milliseconds, on either clock.
  const Word from = has_trained_ ? now - std::min(now - looked_, kRecentTicks) : needed_from_;
  const History history = Decode(TakeSnapshot(*segment_, chunks_, from, now));
  const Word previous = std::exchange(looked_, now);
  needed_from_ = now;
  const std::vector<ModelCall> kinds = KindsOfTexts(history);

  if (!history.step_ends.empty()) stepping_thread_ = history.step_ends.back().thread;
  if (!passes_.ends().empty()) stepping_thread_ = passes_.ends().back().thread;
  is_in_call_ = false;
  for (const History::Call& call : history.calls) {
    const Word ticks = std::max(call.start, call.end);
    if (kinds[call.name] >= ModelCall::kEmbedding) last_work_ = std::max(last_work_, ticks);
    if (call.thread == stepping_thread_) last_call_ = std::max(last_call_, ticks);
    is_in_call_ = is_in_call_ || call.end == 0;
    has_trained_ = has_trained_ || call.is_backward;
  }
  // A replayed graph has no operators.
  for (const History::Activity& activity : history.activities) {
    if (kinds[activity.name] != ModelCall::kProduct || activity.span.end <= last_kernel_) continue;
    last_kernel_ = activity.span.end;
    // A flush that is forced during a hang releases kernels that ended long ago.
    constexpr Nanos kUsualDelay = 10 * kSecond;
    if (clock_->ToWall(previous) - last_kernel_ < kUsualDelay)
      last_work_ = std::max(last_work_, previous);
  }

  if (has_trained_) return std::exchange(passes_, {}).count() > 0;
  FeedPasses(history, kinds);
  passes_.ForgetBefore(segment_->horizon);
  // The layers of a first pass could be taken for passes.
  const bool may_learn = passes_.first_ticks() != 0 &&
                         (has_ended || clock_->Between(passes_.first_ticks(), now) > kSecond / 2);
  return may_learn && passes_.Learn(has_ended);
}

void ProcessActivity::FeedPasses(const History& history, const std::vector<ModelCall>& kinds) {
  constexpr Nanos kLongestCall = 2 * kSecond;
  struct Thread {
    std::size_t outer = ~std::size_t{0};
    bool is_in_call = false;
  };
  std::map<std::uint32_t, Thread> threads;
  std::vector<PassCall> calls;
  for (const History::Call& call : history.calls) {
    Thread& thread = threads[call.thread];
    if (call.is_annotation || thread.is_in_call) continue;
    Word& fed = fed_until_[call.thread];
    if (call.start <= fed) {
      if (thread.outer < calls.size())
        calls[thread.outer].work = std::max(calls[thread.outer].work, kinds[call.name]);
    } else if (call.end == 0) {
      thread.is_in_call = true;
      if (clock_->Between(call.start, looked_) < kLongestCall)
        needed_from_ = std::min(needed_from_, call.start);
    } else {
      fed = call.end;
      thread.outer = calls.size();
      calls.push_back({call.start, call.end,
                       std::hash<std::string_view>()(history.texts[call.name]), call.thread,
                       kinds[call.name]});
    }
  }
  std::erase_if(fed_until_, [&](const auto& entry) { return entry.second < segment_->horizon; });
  for (const PassCall& call : calls) passes_.Add(call);
}

Snapshot::Part ProcessActivity::PassesAsSteps(Word from) const {
  Snapshot::Part part;
  Word number = passes_.count() - passes_.ends().size();
  std::optional<std::uint32_t> thread;
  for (const PassFinder::End& end : passes_.ends()) {
    const Word own = number++;
    if (end.ticks < from) continue;
    // Steps do not overlap, so one thread can show them all.
    if (!thread) {
      thread = end.thread;
      part.words.push_back(static_cast<Word>(RecordKind::kThread) | kNoText << 8 |
                           Word{end.thread} << 32);
    }
    part.words.insert(part.words.end(),
                      {static_cast<Word>(RecordKind::kStep) | own << 8, end.ticks});
  }
  return part;
}

bool ProcessActivity::Evaluated(Word before, Word start, Word end, Nanos longest_pause) const {
  const Snapshot snapshot = TakeSnapshot(*segment_, chunks_, before, end);
  const History history = Decode(snapshot);
  const std::vector<ModelCall> kinds = KindsOfTexts(history);
  std::size_t usual = 0, own = 0;
  Word last = std::max(start, snapshot.horizon);
  for (const History::Call& call : history.calls) {
    if (kinds[call.name] != ModelCall::kProduct || call.start < before) continue;
    ++(call.start < start ? usual : own);
    if (call.start < last) continue;
    if (clock_->Between(last, call.start) > longest_pause) return false;
    last = call.start;
  }
  // A step before it that is partly lost cannot be counted.
  if (snapshot.horizon > before && snapshot.horizon < start) usual = 0;
  return own > 0 && own * 2 >= usual * 3 && clock_->Between(last, end) <= longest_pause;
}

}  // namespace stepscope
