#include "tables/what_if.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/statistics.h"
#include "base/text.h"
#include "base/units.h"
#include "facts/graph/scenario.h"
#include "facts/host/sampled_frames.h"
#include "run/phases.h"
#include "run/replay/workloads.h"
#include "tables/phases.h"

namespace stepscope {
namespace {

// Shared by all what-ifs of an open trace, with the graph that the first one builds.
struct ReplayFacts {
  explicit ReplayFacts(const Facts& of)
      : facts(of.trace, {.settings = of.settings, .what_if = {.is_asked = true}}, 1) {}

  Facts facts;
};

struct Limit {
  std::string_view part;
  double share = 0;
  const RunFile* file = nullptr;  // If one rank has most of it.
};

// What most of the critical path is spent on.
Limit FindLimit(const Run& run, const JobGraph& job, const Plan& plan,
                const JobGraph::Delays& delays, std::span<const StepRef> steps) {
  constexpr double kMost = 2.0 / 3;
  std::set<std::size_t> counted;
  for (const StepRef ref : steps) counted.insert(ref.job_step());
  const StepRef last = std::ranges::max(steps, {}, [&](StepRef ref) {
    return std::pair(ref.job_step(), ref.step->span.Length() + job.Growth(delays, ref));
  });
  std::map<std::string_view, std::map<const RunFile*, double>> times;
  job.FollowPath(plan, delays, last,
                 [&](const RunFile& file, int step, const ByLoad<float>& loads, Nanos transfer) {
                   const std::size_t job_step =
                       step == kNoStep ? last.job_step() : file.matches->steps[step].job_step;
                   if (counted.contains(job_step)) {
                     times["compute"][&file] += loads[Load::kWork];
                     times["host"][&file] += loads[Load::kHost] + loads[Load::kPause];
                     times["comm"][&file] += static_cast<double>(transfer);
                   }
                   return job_step >= *counted.begin();
                 });
  Limit limit;
  double total = 0;
  for (const auto& [part, by_file] : times) {
    double sum = 0;
    for (const auto& [file, time] : by_file) sum += time;
    total += sum;
    if (sum <= limit.share) continue;
    const auto most =
        std::ranges::max_element(by_file, {}, [](const auto& own) { return own.second; });
    const bool is_one_rank = run.workers > 1 && part != "comm" && most->second >= kMost * sum;
    limit = {part, sum, is_one_rank ? most->first : nullptr};
  }
  if (total > 0) limit.share /= total;
  return limit;
}

void CheckNames(const Run& run, const WhatIf& what_if) {
  for (std::size_t index = 0; index < what_if.scales.size(); ++index) {
    if (std::ranges::none_of(run.files, [&](const RunFile& file) {
          return file.digest->Get<Scenario>().matches[index] > 0;
        }))
      throw UsageError(
          fmt::format("Nothing in {} is called \"{}\". The ops, kernels, modules and stacks tables "
                      "list the names.",
                      run.name, what_if.scales[index].name));
  }
}

std::int64_t CountUnmatched(const Run& run) {
  std::int64_t unmatched = 0;
  for (const RunFile& file : run.files) {
    for (const ReplayGraph::Transfer& transfer : file.digest->Get<ReplayGraph>().transfers) {
      const int step = file.digest->collectives.all[transfer.collective].step;
      if (step != kNoStep && !file.digest->steps[step].is_cut &&
          file.matches->collectives[transfer.collective].meeting == CollectiveMatch::kUnmatched)
        ++unmatched;
    }
  }
  return unmatched;
}

bool HasUnevenPauses(const Workloads& workloads, std::span<const StepRef> steps) {
  constexpr double kMatters = 0.1;
  std::map<std::size_t, double> shares;  // By job step.
  for (const StepRef ref : steps)
    shares[ref.job_step()] =
        std::max(shares[ref.job_step()],
                 Share(workloads.ExcessOf(ref)[Load::kPause], ref.step->span.Length()));
  double sum = 0;
  for (const auto& [job_step, share] : shares) sum += share;
  return sum >= kMatters * static_cast<double>(shares.size());
}

void AddSamplingCaveats(const Run& run, const WhatIf& what_if, std::vector<std::string>& caveats) {
  for (std::size_t index = 0; index < what_if.scales.size(); ++index) {
    Scenario::Sampled all;
    bool has_device = false;
    for (const RunFile& file : run.files) {
      const Scenario::Sampled own = file.digest->Get<Scenario>().sampled[index];
      all = {all.in_steps + own.in_steps, all.elsewhere + own.elsewhere};
      has_device = has_device || file.info().Count(Kind::kKernel) > 0;
    }
    const std::string& name = what_if.scales[index].name;
    if (all.elsewhere > all.in_steps)
      caveats.push_back(
          fmt::format("{} runs mostly in a loader's workers or on another thread, and the replay "
                      "does not follow what waits for those.",
                      name));
    else if (all.in_steps > 0 && all.in_steps < kFewSamples)
      caveats.push_back(
          fmt::format("{} is known from only {}.", name, Counted(all.in_steps, "sample")));
    if (all.in_steps > 0 && has_device)
      caveats.push_back(fmt::format(
          "Of the GPU work of {}, only what it launches between two of its samples is scaled.",
          name));
  }
}

std::string Caveats(const Run& run, const WhatIf& what_if, StepRef step, std::int64_t unmatched,
                    std::int64_t cycles, bool leaves_pauses) {
  std::vector<std::string> caveats;
  if (leaves_pauses)
    caveats.emplace_back(
        "Balancing shares out computation, and leaves the extra time that some ranks spend on the "
        "host outside it. See the findings.");
  if (step.step->source == StepSource::kWholeTrace)
    caveats.emplace_back("No steps were found, so the times are those of the whole trace.");
  if (step.step->is_cut) caveats.emplace_back("No step was recorded whole.");
  if (unmatched > 0)
    caveats.push_back(fmt::format(
        "For {} the other ranks' part is not in the traces. Those ranks are taken to change as "
        "these do, and any waiting for them counts as transfer.",
        Counted(unmatched, "collective")));
  else if (std::cmp_greater(step.file->info().world_size.value_or(0), run.workers))
    caveats.emplace_back(
        "Some ranks are not in the traces. They are taken to change as these do, and any waiting "
        "for them counts as transfer.");
  if (cycles > 0)
    caveats.push_back(
        fmt::format("The matches contradict each other, so the replay leaves out {} and may "
                    "promise too much.",
                    Counted(cycles, "wait")));
  if (std::ranges::any_of(run.files, [](const RunFile& file) {
        return file.digest->Get<Scenario>().has_traced_frames;
      }))
    caveats.emplace_back("Recording Python stacks slows the host, which the replay keeps.");
  AddSamplingCaveats(run, what_if, caveats);
  return Join(caveats, " ");
}

void WhatIfFromRun(const Run& run, const Query& query, Table& table) {
  CheckNames(run, query.what_if);
  const std::vector<StepRef> steps = StepsForMeans(run, query);
  if (steps.empty()) return;
  Plan plan(run);
  plan.comm_factor = query.what_if.comm_factor;
  for (const RunFile& file : run.files)
    plan.files[run.IndexOf(file)].graph = &file.digest->Get<Scenario>().graph;
  bool leaves_pauses = false;
  if (query.what_if.balances) {
    Query all_ranks = query;
    all_ranks.files.ranks = all_ranks.files.workers = {};
    const Workloads workloads(run, plan);
    plan =
        workloads.Balance(ByLoop(StepsOfAllPhases(run, all_ranks))[ByLoop(steps).begin()->first]);
    leaves_pauses = HasUnevenPauses(workloads, steps);
  }

  const JobGraph job(run);
  const JobGraph::Delays unchanged = job.Replay(Plan(run));
  const JobGraph::Delays changed = job.Replay(plan);
  Mean measured;
  Mean replayed;
  Mean predicted;
  for (const StepRef ref : steps) {
    measured.Add(ref.step->span.Length());
    replayed.Add(ref.step->span.Length() + job.Growth(unchanged, ref));
    predicted.Add(ref.step->span.Length() + job.Growth(changed, ref));
  }
  const Limit limit = FindLimit(run, job, plan, changed, steps);
  const std::int64_t unmatched = CountUnmatched(run);
  const std::string caveats =
      Caveats(run, query.what_if, steps[0], unmatched, job.cycles(), leaves_pauses);
  const std::string phase = NameOfPhases(steps);
  table.Add({{"measured_ns", measured.Rounded()},
             {"replayed_ns", replayed.Rounded()},
             {"predicted_ns", predicted.Rounded()},
             {"speedup", RatioOrNull(replayed.Rounded(), predicted.Rounded())},
             {"limit", TextOrNull(limit.part)},
             {"limit_share", limit.part.empty() ? Cell() : Cell(limit.share)},
             {"limit_rank", limit.file == nullptr ? Cell() : Cell(limit.file->info().rank)},
             {"unmatched", unmatched},
             {"phase", TextOrNull(phase)},
             {"note", TextOrNull(caveats)}});
}

}  // namespace

const TableSpec& WhatIfTable() {
  static const TableSpec kTable = {
      .name = "whatif",
      .row = "a run, replayed with changes",
      .rows = Rows::kPerRun,
      .fields =
          {
              {"measured_ns", Unit::kDuration, "The mean steady step."},
              {"replayed_ns", Unit::kDuration, "The same in a replay with nothing changed."},
              {"predicted_ns", Unit::kDuration, "And with the changes."},
              {"speedup", Unit::kNumber, "Replayed over predicted."},
              {"limit", Unit::kText,
               "What most of the critical path is afterwards: compute, host or comm."},
              {"limit_share", Unit::kShare, "Its share of that path."},
              {"limit_rank", Unit::kId,
               "The rank that has two thirds of it, if one of several does."},
              Field("unmatched", Unit::kCount, "Collectives that were found on no other rank.")
                  .Detail(),
              kMainPhaseColumn,
              {"note", Unit::kProse, "What the prediction assumes."},
          },
      .from_run = WhatIfFromRun,
      .needs = {PartSpec::Of<ReplayGraph>(), PartSpec::Of<Scenario>()},
  };
  return kTable;
}

DigestPtr WithScenario(const Digest& digest, const Facts& kept, const WhatIf& what_if) {
  auto changed = std::make_shared<Digest>(digest);
  changed->parts[Scenario::kName] =
      std::make_shared<Scenario>(Scenario::With(kept.Shared<ReplayFacts>().facts, what_if));
  return changed;
}

void CheckWhatIf(const WhatIf& what_if) {
  constexpr double kLargest = 1e6;
  const auto check = [](double factor, std::string_view option) {
    if (std::isnan(factor) || factor < 0 || factor > kLargest)
      throw UsageError(fmt::format("{} is no factor.", factor),
                       {"Give {} one from 0 to a million: 0.5 halves the durations.", {{option}}});
  };
  for (const WhatIf::Scale& scale : what_if.scales) check(scale.factor, "scale");
  check(what_if.comm_factor, "scale_comm");
  check(what_if.host_factor, "scale_host");
}

}  // namespace stepscope
