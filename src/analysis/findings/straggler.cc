#include <fmt/format.h>

#include "analysis/findings/diagnosis.h"
#include "analysis/findings/difference.h"
#include "analysis/statistics.h"
#include "base/units.h"

namespace stepscope {
namespace {

struct Lateness {
  StepRef step;
  Nanos lost;
};

// The other ranks' mean wait less a rank's own. Waiting that their computation hides costs
// nothing, so it is capped by the same difference in exposed communication.
std::map<std::size_t, std::vector<Lateness>> LatenessByWorker(const Rounds& rounds) {
  std::map<std::size_t, std::vector<Lateness>> by_worker;
  for (const Round& round : rounds.all) {
    std::vector<StepRef> steps = round.steps;
    std::erase_if(steps, [](StepRef ref) { return !ref.step->wait; });
    if (steps.size() < 2) continue;
    Mean wait;
    Mean exposed;
    for (const StepRef ref : steps) {
      wait.Add(*ref.step->wait);
      exposed.Add(ref.step->exposed_comm);
    }
    const double to_others = Share(std::ssize(steps), std::ssize(steps) - 1);
    for (const StepRef ref : steps) {
      const Nanos lead =
          std::min(wait.Rounded() - *ref.step->wait, exposed.Rounded() - ref.step->exposed_comm);
      if (!round.is_slow)
        by_worker[ref.digest->worker].push_back(
            {ref, static_cast<Nanos>(to_others * static_cast<double>(lead))});
    }
  }
  return by_worker;
}

Mean MeanLost(const std::vector<Lateness>& steps) {
  Mean mean;
  for (const Lateness& step : steps) mean.Add(step.lost);
  return mean;
}

// Some rank is last in every step by chance. A straggler is late by much, and again and again.
bool IsStraggler(const std::vector<Lateness>& steps, Nanos mean_step) {
  const Mean lost = MeanLost(steps);
  const std::int64_t late = std::ranges::count_if(
      steps, [&](const Lateness& step) { return step.lost * 4 > lost.Rounded(); });
  return lost.Rounded() >= kLeastLoss &&
         Share(lost.Rounded(), mean_step) >= (steps.size() < 3 ? 0.10 : 0.05) &&
         late * 4 >= std::ssize(steps) * 3 &&
         (steps.size() < 3 || lost.value() >= 3 * lost.StandardError());
}

// How long the host is at work in a step, and how long the device is.
std::pair<double, double> MeanWork(const std::vector<StepRef>& steps) {
  Mean host;
  Mean device;
  for (const StepRef ref : steps) {
    const Step& step = *ref.step;
    const bool follows = ref.index() > 0 && ref.step[-1].number < step.number &&
                         ref.step[-1].number + 1 == step.number;
    Nanos work = step.host.end - (follows ? ref.step[-1].host.end : step.host.start);
    for (const TimeSpent& spent : ref.digest->profiles[ref.index()])
      work -= spent.activity == Activity::kBlocked ? spent.time : 0;
    host.Add(work - (step.device_events == 0 ? step.exposed_comm : 0));
    device.Add(step.PartTime(Part::kCompute) + step.PartTime(Part::kMemcpy));
  }
  return {host.value(), device.value()};
}

// Among equally busy ranks, one that once fell behind stays behind, yet the job is no slower for
// it.
bool DoesMoreWork(const std::vector<StepRef>& own, const std::vector<StepRef>& others, Nanos lost) {
  const auto [own_host, own_device] = MeanWork(own);
  const auto [host, device] = MeanWork(others);
  return std::max(own_host - host, own_device - device) * 2 >= static_cast<double>(lost);
}

}  // namespace

std::optional<Finding> FindStraggler(const Rounds& rounds) {
  std::map<std::size_t, std::vector<Lateness>> late = LatenessByWorker(rounds);
  std::erase_if(late,
                [&](const auto& entry) { return !IsStraggler(entry.second, rounds.mean_step); });
  if (late.empty()) return std::nullopt;
  const auto worst = std::ranges::max_element(
      late, {}, [](const auto& entry) { return MeanLost(entry.second).value(); });
  const Nanos lost = MeanLost(worst->second).Rounded();
  std::erase_if(late,
                [&](const auto& entry) { return MeanLost(entry.second).Rounded() * 4 < lost * 3; });

  std::vector<StepRef> own;
  std::vector<StepRef> others;
  for (const Round& round : rounds.all) {
    for (const StepRef ref : round.steps) {
      if (round.is_slow || !ref.step->wait) continue;
      if (ref.digest->worker == worst->first) own.push_back(ref);
      if (!late.contains(ref.digest->worker)) others.push_back(ref);
    }
  }
  if (others.empty() || !DoesMoreWork(own, others, lost)) return std::nullopt;
  const Difference difference = ExplainDifference(own, others, lost);
  const StepRef example = std::ranges::max(worst->second, {}, &Lateness::lost).step;
  const std::string company = late.size() > 1
                                  ? fmt::format(" The ranks table shows {} nearly as late.",
                                                Counted(std::ssize(late) - 1, "other"))
                                  : "";
  return Finding{
      "straggler",
      example,
      example.step->span,
      late.size(),
      lost,
      0,
      fmt::format("The other ranks wait for {} for {}. {}{}", example.digest->WorkerName(),
                  rounds.Cost(lost), difference.evidence, company),
      difference.advice};
}

}  // namespace stepscope
