#include "read/snapshot/uses.h"

#include <algorithm>

#include "trace/snapshot_marks.h"

namespace stepscope {
namespace {

std::int64_t FirstMomentAfter(const std::vector<std::int64_t>& moments, std::int64_t moment) {
  const auto next = std::ranges::upper_bound(moments, moment);
  return next == moments.end() ? BlockLife::kNever : *next;
}

// The moment that follows each time which lies in or after the history.
std::vector<std::int64_t> MomentsAfter(const SnapshotDevice& device,
                                       const std::vector<Nanos>& times) {
  std::vector<std::int64_t> moments;
  for (const Nanos time : times) {
    const std::int64_t moment =
        std::ranges::upper_bound(device.history, time, {}, &SnapshotEntry::time) -
        device.history.begin();
    if (moment > 0 && (moments.empty() || moment > moments.back())) moments.push_back(moment);
  }
  return moments;
}

}  // namespace

BlockUses::BlockUses(const SnapshotContents& contents, const SnapshotDevice& device)
    : stacks_(contents.stacks) {
  using enum StackOrigin;
  // The backward pass has a thread of its own, which runs no Python.
  backward_has_no_frames_ = !stacks_.has_native_frames() &&
                            std::ranges::any_of(device.history, [&](const SnapshotEntry& entry) {
                              return stacks_.Origin(entry.stack) == kForward;
                            });
  const Moments marked_starts = MomentsAfter(device, contents.optimizer_starts);
  const Moments marked_ends = MomentsAfter(device, contents.optimizer_ends);
  StackOrigin pass = kOther;
  const auto enter = [&](StackOrigin next, std::int64_t moment) {
    if (next == pass) return;
    if (pass == kBackward) backward_ends_.push_back(moment);
    if (pass == kOptimizer) optimizer_ends_.push_back(moment);
    if (next == kBackward) backward_starts_.push_back(moment);
    pass = next;
  };
  auto start = marked_starts.begin();
  auto end = marked_ends.begin();
  for (std::int64_t moment = 0; moment <= std::ssize(device.history); ++moment) {
    for (; start != marked_starts.end() && *start == moment; ++start) enter(kOptimizer, moment);
    for (; end != marked_ends.end() && *end == moment; ++end) enter(kOther, moment);
    if (moment == std::ssize(device.history)) break;
    const SnapshotEntry& entry = device.history[moment];
    if (entry.action == SnapshotEntry::kFailure) failures_.push_back(moment);
    if (entry.action != SnapshotEntry::kAllocate) continue;
    const StackOrigin origin = OriginOf(entry.stack);
    if (origin == kForward) enter(kForward, moment);
    if (origin == kBackward || origin == kRecomputation) enter(kBackward, moment);
    if (origin == kOptimizer || origin == kOptimizerState) enter(kOptimizer, moment);
  }
  step_ends_ = MomentsAfter(device, contents.profiler_step_ends);
  if (step_ends_.size() >= 2) return;
  // Optimizers that follow each other end one step, so each needs a backward pass of its own.
  step_ends_.clear();
  for (const std::int64_t moment : optimizer_ends_) {
    if (!step_ends_.empty() && FirstMomentAfter(backward_starts_, step_ends_.back() - 1) >= moment)
      step_ends_.pop_back();
    step_ends_.push_back(moment);
  }
}

StackOrigin BlockUses::OriginOf(SnapshotStacks::Id stack) const {
  return stack == SnapshotStacks::kEmpty && backward_has_no_frames_ ? StackOrigin::kBackward
                                                                    : stacks_.Origin(stack);
}

std::string_view BlockUses::ByPass(const BlockLife& life, const Moments& ends,
                                   std::string_view lasting) const {
  if (life.born == BlockLife::kEarlier) return lasting;
  const std::int64_t end = FirstMomentAfter(ends, life.born);
  // A pass that failed or is still going does not show what it would have kept.
  const std::int64_t failure = FirstMomentAfter(failures_, life.born);
  if (life.freed < std::min(end, failure)) return memory_use::kTemporaries;
  return failure < end || end == BlockLife::kNever ? memory_use::kUnknown : lasting;
}

std::string_view BlockUses::Of(const BlockLife& life) const {
  const bool is_earlier = life.born == BlockLife::kEarlier;
  const std::int64_t backward = FirstMomentAfter(backward_starts_, life.born);
  switch (is_earlier ? stacks_.Origin(life.stack) : OriginOf(life.stack)) {
    case StackOrigin::kParameters:
      return memory_use::kParameters;
    case StackOrigin::kGradient:
      return memory_use::kGradients;
    case StackOrigin::kOptimizerState:
      return memory_use::kOptimizerState;
    case StackOrigin::kScratch:
      return memory_use::kTemporaries;
    case StackOrigin::kRecomputation:
      return memory_use::kActivations;
    case StackOrigin::kBackward:
      return ByPass(life, backward_ends_, memory_use::kGradients);
    case StackOrigin::kOptimizer:
      return ByPass(life, optimizer_ends_, memory_use::kOptimizerState);
    case StackOrigin::kForward:
      return !backward_starts_.empty() &&
                     life.freed < std::min(backward, FirstMomentAfter(failures_, life.born))
                 ? memory_use::kTemporaries
                 : memory_use::kActivations;
    case StackOrigin::kOther:
      // Such as the batch and the loss, which no module makes.
      if (!is_earlier && life.freed > backward &&
          life.freed < FirstMomentAfter(backward_starts_, backward))
        return memory_use::kActivations;
      break;
    case StackOrigin::kNoFrames:
      break;
  }
  return memory_use::kUnknown;
}

}  // namespace stepscope
