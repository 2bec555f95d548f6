#include "run/replay/job_path.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>
#include "base/equal_range.h"
#include "trace/snapshot_marks.h"

namespace stepscope {

std::vector<StepRef> LastToEnd(const Run& run, const Query& query) {
  std::map<std::size_t, StepRef> last;
  const auto end = [](StepRef ref) { return ref.file->Aligned(ref.step->span.end); };
  for (const RunFile& file : run.files) {
    if (!file.IsChosen(query) || IsMemorySnapshot(file.info())) continue;
    for (const StepRef ref : ChosenSteps(file, query)) {
      StepRef& known = last.try_emplace(ref.job_step(), ref).first->second;
      if (end(ref) > end(known)) known = ref;
    }
  }
  std::vector<StepRef> steps;
  steps.reserve(last.size());
  for (const auto& [job_step, step] : last) steps.push_back(step);
  return steps;
}

JobPathFinder::JobPathFinder(const Run& run) : run_(run), by_event_(run.files.size()) {
  for (const RunFile& file : run.files) {
    auto& by_event = by_event_[run.IndexOf(file)];
    for (std::uint32_t index = 0; index < file.matches->collectives.size(); ++index) {
      const CollectiveMatch& match = file.matches->collectives[index];
      if (match.meeting == CollectiveMatch::kUnmatched) continue;
      by_event.emplace_back(file.digest->collectives.all[index].event, index);
      if (match.meeting >= last_to_arrive_.size()) last_to_arrive_.resize(match.meeting + 1);
      if (match.lead == 0) last_to_arrive_[match.meeting] = {&file, index};
    }
    std::ranges::sort(by_event);
  }
}

std::optional<std::uint32_t> JobPathFinder::DecidingCollective(const RunFile& file,
                                                               EventId event) const {
  const auto batch = EqualRange(std::span(by_event_[run_.IndexOf(file)]), event,
                                &std::pair<EventId, std::uint32_t>::first);
  if (batch.empty()) return std::nullopt;
  return std::ranges::max(
             batch, {},
             [&](const auto& entry) {
               const CollectiveMatch& match = file.matches->collectives[entry.second];
               const Nanos end = match.lead + match.transfer;
               return end > file.digest->collectives.all[entry.second].span.Length() ? -1 : end;
             })
      .second;
}

std::vector<JobPathSegment> JobPathFinder::Find(StepRef step) const {
  std::vector<JobPathSegment> path;
  const RunFile* file = step.file;
  Nanos now = step.step->span.end;  // On that file's clock.
  Nanos left = step.step->span.Length();
  const auto back_to = [&](Nanos time, PathForest::Stretch stretch) {
    stretch.span = {std::clamp(time, now - left, now), now};
    left -= stretch.span.Length();
    now = stretch.span.start;
    if (stretch.span.Length() == 0) return;
    if (PathForest::Stretch* after = path.empty() ? nullptr : &path.back().stretch;
        after != nullptr && path.back().file == file && after->part == stretch.part &&
        after->id == stretch.id && after->thread == stretch.thread) {
      after->span.start = stretch.span.start;
    } else {
      path.push_back({file, stretch});
    }
  };

  std::set<std::uint32_t> passed;  // Meetings, each of which moves the path once.
  std::uint32_t branch = file->digest->Get<PathForest>().step_ends[step.index()];
  while (branch != PathForest::kNone && left > 0) {
    const PathForest& forest = file->digest->Get<PathForest>();
    const PathForest::Branch& own = forest.branches[branch];
    const std::span<const PathForest::Stretch> stretches = forest.StretchesOf(branch);
    branch = own.before;
    const std::optional<std::uint32_t> index = DecidingCollective(*file, own.collective);
    for (const PathForest::Stretch& stretch : stretches) {
      if (index && stretch.span.end == own.resumed && now >= own.resumed) {
        const CollectiveMatch& match = file->matches->collectives[*index];
        const Nanos met = file->digest->collectives.all[*index].span.start + match.lead;
        const Side last = last_to_arrive_[match.meeting];
        const bool was_held_up = met + match.transfer > stretch.span.start && met <= own.resumed;
        if (was_held_up && last.file != nullptr && passed.insert(match.meeting).second) {
          back_to(met, stretch);
          const Collective& arrival = last.file->digest->collectives.all[last.collective];
          const auto& arrivals = last.file->digest->Get<PathForest>().arrivals;
          file = last.file;
          now = arrival.span.start;
          branch =
              std::ranges::lower_bound(arrivals, arrival.event, {}, &PathForest::Arrival::event)
                  ->branch;
          break;
        }
      }
      back_to(stretch.span.start, stretch);
    }
  }
  // A rank's trace may begin later than the step does.
  back_to(now - left, {.part = PathForest::kNone});
  std::ranges::reverse(path);
  return path;
}

}  // namespace stepscope
