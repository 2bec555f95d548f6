#include "process/inspect.h"

#include <fmt/format.h>

#include "base/text.h"
#include "process/system.h"

namespace stepscope {

std::optional<ProcessState> StateOf(pid_t pid) {
  // proc(5): the name is in brackets and may hold anything; fields 3, 4, 20 and 22 follow it.
  constexpr std::size_t kState = 0, kParent = 1, kThreads = 17, kStarted = 19;
  const std::string text = ReadSmallFile(fmt::format("/proc/{}/stat", pid)).value_or("");
  const std::size_t open = text.find('(');
  const std::size_t close = text.rfind(") ");
  if (close == std::string::npos || open > close) return std::nullopt;
  const auto fields = Split(std::string_view(text).substr(close + 2), ' ');
  // A process whose main thread has ended is a zombie while its other threads run on.
  if (fields.size() <= kStarted ||
      (IsAnyOf(fields[kState], {"Z", "X"}) && ParseInteger(fields[kThreads]) <= 1))
    return std::nullopt;
  return ProcessState{static_cast<pid_t>(ParseInteger(fields[kParent]).value_or(0)),
                      ParseInteger(fields[kStarted]).value_or(0),
                      text.substr(open + 1, close - open - 1)};
}

std::optional<Environment> EnvironmentOf(pid_t pid) {
  const std::optional<std::string> text = ReadSmallFile(fmt::format("/proc/{}/environ", pid));
  if (!text) return std::nullopt;
  Environment environment;
  for (const std::string_view entry : Split(*text, '\0')) {
    if (const std::size_t equals = entry.find('='); equals != std::string_view::npos)
      environment.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  }
  return environment;
}

std::vector<std::string> WordsOfCommand(pid_t pid) {
  const std::string text = ReadSmallFile(fmt::format("/proc/{}/cmdline", pid)).value_or("");
  const std::vector<std::string_view> words = Split(text, '\0');
  return {words.begin(), words.end()};
}

std::string CommandOf(pid_t pid) {
  constexpr std::size_t kLongest = 400;
  return std::string(Trim(Join(WordsOfCommand(pid), " ").substr(0, kLongest)));
}

std::vector<pid_t> AncestorsOf(pid_t pid) {
  constexpr std::size_t kMost = 32;
  std::vector<pid_t> ancestors;
  for (auto state = StateOf(pid); state && state->parent > 1 && ancestors.size() < kMost;
       state = StateOf(state->parent))
    ancestors.push_back(state->parent);
  return ancestors;
}

std::string ValueIn(const Environment& environment, std::string_view name) {
  const auto entry = environment.find(name);
  return entry == environment.end() ? "" : entry->second;
}

JobPlace PlaceIn(const Environment& environment) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kSources = {
      {{"RANK", "WORLD_SIZE"},
       {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
       {"PMI_RANK", "PMI_SIZE"},
       {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}};
  JobPlace place;
  for (const auto& [rank_name, size_name] : kSources) {
    const auto rank = ParseInteger(ValueIn(environment, rank_name));
    const auto size = ParseInteger(ValueIn(environment, size_name));
    const bool is_from_scheduler = rank_name != "RANK";
    if (rank < 0 || (is_from_scheduler && size <= 1)) continue;
    place = {rank, size > rank ? size : std::nullopt, is_from_scheduler};
    break;
  }
  place.job = ValueIn(environment, "SLURM_JOB_ID");
  if (const std::string run = ValueIn(environment, "TORCHELASTIC_RUN_ID");
      place.job.empty() && run != "none")
    place.job = run;
  return place;
}

}  // namespace stepscope
