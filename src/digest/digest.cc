#include "digest/digest.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "base/parallel.h"
#include "base/text.h"
#include "base/units.h"
#include "facts/host/profiler_stalls.h"
#include "facts/steps/missing_work.h"
#include "trace/defect_kinds.h"
#include "trace/dump_marks.h"
#include "trace/snapshot_marks.h"

namespace stepscope {
namespace {

Defect NoStepMarks(const Facts& facts) {
  const std::string& from = facts.steps_inferred_from;
  const bool is_name = facts.steps[0].source != StepSource::kRepetition;
  const std::string instead =
      from.empty()
          ? "and no loop over a whole model or benchmark, so it counts as one step"
          : fmt::format("so {} were inferred from {}", Counted(std::ssize(facts.steps), "step"),
                        is_name ? fmt::format("\"{}\"", from) : from);
  return DefectName("no_step_marks")
      .With(1, fmt::format("The trace has no ProfilerStep marks, {}. Name another event with "
                           "--step-marker, or give torch.profiler a schedule and "
                           "call its step() after each iteration.",
                           instead));
}

Defect QueuedBehindMissingWork(const IntervalSet& missing) {
  return DefectName("queued_behind_missing_work")
      .With(std::ssize(missing.intervals()),
            fmt::format("For {}, the GPU was busy with work that is not in the file, which was cut "
                        "or began late. "
                        "That time counts neither as idle nor as a step's. Host calls that waited "
                        "for it are that much longer.",
                        FormatDuration(missing.Length())));
}

// The costly parts that can be made while the graph, which most others wait for, is being built.
bool NeedsNoGraph(std::string_view part) {
  return IsAnyOf(part, {"step_costs", "step_profiles", "device_times", "step_loads",
                        "roofline_times", "input_sizes"});
}

// Neighbours tend to share what they need, and would wait for each other. So every other thread
// works from the back.
void RunFromBothEnds(std::deque<std::function<void()>> tasks, int threads) {
  std::mutex mutex;
  const std::size_t workers =
      std::min(tasks.size(), static_cast<std::size_t>(std::max(threads, 1)));
  ParallelFor(threads, workers, [&](std::size_t worker) {
    for (std::unique_lock lock(mutex); !tasks.empty(); lock.lock()) {
      const bool from_front = worker % 2 == 0;
      const std::function<void()> task = std::move(from_front ? tasks.front() : tasks.back());
      from_front ? tasks.pop_front() : tasks.pop_back();
      lock.unlock();
      task();
    }
  });
}

}  // namespace

DigestPtr MakeDigest(const Trace& trace, const Query& query, const PartSpecs& parts, int threads) {
  constexpr EventId kWorthThreads = 100'000;
  if (trace.size() < kWorthThreads) threads = 1;
  const Facts facts(trace, query, threads);
  auto digest = std::make_shared<Digest>(Digest{trace.info, facts.steps});
  if (trace.step_marks.empty() && !IsCollectiveDump(trace.info) && !IsMemorySnapshot(trace.info) &&
      query.settings.step_marker.empty())
    digest->info.defects.push_back(NoStepMarks(facts));
  if (const IntervalSet& missing = facts.Shared<MissingWork>().time;
      !missing.empty() && !trace.work.empty())
    digest->info.defects.push_back(QueuedBehindMissingWork(missing));

  std::deque<std::function<void()>> tasks;
  for (const bool needs_no_graph : {false, true}) {
    for (const PartSpec& part : parts) {
      if (NeedsNoGraph(part.name) != needs_no_graph) continue;
      if (const auto [entry, is_new] = digest->parts.try_emplace(part.name); is_new)
        tasks.emplace_back([&, &value = entry->second] { value = part.make(facts); });
    }
  }
  tasks.emplace_back([&] {
    digest->collectives = facts.Shared<TraceCollectives>();
    MeasureOverlap(facts, digest->collectives, digest->steps);
    const IntervalSet& stalls = facts.Shared<ProfilerStalls>().time;
    for (Step& step : digest->steps)
      step.profiler_stall = stalls.LengthWithin(step.host.Hull(step.span));
  });
  RunFromBothEnds(std::move(tasks), threads);
  return digest;
}

}  // namespace stepscope
