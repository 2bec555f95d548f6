#include "workspace/comparison.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "base/error.h"
#include "base/statistics.h"
#include "base/text.h"
#include "read/dialect/kernel_spelling.h"
#include "read/dialect/names.h"
#include "run/phases.h"
#include "tables/phases.h"

namespace stepscope {
namespace {

// What a name is compared under, where that is not the name itself.
using Aliases = std::map<std::string_view, std::string>;

// One run as samples. Ranks in lockstep share their noise, so a sample is a job step: the mean over
// the ranks that took it.
class Side {
 public:
  explicit Side(std::span<const StepRef> steps)
      : phase_(NameOfPhases(steps)), tokens_(MedianOf(steps, &Step::tokens)) {
    for (const StepRef ref : steps) {
      job_steps_[ref.job_step()].push_back(ref);
      files_.insert(ref.file);
      has_device_work_ = has_device_work_ || ref.step->device_events > 0;
    }
  }

  [[nodiscard]] bool has_device_work() const { return has_device_work_; }

  [[nodiscard]] PhaseTimes Times() const {
    std::vector<Nanos> durations;
    for (const auto& [job_step, ranks] : job_steps_) {
      Mean mean;
      for (const StepRef ref : ranks) mean.Add(ref.step->span.Length());
      durations.push_back(mean.Rounded());
    }
    return {StepStatistics::Of(std::move(durations)), phase_, tokens_};
  }

  [[nodiscard]] std::set<std::string_view> Names() const {
    std::set<std::string_view> names;
    for (const RunFile* file : files_)
      names.insert(TotalsOf(file).names.begin(), TotalsOf(file).names.end());
    return names;
  }

  [[nodiscard]] bool CountsCalls() const {
    return std::ranges::all_of(files_,
                               [](const RunFile* file) { return TotalsOf(file).counts_calls; });
  }

  struct Entry {
    Mean time;
    double calls = 0;
  };
  // Of the names that took any time.
  [[nodiscard]] std::map<std::string_view, Entry> Entries(Nanos StepTotals::Total::*measure,
                                                          const Aliases& aliases) const {
    struct Sums {
      double time = 0;
      double squares = 0;
      double calls = 0;
      Nanos in_step = 0;  // Over the ranks of the job step in hand.
    };
    std::map<std::string_view, Sums> sums;
    std::map<const RunFile*, std::vector<Sums*>> sums_of_file;
    for (const RunFile* file : files_) {
      std::vector<Sums*>& own = sums_of_file[file];
      for (const std::string_view name : TotalsOf(file).names) {
        const auto alias = aliases.find(name);
        own.push_back(&sums[alias == aliases.end() ? name : std::string_view(alias->second)]);
      }
    }
    for (const auto& [job_step, ranks] : job_steps_) {
      const auto count = static_cast<double>(ranks.size());
      std::vector<Sums*> touched;
      for (const StepRef ref : ranks) {
        const std::vector<Sums*>& own = sums_of_file[ref.file];
        for (const StepTotals::Total& total : TotalsOf(ref.file).steps[ref.index()]) {
          Sums* sum = own[total.name];
          if (sum->in_step == 0) touched.push_back(sum);
          sum->in_step += total.*measure;
          sum->calls += static_cast<double>(total.calls) / count;
        }
      }
      for (Sums* sum : touched) {
        const double time = static_cast<double>(std::exchange(sum->in_step, 0)) / count;
        sum->time += time;
        sum->squares += time * time;
      }
    }
    std::map<std::string_view, Entry> entries;
    for (const auto& [name, sum] : sums) {
      if (sum.time != 0)
        entries[name] = {Mean(std::ssize(job_steps_), sum.time, sum.squares),
                         sum.calls / static_cast<double>(job_steps_.size())};
    }
    return entries;
  }

 private:
  static const StepTotals& TotalsOf(const RunFile* file) { return file->digest->Get<StepTotals>(); }

  std::string phase_;
  std::optional<std::int64_t> tokens_;
  std::map<std::size_t, std::vector<StepRef>> job_steps_;
  std::set<const RunFile*> files_;
  bool has_device_work_ = false;
};

// An edit moves the functions below it to other lines. Those are matched by file and name alone,
// along with their namesakes in the file, one of which may have moved onto another's line.
Aliases MovedFunctions(const Side& before, const Side& after) {
  std::map<std::string, std::array<std::set<std::string_view>, 2>> namesakes;
  for (const std::string_view name : before.Names()) namesakes[WithoutLine(name)][0].insert(name);
  for (const std::string_view name : after.Names()) namesakes[WithoutLine(name)][1].insert(name);
  Aliases aliases;
  for (const auto& [alias, sides] : namesakes) {
    if (std::ranges::includes(sides[0], sides[1]) || std::ranges::includes(sides[1], sides[0]))
      continue;
    for (const auto& names : sides) {
      for (const std::string_view name : names) aliases[name] = alias;
    }
  }
  return aliases;
}

// Two profilers spell one kernel differently. It is shown as the first run has it.
Aliases RespeltKernels(const Side& before, const Side& after) {
  std::map<std::string, std::array<std::vector<std::string_view>, 2>> spellings;
  for (const std::string_view name : before.Names())
    spellings[KernelIdentity(name)][0].push_back(name);
  for (const std::string_view name : after.Names())
    spellings[KernelIdentity(name)][1].push_back(name);
  Aliases aliases;
  for (const auto& [identity, sides] : spellings) {
    if (sides[0].size() == 1 && sides[1].size() == 1) aliases[sides[1][0]] = sides[0][0];
  }
  return aliases;
}

std::string_view UsualMeasure(const Side& before, const Side& after, const Query& query) {
  if (query.rows.GroupsBy("kernel")) return "device";
  if (query.rows.GroupsBy("function")) return "host";
  return before.has_device_work() && after.has_device_work() ? "device" : "host";
}

std::vector<StepRef> StepsToCompare(const Run& run, const Query& query) {
  std::vector<StepRef> steps = StepsOfAllPhases(run, query);
  if (steps.empty()) throw Error(fmt::format("{} has none of the chosen steps.", run.name));
  return steps;
}

// Those that both runs have, the one with the most time first. Graphs are captured only once.
std::vector<Phase> CommonPhases(const PhaseSteps& before, const PhaseSteps& after) {
  std::vector<Phase> common;
  for (const auto& [phase, steps] : before) {
    if (phase != Phase::kUnknown && phase != Phase::kCapture && after.contains(phase))
      common.push_back(phase);
  }
  std::ranges::sort(common, {}, [&](Phase phase) {
    return std::pair(-TimeIn(before.at(phase)) - TimeIn(after.at(phase)), phase);
  });
  return common;
}

// All but the one that the headline has to itself.
void AddOtherPhases(const PhaseSteps& before, const PhaseSteps& after, Comparison& result) {
  for (const Phase phase : CommonPhases(before, after)) {
    if (NameOf(phase) != result.before.phase || NameOf(phase) != result.after.phase)
      result.other_phases.emplace_back(Side(before.at(phase)).Times(),
                                       Side(after.at(phase)).Times());
  }
}

void RequireEntries(bool has_entries, const Run& run, const Query& query,
                    std::string_view measure) {
  if (has_entries) return;
  if (query.rows.GroupsBy("module"))
    throw Error(
        fmt::format("{} has no modules to compare. Trace both runs with {}.", run.name, kStacks));
  if (query.rows.GroupsBy("function") && std::ranges::none_of(run.files, [](const RunFile& file) {
        return file.info().Count(Kind::kPythonCall) > 0;
      }))
    throw Error(fmt::format("{} has no Python calls to compare. Trace both runs with {}.", run.name,
                            kStacks));
  throw Error(fmt::format("{} has no {} time in its steps to compare.", run.name, measure),
              {"Choose another {} or {}.", {{"group_by"}, {"measure"}}});
}

}  // namespace

std::vector<Column> ComparisonColumns() {
  return {
      {"name", Unit::kName,
       "The operator, with its shape if so grouped, or the kernel, module or function."},
      {"before_ns", Unit::kDuration, "Mean self time per step in the first run."},
      {"after_ns", Unit::kDuration, "Likewise in the second."},
      {"delta_ns", Unit::kDuration, "The change."},
      {"share", Unit::kShare,
       "Of the change in the mean step. Work that overlaps, or that the step does not wait for, "
       "can exceed 1."},
      {"noise_ns", Unit::kDuration,
       "Three standard errors of the change, from step-to-step variation. Ranks that take a step "
       "together count once. Null with a single step."},
      {"beyond_noise", Unit::kFlag, "Whether the change is larger than that."},
      {"before_calls", Unit::kNumber, "Per step. Null for sampled functions.", true},
      {"after_calls", Unit::kNumber, "Likewise.", true},
      {"measure", Unit::kText, "host or device.", true},
  };
}

void CheckComparison(const Query& query, std::string_view measure) {
  if (query.rows.group_by.size() > 1 ||
      (!query.rows.group_by.empty() &&
       std::ranges::count(kComparisonGroupings, query.rows.group_by[0]) == 0))
    throw UsageError(
        fmt::format("Runs can be compared by one of: {}.",
                    Join({kComparisonGroupings.begin(), kComparisonGroupings.end()}, ", ")));
  if (!IsAnyOf(measure, {"", "host", "device"})) throw UsageError("The measure is host or device.");
}

Comparison Compare(const Run& before, const Run& after, const Query& query,
                   std::string_view measure) {
  const std::vector<StepRef> old_steps = StepsToCompare(before, query);
  const std::vector<StepRef> new_steps = StepsToCompare(after, query);
  const PhaseSteps old_loops = ByLoop(old_steps);
  const PhaseSteps new_loops = ByLoop(new_steps);
  const std::vector<Phase> common = CommonPhases(old_loops, new_loops);
  const Side old_side(common.empty() ? old_steps : old_loops.at(common[0]));
  const Side new_side(common.empty() ? new_steps : new_loops.at(common[0]));
  if (measure.empty()) measure = UsualMeasure(old_side, new_side, query);
  Comparison result{old_side.Times(), new_side.Times(), std::string(measure),
                    Table(ComparisonColumns())};
  result.has_common_phase = !common.empty();
  AddOtherPhases(ByPhase(old_steps), ByPhase(new_steps), result);
  const auto time = measure == "host" ? &StepTotals::Total::host : &StepTotals::Total::device;
  const Aliases aliases = query.rows.GroupsBy("function") ? MovedFunctions(old_side, new_side)
                          : query.rows.GroupsBy("kernel") ? RespeltKernels(old_side, new_side)
                                                          : Aliases();
  auto old_entries = old_side.Entries(time, aliases);
  auto new_entries = new_side.Entries(time, aliases);
  RequireEntries(!old_entries.empty(), before, query, measure);
  RequireEntries(!new_entries.empty(), after, query, measure);
  for (const auto& [name, entry] : old_entries)
    new_entries.try_emplace(name, Side::Entry{Mean(result.after.count, 0, 0)});
  for (const auto& [name, entry] : new_entries)
    old_entries.try_emplace(name, Side::Entry{Mean(result.before.count, 0, 0)});

  const auto delta = [&](std::string_view name) {
    return new_entries[name].time.Rounded() - old_entries[name].time.Rounded();
  };
  std::vector<std::pair<Nanos, std::string_view>> order;
  order.reserve(old_entries.size());
  for (const auto& [name, entry] : old_entries) order.emplace_back(-std::abs(delta(name)), name);
  std::ranges::sort(order);
  const bool knows_noise = std::min(result.before.count, result.after.count) > 1;
  for (const auto& [size, name] : order) {
    const Side::Entry& old_entry = old_entries[name];
    const Side::Entry& new_entry = new_entries[name];
    const Nanos noise = knows_noise ? std::llround(3 * std::hypot(old_entry.time.StandardError(),
                                                                  new_entry.time.StandardError()))
                                    : 0;
    result.rows.Add({{"name", name},
                     {"before_ns", old_entry.time.Rounded()},
                     {"after_ns", new_entry.time.Rounded()},
                     {"delta_ns", delta(name)},
                     {"share", RatioOrNull(delta(name), result.after.mean - result.before.mean)},
                     {"noise_ns", knows_noise ? Cell(noise) : Cell()},
                     {"beyond_noise", knows_noise ? Cell(-size > noise) : Cell()},
                     {"before_calls", old_side.CountsCalls() ? Cell(old_entry.calls) : Cell()},
                     {"after_calls", new_side.CountsCalls() ? Cell(new_entry.calls) : Cell()},
                     {"measure", measure}});
  }
  return result;
}

}  // namespace stepscope
