#include "facts/host/startup.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>
#include <vector>

#include "facts/graph/graph.h"
#include "facts/host/threads.h"
#include "facts/steps/missing_work.h"
#include "read/dialect/job_signs.h"
#include "read/dialect/patterns.h"

namespace stepscope {
namespace {

using Cause = Startup::Cause;

class StartupFinder {
 public:
  explicit StartupFinder(const Facts& facts) : facts_(facts), trace_(facts.trace) {}

  // Captured launches run nothing.
  void AddCaptures() {
    for (const Step& step : facts_.steps) {
      if (step.phase == Phase::kCapture) Add(Cause::kCapture, step.host);
    }
    if (std::ranges::count(trace_.forms, Role::kCaptureBegin, &Form::role) == 0) return;
    for (const Track& track : trace_.tracks) {
      Nanos begin = trace_.info.span.start;
      for (const EventId call : track.calls) {
        if (trace_.RoleOf(call) == Role::kCaptureBegin) begin = trace_.start[call];
        if (trace_.RoleOf(call) == Role::kCaptureEnd)
          Add(Cause::kCapture, {begin, trace_.End(call)});
      }
    }
  }

  // The first step has a right to compile, and so has the first to call a compiled function.
  void AddFirstCompiles() {
    const IntervalSet compiling = facts_.Shared<HostThreads>().TimeIn(Role::kCompile);
    if (compiling.empty()) return;
    const Nanos until = facts_.steps[std::max(0, FirstStepWithCompiledCode())].host.end;
    for (const Interval span : compiling.intervals()) {
      if (span.start < until) Add(Cause::kCompile, span);
    }
  }

  void AddNamedCosts() {
    std::vector<FirstCallCost> costs;
    costs.reserve(trace_.forms.size());
    for (const Form& form : trace_.forms)
      costs.push_back(FirstCallCostOf(form.kind, trace_.strings[form.name]));
    if (std::ranges::count(costs, FirstCallCost::kNone) == std::ssize(costs)) return;
    for (EventId event = 0; event < trace_.size(); ++event) {
      if (const FirstCallCost cost = costs[trace_.form[event]]; cost != FirstCallCost::kNone)
        Add(cost == FirstCallCost::kLoadsCode ? Cause::kLoadCode : Cause::kAutotune,
            trace_.Span(event));
    }
  }

  // Creating a context or a library's handle has no event of its own. It shows as an operator whose
  // first call is far slower than any later one, or as a slow runtime call before any device work.
  EventId AddSlowFirstCalls() {
    constexpr Nanos kShortest = 20 * kMillisecond;
    constexpr Nanos kTimesSlower = 20;
    struct Calls {
      EventId first = kNoEvent;
      Nanos longest_later = -1;
    };
    std::vector<Calls> by_name(trace_.strings.size());
    const auto& threads = facts_.Shared<HostThreads>();
    for (const TrackId thread : threads.stepping()) {
      if (thread >= trace_.tracks.size()) continue;
      for (const EventId call : threads.Outermost(thread)) {
        Calls& calls = by_name[trace_.FormOf(call).name];
        if (calls.first == kNoEvent) {
          calls.first = call;
        } else {
          calls.longest_later = std::max(calls.longest_later, trace_.duration[call]);
        }
      }
    }
    EventId slowest = kNoEvent;
    for (const auto [first, longest_later] : by_name) {
      if (first == kNoEvent || trace_.duration[first] < kShortest ||
          trace_.RoleOf(first) == Role::kCollectiveCall || facts_.StepIndex(first) > 0)
        continue;
      const Interval span = trace_.Span(first);
      const Nanos own = span.Length() - facts_.Shared<Graph>().blocked.LengthWithin(span) -
                        facts_.Shared<MissingWork>().time.LengthWithin(span);
      const bool stands_out =
          longest_later >= 0 && own >= std::max(kShortest, kTimesSlower * longest_later);
      const bool is_before_any_work =
          !trace_.work.empty() && span.start < trace_.start[trace_.work[0].event];
      if (stands_out || is_before_any_work) AddSlowRuntimeCalls(first, kShortest, stands_out);
      if (!stands_out) continue;
      Add(Cause::kFirstCall, span);
      if (slowest == kNoEvent || span.Length() > trace_.duration[slowest]) slowest = first;
    }
    return slowest;
  }

  IntervalSet Take(Cause cause) {
    return IntervalSet::FromUnsorted(std::move(spans_[static_cast<std::size_t>(cause)]));
  }

 private:
  void Add(Cause cause, Interval span) { spans_[static_cast<std::size_t>(cause)].push_back(span); }

  // kNoStep if that code had been compiled before.
  [[nodiscard]] int FirstStepWithCompiledCode() const {
    std::vector<bool> is_region;
    is_region.reserve(trace_.forms.size());
    for (const Form& form : trace_.forms)
      is_region.push_back(CompiledFrameIn(trace_.strings[form.name]).has_value());
    if (facts_.steps[0].thread >= trace_.tracks.size()) return kNoStep;
    for (const EventId call : trace_.tracks[facts_.steps[0].thread].calls) {
      if (is_region[trace_.form[call]])
        return IsFirstCompilation(trace_.Name(call)) ? facts_.StepIndex(call) : kNoStep;
    }
    return kNoStep;
  }

  void AddSlowRuntimeCalls(EventId outermost, Nanos shortest, bool may_launch) {
    for (const EventId call :
         trace_.StartingIn(trace_.TrackOf(outermost).calls, trace_.Span(outermost))) {
      // A launch, copy or sync may as well be waiting for work that is not in the trace.
      const Role role = trace_.RoleOf(call);
      if (trace_.KindOf(call) == Kind::kRuntimeCall && trace_.duration[call] >= shortest &&
          (role == Role::kNone || role == Role::kDeviceAllocation ||
           (may_launch && role == Role::kKernelLaunch)))
        Add(Cause::kDriver, trace_.Span(call));
    }
  }

  const Facts& facts_;
  const Trace& trace_;
  std::array<BigVector<Interval>, Startup::kCauses> spans_;
};

}  // namespace

Startup::Startup(const Facts& facts) {
  StartupFinder finder(facts);
  finder.AddCaptures();
  finder.AddFirstCompiles();
  finder.AddNamedCosts();
  slowest_first_call = finder.AddSlowFirstCalls();
  for (std::size_t cause = 0; cause < kCauses; ++cause) {
    by_cause[cause] = finder.Take(static_cast<Cause>(cause)).Minus(time);
    time = time.Union(by_cause[cause]);
  }
}

}  // namespace stepscope
