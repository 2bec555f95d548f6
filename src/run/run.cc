#include "run/run.h"

#include "run/match.h"
#include "trace/dump_marks.h"

namespace stepscope {

Run::Run(std::string run_name, std::vector<DigestPtr> digests, std::vector<RunDefect> noted)
    : name(std::move(run_name)),
      files(digests.empty() ? std::vector<RunFile>() : PlaceFiles(std::move(digests))),
      defects(std::move(noted)),
      workers(files.empty() ? 0 : files.back().worker + 1) {
  if (files.empty()) return;  // Only the history table is built for such a run.
  std::vector<Matches> matches;
  matches.reserve(files.size());
  for (const RunFile& file : files)
    matches.push_back({std::vector<StepMatch>(file.digest->steps.size()),
                       std::vector<CollectiveMatch>(file.digest->collectives.all.size())});

  job_steps = NumberJobSteps(files, matches);
  // The times in dumps are those of their rings, which say nothing of restarts or windows.
  if (!IsCollectiveDump(files[0].info())) NoteLayout(*this, matches);
  const std::vector<std::optional<Nanos>> clock_offsets = MatchCollectives(files, matches);
  for (std::size_t index = 0; index < files.size(); ++index) {
    files[index].clock_offset = clock_offsets[files[index].worker];
    files[index].matches = std::make_shared<Matches>(std::move(matches[index]));
  }
}

std::vector<StepRef> ChosenSteps(const RunFile& file, const Query& query) {
  const Extent extent = file.ExtentOf(query);
  std::vector<StepRef> steps;
  for (const Step& step : file.digest->steps) {
    if (extent.Holds(step)) steps.push_back({&file, &step});
  }
  return steps;
}

}  // namespace stepscope
