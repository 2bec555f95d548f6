#include "tables/step_costs.h"

#include <cmath>
#include <map>
#include <set>
#include <unordered_map>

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

enum class Spender : std::uint8_t { kOperator, kKernel, kCategory };

// In the steps of one phase and sort.
struct NamedCost {
  std::string name;
  Spender spender = Spender::kOperator;
  Phase phase = Phase::kUnknown;
  std::uint8_t sort = 0;
  Cost cost;
};

class Tally {
 public:
  explicit Tally(const Facts& facts)
      : facts_(facts),
        newest_(2 * facts.trace.strings.size(), 0),
        last_of_form_(facts.trace.forms.size(), 0),
        entries_(1, {}) {
    for (int step = 0; step < std::ssize(facts.steps); ++step)
      groups_.push_back(facts.IsChosenStep(step) ? GroupOf(step) : kNoGroup);
  }

  void AddCalls() {
    const Trace& trace = facts_.trace;
    const LaunchedTime launched(trace);
    Interval host;  // Of the step in which the last call started. Most start in the same.
    Group group = kNoGroup;
    const auto add = [&](EventId call, const CallTimes& times) __attribute__((always_inline)) {
      const Nanos start = trace.start[call];
      if (!host.Holds(start)) [[unlikely]] {
        const int step = facts_.StepIndex(call);
        host = step == kNoStep ? Interval() : facts_.steps[step].host;
        group = step == kNoStep ? kNoGroup : groups_[step];
      }
      if (group == kNoGroup) return;
      Entry& entry = EntryFor(call, group);
      entry.calls += times.calls;
      // A range around many steps must not give one of them all its time.
      entry.host += std::min(times.host_self, host.end - start);
      entry.device += times.device_self;
    };
    for (const Track& track : trace.tracks)
      ForEachCallTimes(trace, track.calls, std::cref(launched), add);
  }

  void AddWork() {
    const Trace& trace = facts_.trace;
    const Categories& categories = facts_.Shared<Categories>();
    for (const Work work : trace.work) {
      int step = facts_.StepIndex(work.event);
      if (step == kNoStep) step = facts_.StepAt(trace.start[work.event]);
      if (step == kNoStep || groups_[step] == kNoGroup) continue;
      const auto add = [&](Entry& entry) {
        ++entry.calls;
        entry.device += trace.duration[work.event];
      };
      if (trace.KindOf(work.event) == Kind::kKernel) add(EntryFor(work.event, groups_[step]));
      const auto category = static_cast<std::size_t>(categories.Of(work.event));
      if (category >= newest_of_category_.size()) newest_of_category_.resize(category + 1);
      add(entries_[FindOrAdd(newest_of_category_[category], groups_[step])]);
    }
  }

  // Those of one name and spender lie together.
  [[nodiscard]] std::vector<NamedCost> Costs() const {
    const StringPool& strings = facts_.trace.strings;
    std::vector<NamedCost> costs;
    costs.reserve(entries_.size());
    const auto add = [&](std::uint32_t at, std::string_view name, Spender spender) {
      for (; at != 0; at = entries_[at].older) {
        const Entry& entry = entries_[at];
        costs.push_back({std::string(name),
                         spender,
                         static_cast<Phase>(entry.group / kStepSorts),
                         static_cast<std::uint8_t>(entry.group % kStepSorts),
                         {static_cast<double>(entry.calls), static_cast<double>(entry.host),
                          static_cast<double>(entry.device)}});
      }
    };
    for (std::size_t id = 0; 2 * id < newest_.size(); ++id) {
      const std::string_view name = id < strings.size() ? strings[static_cast<StringId>(id)]
                                                        : other_names_[id - strings.size()];
      add(newest_[2 * id], name, Spender::kOperator);
      add(newest_[2 * id + 1], name, Spender::kKernel);
    }
    for (std::size_t category = 0; category < newest_of_category_.size(); ++category)
      add(newest_of_category_[category], NameOf(static_cast<Category>(category)),
          Spender::kCategory);
    return costs;
  }

 private:
  using Group = std::uint32_t;  // Of steps: a phase and a sort.
  static constexpr Group kNoGroup = ~Group{0};

  struct Entry {
    std::int64_t calls = 0;
    Group group = kNoGroup;
    std::uint32_t older = 0;  // With the same name and spender. 0 is none, and takes step marks.
    Nanos host = 0;
    Nanos device = 0;
  };

  [[nodiscard]] Group GroupOf(int step) const {
    return static_cast<Group>(static_cast<std::size_t>(facts_.steps[step].phase) * kStepSorts +
                              SortOf(facts_.steps, step));
  }

  [[gnu::always_inline]] Entry& EntryFor(EventId event, Group group) {
    Entry& last = entries_[last_of_form_[facts_.trace.form[event]]];
    return last.group == group ? last : LookUp(event, group);
  }

  [[gnu::noinline]] Entry& LookUp(EventId event, Group group) {
    const Form& form = facts_.trace.FormOf(event);
    if (form.role == Role::kStepMark) return entries_[0];
    // Its form does not tell its name.
    const bool is_collective = form.role == Role::kCollectiveCall;
    const std::size_t name = is_collective ? IdOf(ShownName(facts_.trace, event)) : form.name;
    const std::uint32_t at =
        FindOrAdd(newest_[2 * name + (form.kind == Kind::kKernel ? 1 : 0)], group);
    if (!is_collective) last_of_form_[facts_.trace.form[event]] = at;
    return entries_[at];
  }

  std::uint32_t FindOrAdd(std::uint32_t& newest, Group group) {
    for (std::uint32_t at = newest; at != 0; at = entries_[at].older) {
      if (entries_[at].group == group) return at;
    }
    entries_.push_back({.group = group, .older = newest});
    return newest = static_cast<std::uint32_t>(entries_.size() - 1);
  }

  // Names that the trace does not hold are numbered after those that it does.
  std::size_t IdOf(std::string_view name) {
    const StringPool& strings = facts_.trace.strings;
    if (const std::optional<StringId> id = strings.Find(name)) return *id;
    const auto place =
        static_cast<std::size_t>(std::ranges::find(other_names_, name) - other_names_.begin());
    if (place == other_names_.size()) {
      other_names_.push_back(name);
      newest_.resize(newest_.size() + 2);
    }
    return strings.size() + place;
  }

  const Facts& facts_;
  std::vector<Group> groups_;  // By step.
  // Places in `entries_`.
  BigVector<std::uint32_t> newest_;  // Two for each name: as an operator and as a kernel.
  std::vector<std::uint32_t> newest_of_category_;
  BigVector<std::uint32_t> last_of_form_;
  BigVector<Entry> entries_;
  std::vector<std::string_view> other_names_;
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

// Adds up one spender's costs by name.
class CostSums {
 public:
  // In one file, equal names come in a row and need no looking up.
  explicit CostSums(bool of_one_file) : of_one_file_(of_one_file) {}

  void Add(std::string_view name, const Cost& cost) {
    std::size_t place = sums_.size();
    if (!of_one_file_) {
      place = places_.try_emplace(name, place).first->second;
    } else if (place > 0 && sums_.back().name == name) {
      --place;
    }
    if (place == sums_.size()) sums_.push_back({name, {}});
    sums_[place].cost += cost;
  }

  [[nodiscard]] std::vector<StepCost> Means(std::size_t steps) const {
    const auto count = static_cast<double>(steps);
    const auto mean = [&](double time) -> Nanos {
      constexpr double kLargest = 9e18;
      return std::abs(time / count) < kLargest ? std::llround(time / count) : 0;
    };
    std::vector<StepCost> means;
    means.reserve(sums_.size());
    for (const auto& [name, sum] : sums_)
      means.push_back({name, sum.calls / count, mean(sum.host), mean(sum.device)});
    return means;
  }

 private:
  struct Sum {
    std::string_view name;
    Cost cost;
  };

  bool of_one_file_;
  BigVector<Sum> sums_;
  std::unordered_map<std::string_view, std::size_t> places_;
};

void StepCostsFromRun(const Run& run, const Query& query, Table& table) {
  const MeanStepCosts costs = CostsOfMeanStep(run, query);
  for (const std::vector<StepCost>* list : {&costs.ops, &costs.categories, &costs.kernels}) {
    for (const StepCost& cost : *list) {
      table.Add({{"name", cost.name},
                 {"is_kernel", list == &costs.kernels},
                 {"is_category", list == &costs.categories},
                 {"calls", cost.calls},
                 {"host_ns", cost.host},
                 {"device_ns", cost.device}});
    }
  }
  table.Sort(0, /*descending=*/false);
}

}  // namespace

MeanStepCosts CostsOfMeanStep(const Run& run, const Query& query) {
  const std::vector<StepRef> steps = StepsForMeans(run, query);
  std::map<const RunFile*, std::set<std::pair<Phase, std::size_t>>> sorts;
  for (const StepRef ref : steps) sorts[ref.file].emplace(ref.step->phase, ref.sort());
  CostSums ops(sorts.size() == 1);
  CostSums kernels = ops;
  CostSums categories = ops;
  for (const auto& [file, chosen] : sorts) {
    for (const NamedCost& named : file->digest->Get<StepCosts>().all) {
      if (!chosen.contains({named.phase, named.sort})) continue;
      CostSums& sums = named.spender == Spender::kOperator ? ops
                       : named.spender == Spender::kKernel ? kernels
                                                           : categories;
      sums.Add(named.name, named.cost);
    }
  }
  return {ops.Means(steps.size()), kernels.Means(steps.size()), categories.Means(steps.size())};
}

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
