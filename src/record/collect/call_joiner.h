#pragma once

#include <array>
#include <unordered_map>

#include "record/collect/history.h"

namespace stepscope {

// Joins calls' ends to their beginnings. That goes in time order across threads, since a call may
// end on another, and tokens are used again. Only records whose turn is unsure wait and are sorted,
// so a full ring needs little more memory than its calls.
class CallJoiner {
 public:
  explicit CallJoiner(BigVector<History::Call>& calls) : calls_(calls) {}

  // Before each part: no record from now on is older than `all_from`, and none of a later part is
  // older than `later_from`.
  void Promise(Word all_from, Word later_from);

  void Begin(Word token, const History::Call& call) {
    call.start < direct_until_ ? JoinBegin(token, call) : waiting_.push_back({call, token, false});
  }
  void End(Word token, Word ticks) {
    ticks < direct_until_ ? JoinEnd(token, ticks) : waiting_.push_back({{ticks}, token, true});
  }

  // Leaves the calls by start, without those whose end was lost.
  void Finish();

 private:
  static constexpr std::uint32_t kNoCall = ~std::uint32_t{0};
  struct Boundary {
    History::Call call;  // Of an end, only the ticks in `start`.
    Word token;
    bool is_end;
  };
  struct Recent {
    Word token = 0;
    std::uint32_t* open = nullptr;
  };

  std::uint32_t& OpenCallOf(Word token) {
    Recent& recent = recent_[token * 0x9E37'79B9'7F4A'7C15 >> 56];
    if (recent.open == nullptr || recent.token != token)
      recent = {token, &open_.try_emplace(token, kNoCall).first->second};
    return *recent.open;
  }
  void JoinBegin(Word token, const History::Call& call) {
    std::uint32_t& open = OpenCallOf(token);
    if (open != kNoCall) calls_[open].start = 0;  // Its end was lost.
    needs_tidying_ = needs_tidying_ || open != kNoCall || call.start < last_start_;
    last_start_ = call.start;
    open = static_cast<std::uint32_t>(calls_.size());
    calls_.push_back(call);
  }
  void JoinEnd(Word token, Word ticks) {
    std::uint32_t& open = OpenCallOf(token);
    // Only in damaged memory does a thread's time run backwards.
    if (open != kNoCall && ticks >= calls_[open].start)
      calls_[std::exchange(open, kNoCall)].end = ticks;
  }
  void JoinWaitingUntil(Word ticks);

  BigVector<History::Call>& calls_;
  std::unordered_map<Word, std::uint32_t> open_;  // By token.
  std::array<Recent, 256> recent_{};
  BigVector<Boundary> waiting_;
  std::size_t left_waiting_ = 0;      // By the last sorting.
  Word earliest_waiting_ = ~Word{0};  // Of the first `looked_at_`.
  std::size_t looked_at_ = 0;
  Word direct_until_ = 0;
  Word last_start_ = 1;
  bool needs_tidying_ = false;
};

}  // namespace stepscope
