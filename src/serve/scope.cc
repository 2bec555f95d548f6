#include "serve/scope.h"

#include "base/error.h"
#include "base/text.h"
#include "run/phases.h"
#include "workspace/choice.h"

namespace stepscope {

const Run& FindRun(const Loaded& loaded, std::string_view name) {
  const auto run = std::ranges::find(loaded.runs, name, &Run::name);
  if (run == loaded.runs.end())
    throw UsageError(fmt::format("There is no run \"{}\". Choose another.", name));
  return *run;
}

Run FindSide(const Loaded& loaded, const std::string& name) {
  const auto named = std::ranges::find(loaded.runs, name, &Run::name);
  if (named != loaded.runs.end()) return *named;
  for (const Run& run : loaded.runs) {
    std::vector<DigestPtr> digests;
    for (const RunFile& file : run.files) {
      if (file.info().file == name) digests.push_back(file.digest);
    }
    if (!digests.empty()) return {name, std::move(digests)};
  }
  throw UsageError(fmt::format("There is no run or trace \"{}\". Choose another.", name));
}

void CheckRun(const Run& run, const Query& query) {
  try {
    CheckChoice({&run, 1}, query);
  } catch (const Error& error) {
    throw UsageError(MessageForPage(error));
  }
}

const Run& FindRun(const Loaded& loaded, std::string_view name, const Query& query) {
  const Run& run = FindRun(loaded, name);
  CheckRun(run, query);
  return run;
}

Query QueryOf(const Settings& settings, const Parameters& parameters) {
  Query query{.settings = settings};
  query.files.workers = Selection::Parse(parameters.Text("worker"));
  query.files.windows = Selection::Parse(parameters.Text("window"));
  query.extent.steps = Selection::Parse(parameters.Text("step"));
  query.rows.group_by = parameters.List("group_by");
  query.rows.memory_at = parameters.Instant("at");
  query.extent.phase = ParsePhase(parameters.Text("phase"));
  constexpr Nanos kNoLimit = Nanos{1} << 61;
  if (const auto from = parameters.Instant("from"), to = parameters.Instant("to"); from || to)
    query.extent.range = {from.value_or(-kNoLimit), to.value_or(kNoLimit)};
  return query;
}

bool IsOutdated(const Parameters& parameters, std::int64_t version) {
  const std::string known = parameters.Text("version");
  return !known.empty() && known != std::to_string(version);
}

std::string MessageForPage(const std::exception& failure) {
  const auto* error = dynamic_cast<const Error*>(&failure);
  if (error == nullptr) return failure.what();
  return error->Spelled([](const Option& option) -> std::string {
    if (option.name == "group_by") return "grouping";
    if (IsAnyOf(option.name, {"measure", "rank", "window", "step", "phase", "sort"}))
      return std::string(option.name);
    return option.Flag();
  });
}

}  // namespace stepscope
