#include "record/collect/history_tracer.h"

#include <thread>

#include "base/error.h"
#include "trace/recorder_marks.h"
#include "write/gzip.h"

namespace stepscope {

HistoryTracer::Capture& HistoryTracer::Find(const std::string& id) {
  const auto entry = captures_.find(id);
  if (entry == captures_.end())
    throw Error("The recorder knows no such capture. Too many may be running; try again.");
  entry->second.last_contact = SteadyClock();
  return entry->second;
}

HostReport HistoryTracer::Reserve(const std::string& id, const Reservation& reservation) {
  constexpr std::size_t kMostCaptures = 3;  // Each holds a copy of every buffer.
  HostReport report = List();
  std::erase_if(report.processes,
                [&](const JobProcess& process) { return !IsChosen(process, reservation.choice); });
  const std::lock_guard lock(mutex_);
  if (!captures_.contains(id) && captures_.size() >= kMostCaptures)
    captures_.erase(captures_.begin());
  captures_[id] = {report, static_cast<Word>(std::max<std::int64_t>(0, reservation.options.steps)),
                   SteadyClock()};
  return report;
}

void HistoryTracer::Start(const std::string& id, Nanos /*delay*/) {
  const std::lock_guard lock(mutex_);
  Capture& capture = Find(id);
  for (JobProcess& process : capture.report.processes) {
    std::optional<Excerpt> excerpt = collector_.Take(process.pid, capture.steps);
    process.stage = excerpt ? Stage::kDone : Stage::kFailed;
    process.remark = !excerpt                  ? "The process ended during the capture."
                     : excerpt->ending.empty() ? ""
                     : excerpt->ending == kExitedMark
                         ? "The process exited during the capture."
                         : "The process died during the capture. Its trace shows where.";
    if (excerpt) capture.excerpts[process.pid] = std::make_shared<Excerpt>(std::move(*excerpt));
  }
}

HostReport HistoryTracer::Watch(const std::string& id) {
  const std::lock_guard lock(mutex_);
  return Find(id).report;
}

std::function<void(const Output&)> HistoryTracer::Fetch(const std::string& id, pid_t pid) {
  const std::lock_guard lock(mutex_);
  const auto entry = Find(id).excerpts.extract(pid);
  if (!entry) throw Error("That process has no trace.");
  return [excerpt = entry.mapped()](const Output& output) {
    LowerThreadPriority();
    Gzip gzip(output);
    WriteExcerpt(*excerpt, [&](std::string_view text) { gzip.Write(text); });
    gzip.Finish();
  };
}

void HistoryTracer::AwaitCallers() {
  const auto has_caller = [&] {
    const std::lock_guard lock(mutex_);
    return std::ranges::any_of(captures_, [](const auto& entry) {
      return SteadyClock() - entry.second.last_contact < 5 * kSecond;
    });
  };
  for (const Nanos until = SteadyClock() + 10 * kSecond; has_caller() && SteadyClock() < until;) {
    collector_.Follow();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

void HistoryTracer::Release(const std::string& id) {
  const std::lock_guard lock(mutex_);
  captures_.erase(id);
}

}  // namespace stepscope
