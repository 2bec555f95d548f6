#include "record/collect/call_joiner.h"

#include <algorithm>

#include "base/sort.h"

namespace stepscope {

void CallJoiner::Promise(Word all_from, Word later_from) {
  // Those of slow threads wait long, and are not sorted again for every part.
  if (waiting_.size() > 2 * left_waiting_) JoinWaitingUntil(all_from);
  for (; looked_at_ < waiting_.size(); ++looked_at_)
    earliest_waiting_ = std::min(earliest_waiting_, waiting_[looked_at_].call.start);
  direct_until_ = std::min(earliest_waiting_, later_from);
}

void CallJoiner::JoinWaitingUntil(Word ticks) {
  SortRuns(waiting_,
           [](const Boundary& a, const Boundary& b) { return a.call.start < b.call.start; });
  const Boundary* next = waiting_.begin();
  for (; next != waiting_.end() && next->call.start <= ticks; ++next)
    next->is_end ? JoinEnd(next->token, next->call.start) : JoinBegin(next->token, next->call);
  left_waiting_ = static_cast<std::size_t>(waiting_.end() - next);
  if (next != waiting_.begin()) std::copy_n(next, left_waiting_, waiting_.begin());
  waiting_.ResizeUnfilled(left_waiting_);
  earliest_waiting_ = ~Word{0};
  looked_at_ = 0;
}

void CallJoiner::Finish() {
  JoinWaitingUntil(~Word{0});
  if (!needs_tidying_) return;
  calls_.EraseIf([](const History::Call& call) { return call.start == 0; });
  SortRuns(calls_,
           [](const History::Call& a, const History::Call& b) { return a.start < b.start; });
}

}  // namespace stepscope
