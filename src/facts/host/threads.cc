#include "facts/host/threads.h"

#include <limits>
#include <set>

#include "facts/host/frame_time.h"
#include "read/dialect/python_frames.h"

namespace stepscope {
namespace {

constexpr bool IsLookedUp(Role role) {
  using enum Role;
  return role == kDataLoading || role == kCompile || role == kDeviceAllocation ||
         role == kHostCollective || role == kCollectiveRange || role == kCollectiveCall ||
         role == kStreamWait || role == kOptimizerStep;
}

struct ThreadUse {
  bool is_listed = false;
  bool occupies = false;
};

bool FetchesFromWorkers(const Form& form) {
  return form.role == Role::kDataLoading && !form.Has(Trait::kLoadsInProcess);
}

}  // namespace

HostThreads::HostThreads(const Facts& facts)
    : trace_(facts.trace), outermost_(trace_.tracks.size()) {
  std::set<TrackId> stepping;
  for (const Step& step : facts.steps) stepping.insert(step.thread);
  std::vector<ThreadUse> uses;  // By form.
  uses.reserve(trace_.forms.size());
  for (const Form& form : trace_.forms) {
    uses.push_back({IsLookedUp(form.role) || form.role == Role::kPoll ||
                        form.Has(Trait::kBackward) || form.kind == Kind::kAnnotation,
                    form.role != Role::kHostCollective &&
                        (form.OwnsWork() || form.kind == Kind::kRuntimeCall)});
    if (form.Has(Trait::kAutograd)) stepping.insert(form.track);
  }
  stepping_.assign(stepping.begin(), stepping.end());
  if (std::ranges::any_of(trace_.forms, FetchesFromWorkers))
    starting_workers_ = TimeInFrames(trace_, stepping_, StartsALoader);

  for (TrackId thread = 0; thread < trace_.tracks.size(); ++thread) {
    Nanos busy_until = std::numeric_limits<Nanos>::min();
    const std::span<const EventId> calls = trace_.tracks[thread].calls;
    for (std::size_t index = 0; index < calls.size(); ++index) {
      const EventId call = calls[index];
      const ThreadUse& use = uses[trace_.form[call]];
      if (use.is_listed) Note(calls, index);
      if (trace_.start[call] < busy_until || !use.occupies) continue;
      outermost_[thread].push_back(call);
      busy_until = trace_.End(call);
    }
  }
}

void HostThreads::Note(std::span<const EventId> calls, std::size_t index) {
  const EventId call = calls[index];
  const Form& form = trace_.FormOf(call);
  if (IsLookedUp(form.role)) by_role_[form.role].push_back(call);
  if (form.Has(Trait::kBackward)) backward_.push_back(call);
  if (form.kind == Kind::kAnnotation) annotations_.push_back(call);
  if (form.role != Role::kPoll || index < 2) return;
  if (!pollings_.empty() && pollings_.back().last == calls[index - 1]) {
    pollings_.back().last = call;
  } else if (trace_.RoleOf(calls[index - 1]) == Role::kPoll &&
             trace_.RoleOf(calls[index - 2]) == Role::kPoll) {
    pollings_.push_back({calls[index - 2], call});
  }
}

std::span<const EventId> HostThreads::OutermostTouching(TrackId thread, Interval window) const {
  const std::span<const EventId> calls = outermost_[thread];
  const auto first = std::ranges::partition_point(
      calls, [&](EventId call) { return trace_.End(call) <= window.start; });
  return {first, std::partition_point(first, calls.end(), [&](EventId call) {
            return trace_.start[call] < window.end;
          })};
}

std::span<const EventId> HostThreads::WithRole(Role role) const {
  const auto calls = by_role_.find(role);
  return calls == by_role_.end() ? std::span<const EventId>() : calls->second;
}

IntervalSet HostThreads::TimeIn(Role role) const {
  BigVector<Interval> spans;
  for (const EventId call : WithRole(role)) {
    if (role != Role::kDataLoading || IsStepping(trace_.TrackIdOf(call)))
      spans.push_back(trace_.Span(call));
  }
  if (role == Role::kDataLoading) {
    for (const Interval span : starting_workers_.intervals()) spans.push_back(span);
  }
  return IntervalSet::FromUnsorted(std::move(spans));
}

}  // namespace stepscope
