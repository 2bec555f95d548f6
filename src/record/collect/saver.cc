#include "record/collect/saver.h"

#include <utility>

#include <fmt/format.h>

#include <filesystem>

#include "base/parallel.h"
#include "base/units.h"
#include "control/api/tracer.h"
#include "process/folders.h"
#include "record/collect/window_cutter.h"
#include "write/gzip.h"

namespace stepscope {

namespace {

constexpr Word kSummarisedWindows = 100;

struct CopyGaveWay : std::exception {};

}  // namespace

Saver::Saver(const Schedule& schedule, Say say)
    : schedule_(schedule), say_(std::move(say)), thread_([this] { Work(); }) {}

void Saver::Add(Batch batch) {
  constexpr std::size_t kMostQueued = 2;
  std::unique_lock lock(mutex_);
  is_wanted_elsewhere_ = true;
  changed_.wait(lock, [&] { return queue_.size() < kMostQueued; });
  queue_.push_back(std::move(batch));
  changed_.notify_all();
}

bool Saver::IsIdle() {
  const std::lock_guard lock(mutex_);
  return queue_.empty() && !is_working_;
}

void Saver::Stop() {
  {
    const std::lock_guard lock(mutex_);
    is_finishing_ = true;
    is_wanted_elsewhere_ = true;
  }
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

std::vector<Saver::Saved> Saver::Finish() {
  Stop();
  RemoveCopiesExcept({});
  if (windows_lost_ > 0)
    say_(fmt::format("Of the schedule's {} traces, {} were lost.", windows_written_ + windows_lost_,
                     windows_lost_));
  if (last_windows_.size() < windows_written_)
    say_(fmt::format("The summary covers the last {} windows. `stepscope summary {}` reads all.",
                     kSummarisedWindows, last_windows_.begin()->second.folder));
  std::vector<Saved> files = saved_;
  files.reserve(files.size() + last_windows_.size());
  for (const auto& [index, saved] : last_windows_) files.push_back(saved);
  return files;
}

void Saver::Work() {
  LowerThreadPriority();
  std::unique_lock lock(mutex_);
  while (true) {
    is_working_ = false;
    changed_.wait(lock, [&] { return is_finishing_ || !queue_.empty(); });
    if (queue_.empty()) return;
    Batch batch = std::move(queue_.front());
    queue_.pop_front();
    is_working_ = true;
    is_wanted_elsewhere_ = is_finishing_ || !queue_.empty();
    changed_.notify_all();
    lock.unlock();
    try {
      Save(std::move(batch));
    } catch (const std::exception& error) {
      say_(fmt::format("Traces are lost. {}", error.what()));
      copies_.clear();  // So that they stay on disk.
    }
    lock.lock();
  }
}

void Saver::Save(Batch batch) {
  if (batch.purpose == Purpose::kCopy) return SaveCopies(batch);
  std::int64_t count = 0;
  constexpr int kMostAtOnce = 8;  // Each holds a decoded history.
  const int cores = is_hurried_ ? AvailableCores() : 1;
  const int at_once =
      std::clamp(static_cast<int>(batch.excerpts.size()), 1, std::min(cores, kMostAtOnce));
  const int threads = (cores + at_once - 1) / at_once;
  ParallelFor(at_once, batch.excerpts.size(), [&](std::size_t index) {
    Excerpt& excerpt = batch.excerpts[index];
    const int pid = excerpt.pid;
    try {
      if (batch.purpose == Purpose::kWindows)
        return SaveWindows(batch.folder, std::move(excerpt), batch.windows[index], threads);
      const std::string path = WriteOverCopy(batch.folder, excerpt, batch.purpose, threads);
      const std::lock_guard lock(mutex_);
      saved_.push_back({batch.folder, path});
      ++count;
    } catch (const std::exception& error) {
      say_(fmt::format("The trace of process {} is lost. {}", pid, error.what()));
    }
  });
  if (count > 0 && !batch.reason.empty())
    say_(fmt::format("{} Wrote {} to {}.", batch.reason, Counted(count, "trace"), batch.folder));
}

// It takes the copy's place and then its own name, so the folder never holds both or neither.
std::string Saver::WriteOverCopy(const std::string& folder, const Excerpt& excerpt, Purpose purpose,
                                 int threads) {
  MakeFolders(folder);
  std::string path = NewTracePath(folder, excerpt.rank, excerpt.host, excerpt.pid);
  if (purpose == Purpose::kCopy) path.insert(path.rfind(".pt.trace"), ".copy");
  std::unique_lock lock(mutex_);
  const auto copy = purpose == Purpose::kDump ? copies_.end() : copies_.find(excerpt.pid);
  const std::string place = copy == copies_.end() ? path : copy->second;
  // If its successor cannot be written, the copy stays for good.
  if (copy != copies_.end() && purpose != Purpose::kCopy) copies_.erase(copy);
  lock.unlock();
  WriteGzipFile(place, place != path, threads, [&](const Output& output) {
    WriteExcerpt(excerpt, [&](std::string_view text) {
      if (purpose == Purpose::kCopy && is_wanted_elsewhere_) throw CopyGaveWay();
      output(text);
    });
  });
  std::error_code error;
  if (place != path) std::filesystem::rename(place, path, error);
  if (error) path = place;
  lock.lock();
  if (purpose == Purpose::kCopy) copies_[excerpt.pid] = path;
  return path;
}

// The others have turned out not to be part of the run, as data loaders' workers do.
void Saver::RemoveCopiesExcept(const std::vector<Excerpt>& kept) {
  std::erase_if(copies_, [&](const auto& copy) {
    if (std::ranges::find(kept, copy.first, &Excerpt::pid) != kept.end()) return false;
    std::error_code ignored;
    std::filesystem::remove(copy.second, ignored);
    return true;
  });
}

void Saver::SaveCopies(const Batch& batch) {
  const Nanos start = ThreadProcessorTime();
  RemoveCopiesExcept(batch.excerpts);
  try {
    for (const Excerpt& excerpt : batch.excerpts)
      WriteOverCopy(batch.folder, excerpt, Purpose::kCopy, 1);
  } catch (const std::exception& error) {
    if (!is_wanted_elsewhere_ && !std::exchange(has_failed_to_copy_, true))
      say_(fmt::format("No copy of the history can be kept on disk. {}", error.what()));
  }
  copying_time_ += ThreadProcessorTime() - start;
}

void Saver::LoseWindows(int pid, Word count, const std::string& cause) {
  const std::lock_guard lock(mutex_);
  if (count > 0 && windows_lost_ == 0)
    say_(fmt::format("A window of process {} is lost, and more may follow. {}", pid, cause));
  windows_lost_ += count;
}

void Saver::SaveWindows(const std::string& folder, Excerpt whole, DueWindows::Range range,
                        int threads) {
  const int pid = whole.pid;
  const WindowCutter cutter(std::move(whole));
  const auto known = cutter.KnownSteps();
  Word overwritten = range.end - range.first;
  for (Word index = range.first; known && index < range.end; ++index) {
    const StepRange steps = schedule_.Window(index).value_or(StepRange());
    if (steps.first > known->second + 1) break;
    if (steps.last < known->first) continue;
    --overwritten;
    try {
      const std::string path = WriteOverCopy(folder, cutter.Cut(steps), Purpose::kWindows, threads);
      const std::lock_guard lock(mutex_);
      ++windows_written_;
      last_windows_.emplace(index, Saved{folder, path});
      while (last_windows_.begin()->first + kSummarisedWindows <= last_windows_.rbegin()->first)
        last_windows_.erase(last_windows_.begin());
    } catch (const std::exception& error) {
      LoseWindows(pid, 1, error.what());
    }
  }
  LoseWindows(pid, overwritten,
              "It was overwritten before it could be written. Raise --buffer or --wait.");
}

}  // namespace stepscope
