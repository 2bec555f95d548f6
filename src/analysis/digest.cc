#include "analysis/digest.h"

#include <fmt/format.h>

#include "analysis/findings/idle_losses.h"
#include "analysis/findings/kinds.h"
#include "analysis/host/stacks.h"
#include "analysis/table_spec.h"
#include "base/parallel.h"
#include "base/units.h"

namespace stepscope {
namespace {

Defect NoStepMarks(const Facts& facts) {
  const std::string instead =
      facts.steps_inferred_from.empty()
          ? "and nothing in it repeats, so it counts as one step"
          : fmt::format("so {} were inferred from \"{}\"", Counted(std::ssize(facts.steps), "step"),
                        facts.steps_inferred_from);
  return {"no_step_marks", Severity::kNote, 1,
          fmt::format("The trace has no ProfilerStep marks, {}. Name another event with "
                      "--step-marker, or give torch.profiler a schedule and "
                      "call its step() after each iteration.",
                      instead)};
}

// Until here, everything that goes by step is indexed by all the trace's steps.
void KeepChosenSteps(const Query& query, Digest& digest) {
  if (query.steps.is_all()) return;
  std::vector<int> new_index;
  int count = 0;
  new_index.reserve(digest.steps.size());
  for (const Step& step : digest.steps)
    new_index.push_back(query.steps.Holds(step.number) ? count++ : kNoStep);
  const auto keep = [&](auto& by_step) {
    std::remove_reference_t<decltype(by_step)> kept;
    for (std::size_t step = 0; step < by_step.size(); ++step) {
      if (new_index[step] != kNoStep) kept.push_back(std::move(by_step[step]));
    }
    by_step = std::move(kept);
  };
  keep(digest.steps);
  keep(digest.profiles);
  for (Symptom& symptom : digest.symptoms) keep(symptom.lost);
  for (Collective& collective : digest.collectives.all)
    collective.step = collective.step == kNoStep ? kNoStep : new_index[collective.step];
  std::erase_if(digest.collectives.all,
                [](const Collective& collective) { return collective.step == kNoStep; });
}

void AddProfiles(const Facts& facts, Digest& digest) {
  digest.profiles = ProfileSteps(facts);
  for (StepProfile& profile : digest.profiles) {
    for (TimeSpent& spent : profile) {
      for (StringId* name : {&spent.name, &spent.caller})
        *name = digest.profile_names.Intern(WithoutAddress(facts.trace.strings[*name]));
    }
  }
}

}  // namespace

Digest MakeDigest(const Trace& trace, const Query& query, std::span<const TableSpec* const> tables,
                  int threads) {
  constexpr EventId kWorthThreads = 100'000;
  if (trace.size() < kWorthThreads) threads = 1;
  const Facts facts(trace, query, threads);
  Digest digest;
  digest.info = trace.info;
  digest.steps = facts.steps;
  if (trace.step_marks.empty() && query.step_marker.empty())
    digest.info.defects.push_back(NoStepMarks(facts));

  std::vector<std::function<void()>> tasks;
  if (std::ranges::any_of(tables, &TableSpec::needs_diagnosis)) {
    tasks.emplace_back([&] {
      digest.symptoms = ObserveSymptoms(facts);
      if (query.steps.Holds(facts.steps.back().number)) digest.standstill = FindStandstill(facts);
      for (std::size_t step = 0; step < digest.steps.size(); ++step)
        digest.steps[step].starved_comm = facts.Shared<IdleLosses>().during_comm.by_step()[step];
    });
    tasks.emplace_back([&] { AddProfiles(facts, digest); });
  }
  for (const TableSpec* spec : tables) {
    if (spec->gather == nullptr) continue;
    Table& part = digest.parts[spec->name] = Table(spec->GatheredColumns());
    tasks.emplace_back([&facts, &part, spec] { spec->gather(facts, part); });
  }
  tasks.emplace_back([&] { digest.devices = MeasureDevices(facts); });
  tasks.emplace_back([&] {
    digest.collectives = FindCollectives(facts);
    MeasureOverlap(facts, digest.collectives, digest.steps);
  });
  ParallelFor(threads, tasks.size(), [&](std::size_t task) { tasks[task](); });
  KeepChosenSteps(query, digest);
  return digest;
}

}  // namespace stepscope
