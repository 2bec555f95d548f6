#include "serve/what_if_route.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "serve/scope.h"
#include "serve/what_if_command.h"
#include "tables/what_if.h"

namespace stepscope {
namespace {

constexpr std::size_t kKeptScenarios = 2;

double FactorIn(const Parameters& parameters, const std::string& name) {
  const std::string text = parameters.Text(name);
  if (text.empty()) return 1;
  const std::optional<double> factor = ParseReal(text);
  if (!factor) throw UsageError(fmt::format("\"{}\" is no factor. 0.5 halves durations.", text));
  return *factor;
}

WhatIf WhatIfOf(const Parameters& parameters) {
  WhatIf what_if = {.is_asked = true,
                    .balances = !parameters.Text("balance").empty(),
                    .comm_factor = FactorIn(parameters, "comm"),
                    .host_factor = FactorIn(parameters, "host")};
  if (const std::string name = parameters.Text("scale"); !name.empty())
    what_if.scales.push_back({name, FactorIn(parameters, "factor")});
  CheckWhatIf(what_if);
  return what_if;
}

// The run with digests that hold what the whatif table needs.
Run WithScenarios(Workspace& workspace, Run run, const WhatIf& what_if) {
  std::vector<Candidate> candidates;
  candidates.reserve(run.files.size());
  for (const RunFile& file : run.files) candidates.push_back(workspace.CandidateOf(file));
  ForEachFile(candidates, {.threads = workspace.threads()},
              [&](std::size_t index, const ReadOptions& /*options*/) {
                RunFile& file = run.files[index];
                const auto open = workspace.Open(file);
                file.digest = WithScenario(*file.digest, open->facts, what_if);
              });
  return run;
}

}  // namespace

WhatIfRoute::WhatIfRoute()
    : scenarios_(kKeptScenarios, [](const Run& /*run*/) { return 1; }),
      answers_(kCachedBytes, BytesOf) {}

Reply WhatIfRoute::Answer(Workspace& workspace, const Workspace::Snapshot& snapshot,
                          const Parameters& parameters) {
  Query query = QueryOf(workspace.settings(), parameters);
  query.what_if = WhatIfOf(parameters);
  const Run& run = FindRun(snapshot, parameters.Text("run"), query);
  const auto key = [&](Words ignored) {
    return fmt::format("{} {}", snapshot.version, parameters.Key(ignored));
  };
  const auto answer = answers_.Get(key({}), [&] {
    const auto changed = scenarios_.Get(
        key({"worker", "window", "step", "phase", "comm", "balance"}),
        [&] { return std::make_shared<Run>(WithScenarios(workspace, run, query.what_if)); });
    return std::make_shared<Table>(BuildTable(WhatIfTable(), {changed.get(), 1}, query));
  });
  JsonWriter json;
  json.Open('{').Key("command");
  if (const auto command = WhatIfCommand(run, query, parameters.Text("step"))) {
    json.Value(*command);
  } else {
    json.Raw("null");
  }
  return PageReply(json, *answer, parameters, "whatif", "No step is in this selection.");
}

}  // namespace stepscope
