#include "symptoms/step_profile.h"

#include "base/equal_range.h"
#include "base/interval_set.h"
#include "facts/host/call_times.h"
#include "facts/host/own_frame.h"
#include "facts/host/places.h"
#include "facts/host/shown_names.h"
#include "facts/host/threads.h"
#include "read/dialect/names.h"

#include <unordered_map>

namespace stepscope {
namespace {

// Sums one activity by name, for times that come more or less step by step.
class Tally {
 public:
  Tally(const Facts& facts, Activity activity, std::vector<StepProfile>& profiles)
      : facts_(facts),
        activity_(activity),
        profiles_(profiles),
        sums_(facts.trace.strings.size()) {}

  [[gnu::always_inline]] void Add(Nanos host_instant, StringId name, Nanos time,
                                  StringId caller = 0, std::int64_t samples = 0) {
    if (!host_.Holds(host_instant)) [[unlikely]]
      Enter(host_instant);
    if (step_ == kNoStep) return;
    if (name >= sums_.size()) [[unlikely]]
      sums_.resize(name + 1);
    Sum& sum = sums_[name];
    if (sum.time == 0) [[unlikely]]
      Note(name);
    sum.time += time;
    sum.samples += samples;
    if (time <= sum.longest) return;
    sum.longest = time;
    sum.caller = caller;
  }

  void Flush() {
    constexpr std::size_t kKept = 12;
    StepProfile spent;
    for (const StringId name : names_) {
      if (const Sum sum = std::exchange(sums_[name], {}); sum.time > 0)
        spent.push_back({activity_, name, sum.caller, sum.time, sum.samples});
    }
    names_.clear();
    if (spent.size() > kKept) {
      std::ranges::nth_element(spent, spent.begin() + kKept, std::greater(), &TimeSpent::time);
      spent.resize(kKept);
    }
    for (const TimeSpent& entry : spent) profiles_[step_].push_back(entry);
  }

 private:
  struct Sum {
    Nanos time = 0;
    Nanos longest = 0;
    StringId caller = 0;
    std::int64_t samples = 0;
  };

  [[gnu::noinline]] void Note(StringId name) { names_.push_back(name); }

  [[gnu::noinline]] void Enter(Nanos instant) {
    Flush();
    const auto after = std::ranges::partition_point(
        facts_.steps, [&](const Step& step) { return step.host.start <= instant; });
    const bool is_inside = after != facts_.steps.begin() && after[-1].host.Holds(instant);
    step_ = is_inside ? static_cast<int>(after - facts_.steps.begin()) - 1 : kNoStep;
    host_ = is_inside ? after[-1].host : Interval();
  }

  const Facts& facts_;
  Activity activity_;
  std::vector<StepProfile>& profiles_;
  std::vector<Sum> sums_;  // By name.
  std::vector<StringId> names_;
  int step_ = kNoStep;
  Interval host_;
};

constexpr bool Waits(Role role) {
  return role == Role::kDeviceSync || role == Role::kStreamSync || role == Role::kEventSync ||
         role == Role::kHostCollective;
}

// The names of wrapped collectives are not among the trace's strings, and are numbered after them.
void AddHostCalls(const Facts& facts, StringPool& collectives, std::vector<StepProfile>& profiles) {
  const Trace& trace = facts.trace;
  Tally tally(facts, Activity::kHostCall, profiles);
  Tally blocked(facts, Activity::kBlocked, profiles);
  for (TrackId thread = 0; thread < trace.tracks.size(); ++thread) {
    const Track& track = trace.tracks[thread];
    const bool is_stepping = facts.Shared<HostThreads>().IsStepping(thread);
    ForEachCallTimes(
        trace, track.calls, [](EventId) { return 0; },
        [&](EventId call, const CallTimes& times) __attribute__((always_inline)) {
          const Form& form = trace.FormOf(call);
          if (form.kind == Kind::kRuntimeCall && is_stepping)
            blocked.Add(trace.start[call], 0, times.host_self);
          // Waiting is an effect, not a cause.
          if (Waits(form.role)) return;
          StringId name = form.role == Role::kStepMark ? 0 : form.name;
          if (form.role == Role::kCollectiveCall)
            name = static_cast<StringId>(trace.strings.size()) +
                   collectives.Intern(ShownName(trace, call));
          tally.Add(trace.start[call], name, times.host_self);
        });
  }
  tally.Flush();
  blocked.Flush();
}

// A function can outlast many steps, so its time is credited piece by piece as it passes.
void AddUserCode(const Facts& facts, std::vector<StepProfile>& profiles) {
  const Trace& trace = facts.trace;
  const auto& places = facts.Shared<Places>();
  Tally tally(facts, Activity::kUserCode, profiles);
  for (const TrackId thread : facts.Shared<HostThreads>().stepping()) {
    std::vector<EventId> open;
    Nanos now = 0;
    const auto advance = [&](Nanos until) {
      while (!open.empty() && now < until) {
        const Nanos end = std::clamp(trace.End(open.back()), now, until);
        const EventId frame = open.back();
        tally.Add(now, trace.FormOf(frame).name, end - now,
                  places.IsUserCode(frame) ? 0 : trace.FormOf(trace.parent[frame]).name);
        now = end;
        if (trace.End(open.back()) <= now) open.pop_back();
      }
      now = until;
    };
    for (const EventId frame : trace.tracks[thread].frames) {
      advance(trace.start[frame]);
      const EventId caller = trace.parent[frame];
      if (places.IsUserCode(frame) || (caller != kNoEvent && places.IsUserCode(caller)))
        open.push_back(frame);
    }
    advance(trace.info.span.end);
  }
  tally.Flush();
}

// A sampled frame's edges can lie in the steps beside its own, so each sample goes to the step in
// which it was taken. Sampling sees no built-in function, and a library's time is its caller's.
void AddSampledCode(const Facts& facts, std::vector<StepProfile>& profiles) {
  constexpr std::size_t kMostScopes = 10;
  const Trace& trace = facts.trace;
  const AncestorSearch search;
  const auto own_code = [&](EventId frame) {
    return search.From(frame, trace.parent,
                       [&](EventId e) { return trace.FormOf(e).Has(Trait::kUserCode); });
  };
  for (const TrackId thread : facts.Shared<HostThreads>().stepping()) {
    Tally code(facts, Activity::kUserCode, profiles);
    Tally libraries(facts, Activity::kLibraryCall, profiles);
    Tally scopes(facts, Activity::kScope, profiles);
    std::vector<StringId> seen;  // A function that calls itself counts once.
    facts.Shared<FrameSamples>().ForEachStretch(thread, [&](const FrameSamples::Stretch& stretch) {
      EventId frame = own_code(stretch.frame);
      if (frame == kNoEvent) return;
      const auto add = [&](Tally& tally, StringId name, StringId caller = 0) {
        tally.Add(stretch.Middle(), name, stretch.span.Length(), caller, stretch.samples);
      };
      add(code, trace.FormOf(frame).name);
      if (const OwnFrame own = OwnFrameAround(trace, stretch.frame);
          own.callee != kNoEvent && !own.is_frameworks)
        add(libraries, trace.FormOf(own.callee).name, trace.FormOf(frame).name);
      seen.clear();
      for (std::size_t level = 0; frame != kNoEvent && level < kMostScopes; ++level) {
        if (const StringId name = trace.FormOf(frame).name; std::ranges::count(seen, name) == 0)
          add(scopes, seen.emplace_back(name));
        frame = own_code(trace.parent[frame]);
      }
    });
    code.Flush();
    libraries.Flush();
    scopes.Flush();
  }
}

void AddScopes(const Facts& facts, std::vector<StepProfile>& profiles) {
  const Trace& trace = facts.trace;
  Tally tally(facts, Activity::kScope, profiles);
  const TrackId thread = facts.steps[0].thread;
  const std::span<const EventId> annotations =
      EqualRange(facts.Shared<HostThreads>().annotations(), thread,
                 [&](EventId call) { return trace.TrackIdOf(call); });
  for (const std::span<const EventId> events :
       {annotations, std::span<const EventId>(trace.tracks[thread].frames)}) {
    for (const EventId event : events) {
      const Form& form = trace.FormOf(event);
      if ((form.Has(Trait::kUserCode) && !form.Has(Trait::kSampled)) ||
          (form.kind == Kind::kAnnotation && form.role == Role::kNone))
        tally.Add(trace.start[event], form.name, trace.duration[event]);
    }
    tally.Flush();
  }
}

std::vector<StepProfiles::Calls> CountCalls(const Facts& facts) {
  const auto& threads = facts.Shared<HostThreads>();
  std::vector<StepProfiles::Calls> calls(facts.steps.size());
  for (const TrackId thread : threads.stepping()) {
    for (std::size_t step = 0; step < calls.size(); ++step) {
      for (const EventId call : threads.OutermostTouching(thread, facts.steps[step].host))
        ++(facts.trace.FormOf(call).Has(Trait::kAutograd) ? calls[step].backward
                                                          : calls[step].others);
    }
  }
  return calls;
}

void AddDeviceWork(const Facts& facts, std::vector<StepProfile>& profiles) {
  const Trace& trace = facts.trace;
  Tally tally(facts, Activity::kDeviceWork, profiles);
  for (const Work work : trace.work) {
    const EventId launch = trace.parent[work.event];
    if (launch == kNoEvent || work.work_class == WorkClass::kComm) continue;
    const EventId op = trace.op[work.event];
    tally.Add(trace.start[launch], trace.FormOf(op == kNoEvent ? work.event : op).name,
              trace.RunSpan(work.event).Length());
  }
  tally.Flush();
}

void AddTotal(const Facts& facts, Role role, Activity activity,
              std::vector<StepProfile>& profiles) {
  const IntervalSet spans = facts.Shared<HostThreads>().TimeIn(role);
  for (std::size_t step = 0; step < profiles.size(); ++step) {
    if (const Nanos time = spans.LengthWithin(facts.steps[step].host))
      profiles[step].push_back({activity, 0, 0, time});
  }
}

}  // namespace

StepProfiles StepProfiles::From(const Facts& facts) {
  std::vector<StepProfile> profiles(facts.steps.size());
  StringPool collectives;
  AddHostCalls(facts, collectives, profiles);
  const bool is_sampled = HasSampledFrames(facts.trace);
  (is_sampled ? AddSampledCode : AddUserCode)(facts, profiles);
  AddScopes(facts, profiles);
  AddDeviceWork(facts, profiles);
  AddTotal(facts, Role::kDataLoading, Activity::kLoading, profiles);
  AddTotal(facts, Role::kCompile, Activity::kCompiling, profiles);
  if (!facts.trace.work.empty())
    AddTotal(facts, Role::kHostCollective, Activity::kBlocked, profiles);

  StepProfiles result{std::move(profiles), CountCalls(facts)};
  result.is_sampled = is_sampled;
  const auto known = static_cast<StringId>(facts.trace.strings.size());
  std::unordered_map<StringId, StringId> own_ids;
  for (StepProfile& profile : result.by_step) {
    for (TimeSpent& spent : profile) {
      for (StringId* name : {&spent.name, &spent.caller}) {
        const auto [own, is_new] = own_ids.try_emplace(*name, result.names.size());
        if (is_new)
          result.names.push_back(WithoutAddress(*name < known ? facts.trace.strings[*name]
                                                              : collectives[*name - known]));
        *name = own->second;
      }
    }
  }
  return result;
}

}  // namespace stepscope
