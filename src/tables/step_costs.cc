#include "tables/step_costs.h"

#include <map>
#include <set>
#include <tuple>

#include "facts/device/categories.h"
#include "facts/host/call_times.h"
#include "facts/host/shown_names.h"

namespace stepscope {
namespace {

struct Cost {
  void operator+=(const Cost& other) {
    calls += other.calls;
    host += other.host;
    device += other.device;
  }

  double calls = 0;
  double host = 0;
  double device = 0;
};
using CostBySort = std::array<Cost, kStepSorts>;

struct NamedCost {
  std::string name;
  bool is_kernel = false;
  bool is_category = false;
  Phase phase = Phase::kUnknown;
  CostBySort by_sort;
};

class Tally {
 public:
  explicit Tally(const Facts& facts) : facts_(facts) {}

  void AddCalls() {
    const Trace& trace = facts_.trace;
    const LaunchedTime launched(trace);
    for (const Track& track : trace.tracks) {
      ForEachCallTimes(
          trace, track.calls, std::cref(launched), [&](EventId call, const CallTimes& times) {
            const int step = StepAround(call);
            if (step == kNoStep || trace.RoleOf(call) == Role::kStepMark) return;
            // A range around many steps must not give one of them all its time.
            const Nanos host = std::min(times.host_self, host_.end - trace.start[call]);
            Add(call, step, times.calls, host, times.device_self);
          });
    }
  }

  void AddWork() {
    const Trace& trace = facts_.trace;
    const Categories& categories = facts_.Shared<Categories>();
    for (const Work work : trace.work) {
      int step = facts_.StepIndex(work.event);
      if (step == kNoStep) step = facts_.StepAt(trace.start[work.event]);
      if (!facts_.IsChosenStep(step)) continue;
      const Nanos duration = trace.duration[work.event];
      if (trace.KindOf(work.event) == Kind::kKernel) Add(work.event, step, 1, 0, duration);
      CostBySort& cost = by_category_[{categories.Of(work.event), facts_.steps[step].phase}];
      cost[SortOf(facts_.steps, step)] += {1, 0, static_cast<double>(duration)};
    }
  }

  [[nodiscard]] std::vector<NamedCost> Costs() const {
    std::vector<NamedCost> costs;
    costs.reserve(by_name_.size() + by_category_.size());
    for (const auto& [key, cost] : by_name_) {
      const auto& [name, is_kernel, phase] = key;
      costs.push_back({std::string(name), is_kernel, false, phase, cost});
    }
    for (const auto& [key, cost] : by_category_)
      costs.push_back({std::string(NameOf(key.first)), false, true, key.second, cost});
    return costs;
  }

 private:
  // The chosen step in which a call starts. Most start in the same as the one before.
  int StepAround(EventId call) {
    if (host_.Holds(facts_.trace.start[call])) return step_;
    const int step = facts_.StepIndex(call);
    host_ = step == kNoStep ? Interval() : facts_.steps[step].host;
    return step_ = facts_.IsChosenStep(step) ? step : kNoStep;
  }

  void Add(EventId event, int step, std::int64_t calls, Nanos host, Nanos device) {
    const Trace& trace = facts_.trace;
    const Phase phase = facts_.steps[step].phase;
    std::vector<CostBySort*>& by_form = by_phase_and_form_[static_cast<std::size_t>(phase)];
    if (by_form.empty()) by_form.resize(trace.forms.size());
    CostBySort*& cost = by_form[trace.form[event]];
    if (cost == nullptr || trace.RoleOf(event) == Role::kCollectiveCall)
      cost = &by_name_[{ShownName(trace, event), trace.KindOf(event) == Kind::kKernel, phase}];
    (*cost)[SortOf(facts_.steps, step)] +=
        {static_cast<double>(calls), static_cast<double>(host), static_cast<double>(device)};
  }

  const Facts& facts_;
  std::map<std::tuple<std::string_view, bool, Phase>, CostBySort> by_name_;
  std::map<std::pair<Category, Phase>, CostBySort> by_category_;
  std::array<std::vector<CostBySort*>, kPhaseNames.size()> by_phase_and_form_;
  Interval host_;
  int step_ = kNoStep;
};

struct StepCosts {
  static constexpr std::string_view kName = "step_costs";
  static StepCosts From(const Facts& facts) {
    Tally tally(facts);
    tally.AddCalls();
    tally.AddWork();
    return {tally.Costs()};
  }

  std::vector<NamedCost> all;
};

void StepCostsFromRun(const Run& run, const Query& query, Table& table) {
  const std::vector<StepRef> steps = StepsForMeans(run, query);
  std::set<std::tuple<const RunFile*, Phase, std::size_t>> sorts;
  for (const StepRef ref : steps) sorts.emplace(ref.file, ref.step->phase, ref.sort());
  std::map<std::tuple<std::string_view, bool, bool>, Cost> sums;
  for (const auto& [file, phase, sort] : sorts) {
    for (const NamedCost& cost : file->digest->Get<StepCosts>().all) {
      if (cost.phase == phase)
        sums[{cost.name, cost.is_kernel, cost.is_category}] += cost.by_sort[sort];
    }
  }
  for (const auto& [key, sum] : sums) {
    const auto& [name, is_kernel, is_category] = key;
    table.Add({{"name", name},
               {"is_kernel", is_kernel},
               {"is_category", is_category},
               {"calls", RatioOrNull(sum.calls, steps.size())},
               {"host_ns", RatioOrNull(sum.host, steps.size())},
               {"device_ns", RatioOrNull(sum.device, steps.size())}});
  }
}

}  // namespace

const TableSpec& StepCostsTable() {
  static const TableSpec kSpec = {
      .name = "step_costs",
      .rows = Rows::kPerRun,
      .fields = {{"name", Unit::kName, ""},
                 {"is_kernel", Unit::kFlag, ""},
                 {"is_category", Unit::kFlag, ""},
                 {"calls", Unit::kNumber, ""},
                 {"host_ns", Unit::kDuration, ""},
                 {"device_ns", Unit::kDuration, ""}},
      .from_run = StepCostsFromRun,
      .needs = {PartSpec::Of<StepCosts>()},
  };
  return kSpec;
}

}  // namespace stepscope
