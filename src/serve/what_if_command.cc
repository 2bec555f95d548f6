#include "serve/what_if_command.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <set>
#include <vector>

#include "base/text.h"
#include "read/shell_word.h"

namespace stepscope {
namespace {

// Joined by "=", a value that begins with a dash is not taken for a flag.
std::string FlagWith(std::string_view flag, const std::string& value) {
  return fmt::format("{}{}{}", flag, value.starts_with('-') ? '=' : ' ', ShellQuoted(value));
}

// The run's folder, unless that may hold traces besides the run's.
std::vector<std::string> PathsNaming(const Run& run) {
  namespace fs = std::filesystem;
  std::set<std::string> files;
  std::set<fs::path> names;
  for (const RunFile& file : run.files) {
    files.insert(file.info().file);
    names.insert(fs::path(file.info().file).filename());
  }
  const fs::path extension = names.begin()->extension();
  std::error_code error;
  if (fs::is_regular_file(run.name, error)) return {run.name};
  const bool has_others = std::ranges::any_of(
      fs::directory_iterator(run.name, error), [&](const fs::directory_entry& entry) {
        return entry.path().extension() == extension && !names.contains(entry.path().filename());
      });
  if (!error && !has_others) return {run.name};
  return {files.begin(), files.end()};
}

// As --rank takes them, or empty for all. Null if the choice is not one of whole ranks.
std::optional<std::string> RanksChosen(const Run& run, const Query& query) {
  const auto is_chosen = [&](const RunFile& file) { return file.IsChosen(query); };
  if (std::ranges::all_of(run.files, is_chosen)) return "";
  std::set<std::int64_t> ranks;
  for (const RunFile& file : run.files) {
    if (const auto rank = file.info().rank; rank && is_chosen(file)) ranks.insert(*rank);
  }
  for (const RunFile& file : run.files) {
    const auto rank = file.info().rank;
    if (is_chosen(file) != (rank && ranks.contains(*rank))) return std::nullopt;
  }
  std::vector<std::string> numbers;
  numbers.reserve(ranks.size());
  for (const std::int64_t rank : ranks) numbers.push_back(std::to_string(rank));
  return Join(numbers, ",");
}

}  // namespace

std::optional<std::string> WhatIfCommand(const Run& run, const Query& query,
                                         const std::string& steps) {
  const std::optional<std::string> ranks = RanksChosen(run, query);
  if (!ranks) return std::nullopt;
  std::vector<std::string> words = {"stepscope whatif"};
  for (const std::string& path : PathsNaming(run)) words.push_back(AsShellWord(path));
  const WhatIf& what_if = query.what_if;
  for (const WhatIf::Scale& scale : what_if.scales)
    words.push_back(FlagWith("--scale", fmt::format("{}={}", scale.name, scale.factor)));
  if (what_if.comm_factor != 1)
    words.push_back(fmt::format("--scale-comm {}", what_if.comm_factor));
  if (what_if.host_factor != 1)
    words.push_back(fmt::format("--scale-host {}", what_if.host_factor));
  if (what_if.balances) words.emplace_back("--balance");
  if (!ranks->empty()) words.push_back("--rank " + *ranks);
  if (!steps.empty()) words.push_back(FlagWith("--step", steps));
  if (query.extent.phase) words.push_back(fmt::format("--phase {}", NameOf(*query.extent.phase)));
  if (!query.settings.step_marker.empty())
    words.push_back(FlagWith("--step-marker", query.settings.step_marker));
  std::string command = Join(words, " ");
  // Pasted into a terminal, such a character acts even between quotes.
  if (std::ranges::any_of(command, [](unsigned char c) { return std::iscntrl(c) != 0; }))
    return std::nullopt;
  return command;
}

}  // namespace stepscope
