#include "facts/graph/host_stops.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "base/sort.h"
#include "facts/graph/pieces.h"
#include "facts/host/threads.h"

namespace stepscope {
namespace {

using What = HostStop::What;

// A launch that takes this long, with this much work queued before it, waited for room.
constexpr Nanos kSlowLaunch = 30 * kMicrosecond;
constexpr std::size_t kFullQueue = 256;
// A shorter gap may be the Python between two operators, in which a collective ends by chance.
constexpr Nanos kShortestHostWait = 100 * kMicrosecond;

class StopFinder {
 public:
  StopFinder(const Facts& facts, const std::vector<bool>& team)
      : facts_(facts), trace_(facts.trace), is_in_team_(team) {
    for (TrackId thread = 0; thread < team.size(); ++thread) {
      if (team[thread]) team_.push_back(thread);
    }
  }

  HostStops Find() && {
    launches_.reserve(trace_.work.size());
    AddSteps();
    for (const Track& stream : trace_.tracks) AddLaunches(stream.work);
    for (const Sync sync : trace_.syncs) {
      AddWait(sync.call, trace_.Span(sync.call), Link::kSync, sync.awaited);
      stops_.back().is_inferred = !sync.is_recorded;
    }
    AddTeamCalls();
    SortRuns(requests_, [&](EventId a, EventId b) { return trace_.start[a] < trace_.start[b]; });
    for (const EventId range : facts_.Shared<HostThreads>().WithRole(Role::kHostCollective))
      AddHostCollective(range);
    SortRuns(stops_, [](const HostStop& a, const HostStop& b) {
      return std::tie(a.time, a.what) < std::tie(b.time, b.what);
    });
    SortRuns(launches_, [](const LaunchStop& a, const LaunchStop& b) { return a.time < b.time; });
    return {std::move(launches_), std::move(stops_)};
  }

 private:
  void AddWait(EventId call, Interval span, Link link, EventId awaited,
               std::optional<TrackId> thread = {}) {
    stops_.push_back({span.end, What::kWait, link, true, thread.value_or(trace_.TrackIdOf(call)),
                      call, awaited, span.start});
  }

  void AddSteps() {
    for (EventId index = 0; const Step& step : facts_.steps) {
      stops_.push_back({.time = step.host.start,
                        .what = What::kStepStart,
                        .thread = step.thread,
                        .event = index});
      stops_.push_back(
          {.time = step.host.end, .what = What::kStepEnd, .thread = step.thread, .event = index++});
    }
    for (const Pieces::Piece& piece : facts_.Shared<Pieces>().all()) {
      if (piece.step != kNoStep)
        stops_.push_back({.time = piece.start, .thread = facts_.steps[piece.step].thread});
    }
  }

  void AddLaunches(std::span<const EventId> stream) {
    for (std::size_t index = 0; index < stream.size(); ++index) {
      const EventId launch = trace_.parent[stream[index]];
      if (launch == kNoEvent) continue;
      const Interval call = trace_.Span(launch);
      const Nanos time = std::clamp(trace_.RunStart(stream[index]), call.start, call.end);
      if (index >= kFullQueue && call.Length() >= kSlowLaunch &&
          trace_.start[stream[index - kFullQueue]] > call.start &&
          trace_.RoleOf(launch) != Role::kGraphLaunch)
        AddWait(launch, {call.start, time}, Link::kFullQueue, kNoEvent);
      launches_.ResizeUnfilled(launches_.size() + 1);
      launches_.back().time = time;
      launches_.back().work = stream[index];
    }
  }

  void AddTeamCalls() {
    const auto& threads = facts_.Shared<HostThreads>();
    const auto is_own = [&](EventId call) { return is_in_team_[trace_.TrackIdOf(call)]; };
    for (const HostThreads::Polling polling : threads.pollings()) {
      if (is_own(polling.last))
        AddWait(polling.last, {trace_.start[polling.first], trace_.End(polling.last)}, Link::kSync,
                kNoEvent);
    }
    for (const EventId call : threads.WithRole(Role::kCollectiveCall)) {
      if (is_own(call)) requests_.push_back(call);
    }
    for (const EventId call : threads.WithRole(Role::kStreamWait)) {
      if (is_own(call))
        stops_.push_back({.time = trace_.start[call],
                          .what = What::kStreamWait,
                          .thread = trace_.TrackIdOf(call)});
    }
  }

  // Whether time that a call spends outside its children can be a wait.
  [[nodiscard]] bool MayWaitIn(EventId call) const {
    const Form& form = trace_.FormOf(call);
    const EventId parent = trace_.parent[call];
    return !form.OwnsWork() || form.role == Role::kCollectiveCall || form.Has(Trait::kAutograd) ||
           (parent != kNoEvent && trace_.FormOf(parent).Has(Trait::kAutograd));
  }

  // Since when no call has begun or ended in the team. Null if it is computing at `instant`.
  [[nodiscard]] std::optional<Nanos> QuietSince(Nanos instant) const {
    Nanos since = trace_.info.span.start;
    for (const TrackId thread : team_) {
      auto calls =
          trace_.StartingIn(trace_.tracks[thread].calls, {trace_.info.span.start, instant});
      while (!calls.empty() && trace_.RoleOf(calls.back()) == Role::kHostCollective)
        calls = calls.first(calls.size() - 1);
      EventId call = calls.empty() ? kNoEvent : calls.back();
      for (; call != kNoEvent && trace_.End(call) < instant; call = trace_.parent[call])
        since = std::max(since, trace_.End(call));
      if (call == kNoEvent) continue;
      if (!MayWaitIn(call)) return std::nullopt;
      since = std::max(since, trace_.start[call]);
    }
    return since;
  }

  // The thread that closes a collective's range may get its turn only after the waiting one has
  // gone on. So this finds the longest pause in `range` that ends shortly before the range does.
  [[nodiscard]] std::optional<Interval> PauseBeforeEnd(TrackId thread, Interval range) const {
    constexpr Nanos kLatest = 10 * kMillisecond;
    constexpr Nanos kShortest = 5 * kShortestHostWait;
    std::optional<Interval> longest;
    Nanos previous = range.start;
    for (const EventId call :
         trace_.StartingIn(trace_.tracks[thread].calls,
                           {std::max(range.start, range.end - kLatest), range.end})) {
      const Nanos start = trace_.start[call];
      const Nanos least = std::max({kShortest, range.end - start, longest ? longest->Length() : 0});
      if (start - std::exchange(previous, start) < least) continue;
      const Interval pause{std::max(range.start, QuietSince(start).value_or(start)), start};
      if (pause.Length() >= least) longest = pause;
    }
    return longest;
  }

  // No trace records the wait for such a collective. It shows as a pause that ends with it.
  void AddHostCollective(EventId range) {
    const Interval span = trace_.Span(range);
    const bool is_own = is_in_team_[trace_.TrackIdOf(range)];
    const std::span<const EventId> earlier =
        trace_.StartingIn(requests_, {trace_.info.span.start, span.start + 1});
    const EventId request = earlier.empty() ? kNoEvent : earlier.back();
    const Nanos asked = request == kNoEvent ? span.start : trace_.End(request);
    const Nanos issued = is_own ? span.start : std::min(asked, span.start);
    const TrackId thread = request == kNoEvent ? team_[0] : trace_.TrackIdOf(request);
    stops_.push_back({.time = issued, .what = What::kIssue, .thread = thread, .event = range});

    const std::optional<Nanos> since = QuietSince(span.end);
    std::optional<Interval> wait;
    if (since && (is_own || *since <= asked || span.end - *since >= kShortestHostWait))
      wait = {std::max(*since, issued), span.end};
    if (!is_own) {
      const std::optional<Interval> earlier_wait = PauseBeforeEnd(thread, {issued, span.end});
      if (earlier_wait && (!wait || earlier_wait->Length() > wait->Length()))
        AddWait(range, *earlier_wait, Link::kHostCollective, range, thread);
    }
    if (wait && wait->end > issued) AddWait(range, *wait, Link::kHostCollective, range, thread);
  }

  const Facts& facts_;
  const Trace& trace_;
  const std::vector<bool>& is_in_team_;
  std::vector<TrackId> team_;
  BigVector<EventId> requests_;  // The team's calls that ask for collectives.
  BigVector<LaunchStop> launches_;
  BigVector<HostStop> stops_;
};

// For Facts::Shared.
struct TeamOfThreads {
  explicit TeamOfThreads(const Facts& facts) : is_member(facts.trace.tracks.size()) {
    const Trace& trace = facts.trace;
    if (is_member.empty()) return;
    std::vector<std::size_t> launches(trace.tracks.size());
    for (const Work work : trace.work) {
      if (const EventId launch = trace.parent[work.event]; launch != kNoEvent)
        ++launches[trace.TrackIdOf(launch)];
    }
    for (const TrackId thread : facts.Shared<HostThreads>().stepping()) is_member[thread] = true;
    if (const auto busiest = std::ranges::max_element(launches); *busiest > 0)
      is_member[busiest - launches.begin()] = true;
  }

  std::vector<bool> is_member;
};

}  // namespace

std::vector<bool> FindTeam(const Facts& facts) { return facts.Shared<TeamOfThreads>().is_member; }

HostStops FindHostStops(const Facts& facts, const std::vector<bool>& team) {
  return StopFinder(facts, team).Find();
}

}  // namespace stepscope
