#include "symptoms/idle_losses.h"

#include "base/units.h"
#include "facts/device/idle.h"
#include "facts/device/queues.h"
#include "facts/host/startup.h"
#include "facts/host/threads.h"
#include "symptoms/host/core_waits.h"
#include "symptoms/host/interruptions.h"
#include "symptoms/host/python_time.h"

namespace stepscope {
namespace {

std::int64_t BusiestDevice(const Trace& trace) {
  std::map<std::int64_t, std::size_t> events;
  for (const Track& track : trace.tracks) {
    if (!track.work.empty()) events[track.device] += track.work.size();
  }
  return std::ranges::max_element(events, {}, [](const auto& entry) { return entry.second; })
      ->first;
}

// The idle time that a cause of the host's lateness would take from launch_bound.
struct HostClaim {
  const HostLoss* loss;
  double least_share;
  LostTime short_gaps;
  LostTime long_gaps;
};

std::vector<HostClaim> HostClaimsOf(const Facts& facts) {
  std::vector<HostClaim> claims;
  const auto add = [&](const HostLoss& loss, double least_share) {
    if (!loss.empty()) claims.push_back({&loss, least_share, LostTime(facts), LostTime(facts)});
  };
  add(facts.Shared<Collections>().loss, Collections::kLeastShare);
  add(facts.Shared<GilWaits>().loss, GilWaits::kLeastShare);
  add(facts.Shared<PythonTime>().loss, PythonTime::kLeastShare);
  const auto& cores = facts.Shared<CoreWaits>();
  add(cores.loss, cores.cause == CoreWaits::Cause::kOthers ? CoreWaits::kLeastShareOfOthers
                                                           : CoreWaits::kLeastShare);
  return claims;
}

// Decides which finding each idle stretch belongs to, that is, which cure would win it back.
//
//   host    0 [item: sync ..] 40 [launch] 45 [launch] 60 [launch] 75
//   device  0 [A ...........] 40  idle   46 [B] 50 idle 61 [C] 65 idle 76 [D]
//
// The gap from 40 to 46 is the sync's in any case: it emptied the queue. The next two come from a
// host that launches more slowly than the kernels run, but that would still be 40 ahead without the
// sync. They are kept apart as catching up, and Finish gives them to the sync unless the host is
// also late where no sync explains it.
class LossSorter {
 public:
  LossSorter(const Facts& facts, IdleLosses& losses)
      : trace_(facts.trace),
        places_(facts.Shared<Places>()),
        claims_(HostClaimsOf(facts)),
        losses_(losses),
        catching_up_(facts),
        has_steps_(facts.steps[0].source != StepSource::kWholeTrace) {
    for (const Work work : trace_.work) {
      if (work.work_class == WorkClass::kComm) comm_.Add(trace_.RunSpan(work.event));
    }
  }

  void Add(const Idle& idle) {
    if (idle.cause > IdleCause::kLaunch) return;
    if (comm_.LengthWithin(idle.span) > 0 && IsHeldByComm(idle)) return;
    LostTime* lost = ClaimantOf(idle);
    if (lost == nullptr) return;

    const auto add = [&](const Place& place, Interval span) { AddUnclaimed(*lost, span, place); };
    if (lost == &losses_.allocation || lost == &losses_.long_gaps) {
      places_.Split(idle.thread, idle.span, add);
    } else {
      add(place_, idle.span);
    }
  }

  // Later gaps need both a sync and a slow host. If the host would fall behind even without syncs,
  // it is the one to fix.
  void Finish() {
    for (const HostClaim& claim : claims_) {
      if (claim.short_gaps.ShareOfSteps() + claim.long_gaps.ShareOfSteps() >= claim.least_share)
        continue;
      losses_.short_gaps.Add(claim.short_gaps);
      losses_.long_gaps.Add(claim.long_gaps);
    }
    (losses_.short_gaps.total() * 4 > catching_up_.total() ? losses_.short_gaps : losses_.sync)
        .Add(catching_up_);
  }

 private:
  // A host that is late for a known reason is not launching too slowly.
  void AddUnclaimed(LostTime& lost, Interval span, const Place& place) {
    const bool is_long = &lost == &losses_.long_gaps;
    double left = 1;
    for (HostClaim& claim : claims_) {
      if (!is_long && &lost != &losses_.short_gaps) break;
      const double share = std::min(left, Share(claim.loss->Within(span), span.Length()));
      if (share > 0) (is_long ? claim.long_gaps : claim.short_gaps).Add(span, place, share);
      left -= share;
    }
    if (left > 0) lost.Add(span, place, left);
  }

  // Whether an earlier launch would have gained nothing, since the work then had to wait.
  [[nodiscard]] bool IsHeldByComm(const Idle& idle) const {
    return idle.next == kNoEvent ||
           idle.gap.end - trace_.End(trace_.parent[idle.next]) > kUsualLaunchLatency;
  }

  LostTime* ClaimantOf(const Idle& idle) {
    place_ = {};
    if (idle.cause == IdleCause::kDataLoading) return &losses_.data_loading;
    if (idle.cause == IdleCause::kCompile) return &losses_.compile;
    if (idle.cause == IdleCause::kHostCollective) return nullptr;
    // Without steps, a long pause may as well be start-up or a wait for requests.
    const bool is_long = idle.gap.Length() >= kMillisecond;
    if (is_long && !has_steps_) return nullptr;
    if (idle.cause == IdleCause::kAllocation) return &losses_.allocation;
    // The driver stages a pageable copy before the device sees it.
    if (idle.cause == IdleCause::kLaunch && IsLargePageableCopy(trace_, idle.next)) {
      place_ = places_.Of(trace_.parent[idle.next]);
      return &losses_.pageable;
    }
    if (idle.sync != nullptr && std::exchange(sync_, idle.sync) != idle.sync)
      sync_place_ = places_.Of(sync_->call);
    const bool follows_sync = sync_ != nullptr && idle.gap.start <= trace_.End(sync_->call);
    // A short gap that a sync opens is all its doing, even if it blocked only briefly.
    if (idle.sync == nullptr && (is_long || !follows_sync))
      return is_long ? &losses_.long_gaps : &losses_.short_gaps;
    place_ = sync_place_;
    return !follows_sync                                 ? &catching_up_
           : IsLargePageableCopy(trace_, sync_->awaited) ? &losses_.pageable
                                                         : &losses_.sync;
  }

  const Trace& trace_;
  const Places& places_;
  std::vector<HostClaim> claims_;
  IdleLosses& losses_;
  LostTime catching_up_;
  bool has_steps_;
  IntervalSet comm_;
  const Sync* sync_ = nullptr;  // The latest that left the device idle.
  Place sync_place_;
  Place place_;
};

}  // namespace

bool IsLargePageableCopy(const Trace& trace, EventId work) {
  return work != kNoEvent && trace.duration[work] >= kLargeCopy &&
         trace.FormOf(work).Has(Trait::kPageable);
}

IdleLosses::IdleLosses(const Facts& facts)
    : data_loading(facts),
      compile(facts),
      allocation(facts),
      pageable(facts),
      sync(facts),
      short_gaps(facts),
      long_gaps(facts) {
  if (facts.trace.work.empty()) return;
  LossSorter sorter(facts, *this);
  ForEachIdle(facts, BusiestDevice(facts.trace), IdleScope::kSteps,
              [&, &startup = facts.Shared<Startup>().time](Idle idle) {
                const Nanos end = idle.span.end;
                for (const Interval once : startup.Touching(idle.span)) {
                  idle.span.end = once.start;
                  if (idle.span.Length() > 0) sorter.Add(idle);
                  idle.span = {once.end, end};
                }
                if (idle.span.Length() > 0) sorter.Add(idle);
              });
  sorter.Finish();
}

}  // namespace stepscope
