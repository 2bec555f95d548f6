#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "base/parallel.h"
#include "facts/steps/step.h"

namespace stepscope {
namespace {

constexpr std::size_t kBusyParts = kParts.size() - 1;
constexpr Nanos kDawn = std::numeric_limits<Nanos>::min();
constexpr Nanos kDusk = std::numeric_limits<Nanos>::max();

// For each part, something about the time in which it or an earlier one runs.
using UpToPart = std::array<Nanos, kBusyParts>;

constexpr Part PartOf(WorkClass work_class) { return static_cast<Part>(work_class); }
static_assert(PartOf(WorkClass::kCompute) == Part::kCompute &&
              PartOf(WorkClass::kComm) == Part::kComm);

Part PartOf(const Form& form) {
  if (form.kind == Kind::kRuntimeCall) return Part::kRuntime;
  if (form.role == Role::kHostCollective || form.role == Role::kCollectiveRange) return Part::kComm;
  if (form.role == Role::kDataLoading) return Part::kDataLoading;
  return form.OwnsWork() ? Part::kHost : Part::kOther;
}

// Goes through the device's work and all threads' calls in the order of their starts. Then a union
// of intervals needs no more memory than its length and its end.
class PartSweep {
 public:
  // Begins with the events that start at `from`. `reach` is when the earlier ones end.
  PartSweep(const Trace& trace, std::span<const Part> by_form, Nanos from, const UpToPart& reach)
      : trace_(trace),
        by_form_(by_form),
        work_(std::ranges::partition_point(
            trace.work, [&](Work work) { return trace.RunStart(work.event) < from; })),
        reach_(reach) {
    for (const Track& track : trace.tracks) {
      const std::span<const EventId> calls = trace.StartingIn(track.calls, {from, kDusk});
      if (!calls.empty()) threads_.push_back({trace.start[calls[0]], calls});
    }
    std::ranges::make_heap(threads_, std::greater(), &Thread::next_start);
  }

  void Fill(Step& step) {
    const UpToPart before = CoveredUntil(step.span.start);
    const UpToPart after = CoveredUntil(step.span.end);
    Nanos covered = 0;
    for (std::size_t part = 0; part < kBusyParts; ++part) {
      step.parts[part] = after[part] - before[part] - covered;
      covered += step.parts[part];
    }
    step.parts.back() = step.span.Length() - covered;
  }

  [[nodiscard]] const UpToPart& reach() const { return reach_; }

 private:
  struct Thread {
    Nanos next_start;
    std::span<const EventId> calls;
  };

  // Only differences mean something.
  UpToPart CoveredUntil(Nanos instant) {
    while (!threads_.empty() && threads_[0].next_start < instant) {
      std::ranges::pop_heap(threads_, std::greater(), &Thread::next_start);
      Thread& thread = threads_.back();
      AddCalls(thread, threads_.size() == 1 || threads_[0].next_start >= instant
                           ? instant
                           : threads_[0].next_start + 1);
      if (thread.calls.empty()) {
        threads_.pop_back();
      } else {
        std::ranges::push_heap(threads_, std::greater(), &Thread::next_start);
      }
    }
    AddWorkBefore(instant);
    UpToPart covered = length_;
    for (std::size_t part = 0; part < kBusyParts; ++part)
      covered[part] -= std::max(reach_[part], instant) - instant;
    return covered;
  }

  void AddCalls(Thread& thread, Nanos until) {
    auto call = thread.calls.begin();
    for (const auto end = thread.calls.end(); call != end; ++call) {
      const Nanos start = trace_.start[*call];
      if (start >= until) {
        thread.next_start = start;
        break;
      }
      // Most calls end within a kernel or a call that counts before them, or as much.
      const auto part = static_cast<std::size_t>(by_form_[trace_.form[*call]]);
      const Nanos finish = start + trace_.duration[*call];
      if (part == kBusyParts || finish <= reach_[part]) continue;
      AddWorkBefore(start);
      Add(part, start, finish);
    }
    thread.calls = {call, thread.calls.end()};
  }

  void AddWorkBefore(Nanos instant) {
    const Work* work = work_;
    for (const Work* const end = trace_.work.end(); work != end; ++work) {
      const Nanos start = trace_.RunStart(work->event);
      if (start >= instant) break;
      Add(static_cast<std::size_t>(PartOf(work->work_class)), start, trace_.End(work->event));
    }
    work_ = work;
  }

  void Add(std::size_t part, Nanos start, Nanos end) {
    if (end <= start) return;
    for (; part < kBusyParts && end > reach_[part]; ++part) {
      length_[part] += end - std::max(start, reach_[part]);
      reach_[part] = end;
    }
  }

  const Trace& trace_;
  std::span<const Part> by_form_;
  std::vector<Thread> threads_;  // A heap.
  const Work* work_;
  UpToPart reach_;
  UpToPart length_{};
};

}  // namespace

// Each thread takes a share of the steps, as if nothing ran at its beginning. The steps into which
// earlier events reach are then done again.
void FillParts(const Trace& trace, std::span<Step> steps, int threads) {
  std::vector<Part> by_form;
  by_form.reserve(trace.forms.size());
  for (const Form& form : trace.forms) by_form.push_back(PartOf(form));
  UpToPart reach;
  reach.fill(kDawn);

  const std::size_t shares = std::min(steps.size(), static_cast<std::size_t>(std::max(threads, 1)));
  const auto first_of = [&](std::size_t share) { return steps.size() * share / shares; };
  const auto fill = [&](std::size_t share, const UpToPart& earlier, Nanos until) {
    const std::size_t first = first_of(share);
    PartSweep sweep(trace, by_form, first == 0 ? kDawn : steps[first - 1].span.end, earlier);
    for (std::size_t step = first; step < first_of(share + 1) && steps[step].span.start < until;
         ++step)
      sweep.Fill(steps[step]);
    return sweep.reach();
  };
  std::vector<UpToPart> reaches(shares);
  ParallelFor(threads, shares,
              [&](std::size_t share) { reaches[share] = fill(share, reach, kDusk); });
  for (std::size_t share = 1; share < shares; ++share) {
    for (std::size_t part = 0; part < kBusyParts; ++part)
      reach[part] = std::max(reach[part], reaches[share - 1][part]);
    fill(share, reach, reach.back());
  }
}

}  // namespace stepscope
