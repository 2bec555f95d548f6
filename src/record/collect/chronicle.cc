#include "record/collect/chronicle.h"

#include <fmt/format.h>

#include <filesystem>
#include <utility>

#include "base/units.h"

namespace stepscope {
namespace {

std::string QuotedForShell(const std::string& path) {
  if (std::ranges::all_of(path, [](unsigned char c) {
        return std::isalnum(c) != 0 ||
               std::string_view("/._-+").find(static_cast<char>(c)) != std::string_view::npos;
      }))
    return path;
  std::string quoted = "'";
  for (const char c : path) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + '\'';
}

}  // namespace

StepLogger& Chronicle::LoggerOf(const RecordedProcess& process) {
  return loggers_.try_emplace(KeyOf(process), process, chunks_, *clock_).first->second;
}

std::vector<Saver::Batch> Chronicle::Follow(const RecordedProcesses& processes) {
  constexpr Nanos kInterval = 200 * kMillisecond;
  std::erase_if(loggers_, [&](const auto& entry) {
    return std::ranges::find(processes, entry.first, KeyOf) == processes.end();
  });
  std::vector<Saver::Batch> due;
  if (SteadyClock() < follow_at_) return due;
  follow_at_ = SteadyClock() + kInterval;
  // Ranks keep each other's pace, so the first speaks for all.
  bool has_leader = false;
  for (const RecordedProcess& process : processes) {
    if (IsHelperAmong(process, processes)) continue;
    StepLogger& logger = LoggerOf(process);
    const std::vector<PaceWatch::Settled> paces = logger.Follow(process, !process.is_alive());
    logger.Write(process, folder_, writer_, !process.is_alive());
    if (!watches_pace_ || !process.is_alive() || process.steps() == 0 ||
        std::exchange(has_leader, true))
      continue;
    if (std::exchange(paced_by_, KeyOf(process)) != KeyOf(process)) before_.clear();
    for (const PaceWatch::Settled& settled : paces) Settle(settled, processes, due);
  }
  return due;
}

void Chronicle::Settle(const PaceWatch::Settled& settled, const RecordedProcesses& processes,
                       std::vector<Saver::Batch>& due) {
  const auto first = static_cast<Word>(settled.first), last = static_cast<Word>(settled.last);
  std::vector<Excerpt> present;
  for (const RecordedProcess& process : processes) {
    if (process.is_alive() && process.steps() > last && !IsHelperAmong(process, processes))
      present.push_back(process.Take({first, last}, false));
  }
  std::vector<Excerpt> earlier = std::exchange(before_, present);
  if (!settled.earlier || earlier.empty()) return;
  const auto folder = std::filesystem::path(folder_) / fmt::format("pace-step{}", last);
  const std::string before = folder / "before", after = folder / "after";
  due.push_back({Saver::Purpose::kDump, before, std::move(earlier)});
  due.push_back(
      {Saver::Purpose::kDump, after, std::move(present),
       fmt::format("Steps have gone from {} to {}. To see why, run `stepscope diff {} {}`.",
                   FormatDuration(*settled.earlier), FormatDuration(settled.pace),
                   QuotedForShell(before), QuotedForShell(after))});
  for (const Saver::Batch& batch : std::span(due).last(2)) Note(batch, processes);
}

void Chronicle::Note(const Saver::Batch& batch, const RecordedProcesses& processes) {
  const std::string folder = std::filesystem::path(batch.folder).lexically_relative(folder_);
  for (const Excerpt& excerpt : batch.excerpts) {
    const auto process = std::ranges::find(processes, excerpt.pid, &RecordedProcess::pid);
    if (process == processes.end()) continue;
    const Word horizon = excerpt.snapshot.horizon;
    LoggerOf(*process).Note(
        {folder, static_cast<std::int64_t>(excerpt.steps.first),
         static_cast<std::int64_t>(excerpt.steps.last.value_or(process->steps())),
         horizon == 0 ? 0 : clock_->ToWall(horizon)});
  }
}

void Chronicle::Close(const RecordedProcess& process, bool is_helper) {
  if (!is_helper) {
    StepLogger& logger = LoggerOf(process);
    logger.Follow(process, true);
    logger.Write(process, folder_, writer_, true);
  } else if (const auto logger = loggers_.find(KeyOf(process)); logger != loggers_.end()) {
    // It passed for a rank until the real one took a step.
    logger->second.RemoveFile(writer_);
  }
  loggers_.erase(KeyOf(process));
}

std::optional<std::int64_t> Chronicle::MemoryOf(const RecordedProcess& process) const {
  const auto logger = loggers_.find(KeyOf(process));
  if (logger == loggers_.end() || logger->second.memory() == 0) return std::nullopt;
  return logger->second.memory();
}

}  // namespace stepscope
