#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "base/json_writer.h"
#include "facts/device/computation.h"
#include "facts/graph/pieces.h"
#include "facts/graph/transfer_waits.h"
#include "run/replay/stages.h"
#include "serve/job/routes.h"
#include "serve/scope.h"

namespace stepscope {
namespace {

// By stage, the workers of one pipeline: the chosen one and those that its transfers lead to.
std::map<std::size_t, std::size_t> PipelineOf(const Run& run, const Stages& layout,
                                              const Query& query) {
  const auto first = std::ranges::find_if(run.files, [&](const RunFile& file) {
    return layout.is_in_pipeline[file.worker] && file.IsChosen(query);
  });
  if (first == run.files.end()) return {};
  std::multimap<std::int64_t, const RunFile*> by_rank;
  for (const RunFile& file : run.files) {
    if (file.replica == first->replica && layout.is_in_pipeline[file.worker] && file.info().rank)
      by_rank.emplace(*file.info().rank, &file);
  }
  std::map<std::size_t, std::size_t> workers;
  for (std::vector<const RunFile*> open = {&*first}; !open.empty();) {
    const RunFile& file = *open.back();
    open.pop_back();
    workers.try_emplace(layout.of_worker[file.worker], file.worker);
    for (const std::optional<std::int64_t>& peer : file.matches->peers) {
      if (!peer) continue;
      for (auto [other, end] = by_rank.equal_range(*peer); other != end; ++other) {
        if (!workers.contains(layout.of_worker[other->second->worker]))
          open.push_back(other->second);
      }
    }
  }
  // A missing trace breaks the chain. Any replica of the stages beyond it is better than none.
  for (const auto& [rank, file] : by_rank)
    workers.try_emplace(layout.of_worker[file->worker], file->worker);
  return workers;
}

StepRef StepToDraw(const std::vector<StepRef>& steps, const std::string& wanted) {
  for (const StepRef ref : steps) {
    if (fmt::format("{}/{}", ref.file->window, ref.step->number) == wanted) return ref;
  }
  std::vector<StepRef> usual = steps;
  std::erase_if(usual, [](StepRef ref) { return ref.step->is_cut || ref.step->is_warm_up; });
  if (usual.empty()) usual = steps;
  std::ranges::stable_sort(usual, {}, [](StepRef ref) { return ref.step->span.Length(); });
  return usual[(usual.size() - 1) / 2];
}

std::optional<StepRef> SameStepOn(const Run& run, std::size_t worker, StepRef step) {
  for (const RunFile& file : run.files) {
    if (file.worker != worker) continue;
    for (const Step& own : file.digest->steps) {
      if (const StepRef ref{&file, &own}; ref.job_step() == step.job_step()) return ref;
    }
  }
  return std::nullopt;
}

// By piece, from the start of its first computation in `window` to the end of its last. A device
// runs a piece long after the host has launched it.
std::map<std::uint32_t, Interval> SpansOfPieces(const Facts& facts, Interval window) {
  const Trace& trace = facts.trace;
  const auto& pieces = facts.Shared<Pieces>();
  std::map<std::uint32_t, Interval> spans;
  const auto add = [&](Nanos asked_at, Interval span) {
    if (span.Overlap(window) == 0) return;
    Interval& known = spans.try_emplace(pieces.At(asked_at), span).first->second;
    known = known.Hull(span).Within(window);
  };
  for (const Work work : trace.work) {
    if (work.work_class != WorkClass::kCompute) continue;
    const EventId launch = trace.parent[work.event];
    add(trace.start[launch == kNoEvent ? work.event : launch], trace.RunSpan(work.event));
  }
  if (trace.work.empty()) {
    for (const Interval span : facts.Shared<Computation>().time.Touching(window))
      add(span.start, span);
  }
  return spans;
}

// When data moves, as opposed to being waited for.
IntervalSet TimeMovingData(const RunFile& file) {
  const Collectives& collectives = file.digest->collectives;
  BigVector<Interval> spans;
  for (std::size_t index = 0; index < collectives.all.size(); ++index) {
    const Collective& own = collectives.all[index];
    const CollectiveMatch& match = file.matches->collectives[index];
    if (!match.wait || !collectives.shapes[own.shape].IsPointToPoint()) continue;
    const Nanos start = own.span.start + match.lead;
    spans.push_back({start, start + match.transfer});
  }
  return IntervalSet::FromUnsorted(std::move(spans));
}

void WriteStageBlocks(JsonWriter& json, const Facts& facts, StepRef step) {
  constexpr std::array<std::string_view, kPasses> kNames = {"forward", "backward", "rest"};
  const Interval window = step.step->span;
  const auto write = [&](std::string_view activity, const IntervalSet& time) {
    for (const Interval span : time.Touching(window)) {
      const Interval part = span.Within(window);
      json.Open('[').Value(activity).Value(step.file->Aligned(part.start));
      json.Value(step.file->Aligned(part.end)).Close(']');
    }
  };
  const IntervalSet held_up = TimeInTransfers(facts);
  const IntervalSet bubbles = held_up.Minus(TimeMovingData(*step.file));
  json.Key("blocks").Open('[');
  for (const auto& [piece, span] : SpansOfPieces(facts, window)) {
    IntervalSet time;
    time.Add(span);
    write(kNames[static_cast<std::size_t>(facts.Shared<Pieces>().all()[piece].pass)],
          time.Minus(held_up));
  }
  write("bubble", bubbles);
  write("transfer", held_up.Minus(bubbles));
  json.Close(']');
}

}  // namespace

std::string ScheduleRoute(Workspace& workspace, const Loaded& loaded,
                          const Parameters& parameters) {
  const Query query = QueryOf(workspace.settings(), parameters);
  const Run& run = FindRun(loaded, parameters.Text("run"), query);
  const Stages layout(run);
  const auto workers = PipelineOf(run, layout, query);
  std::vector<StepRef> steps;
  for (const RunFile& file : run.files) {
    if (!workers.empty() && file.worker == workers.begin()->second &&
        query.files.windows.Holds(file.window))
      std::ranges::copy(ChosenSteps(file, query), std::back_inserter(steps));
  }

  JsonWriter json;
  json.Open('{').Member("depth", layout.count).List("steps", steps, [&](StepRef ref) {
    json.Open('{').Member("window", ref.file->window).Member("step", ref.step->number).Close('}');
  });
  if (steps.empty()) return json.Key("drawn").Raw("null").Key("stages").Raw("[]").Close('}').Take();

  const StepRef drawn = StepToDraw(steps, parameters.Text("draw"));
  json.Member("drawn", std::ranges::find(steps, drawn.step, &StepRef::step) - steps.begin());
  json.Key("stages").Open('[');
  for (const auto& [stage, worker] : workers) {
    const std::optional<StepRef> step = SameStepOn(run, worker, drawn);
    if (!step) continue;
    const RunFile& file = *step->file;
    json.Open('{').Member("stage", stage).Member("file", run.IndexOf(file));
    json.Member("start_ns", file.Aligned(step->step->span.start))
        .Member("end_ns", file.Aligned(step->step->span.end))
        .Member("bubble_ns", WaitForStages(*step));
    WriteStageBlocks(json, workspace.Open(file)->facts, *step);
    json.Close('}');
  }
  return json.Close(']').Close('}').Take();
}

}  // namespace stepscope
