#include "record/collect/sampling_thread.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "base/units.h"

namespace stepscope {

Nanos SamplingPace::After(Nanos cost, std::size_t processes) {
  // For each process. At the default rate and below, it is just under a hundredth of a core.
  const Nanos allowance = std::max(80 * kMicrosecond, interval_ / 125);
  // Finding a new interpreter costs many rounds' worth, and should leave no gap.
  constexpr Nanos kFreeRounds = 200, kMostStretch = 10;
  // For each process, once. A short job needs nearly all its samples to name a function.
  constexpr Nanos kReserve = 400 * kMillisecond;
  const auto count = static_cast<Nanos>(std::max<std::size_t>(processes, 1));
  const Nanos allowed = allowance * count;
  const Nanos from_reserve =
      std::max<Nanos>(0, std::min(cost - allowed - allowed / 4, kReserve * count - reserve_spent_));
  reserve_spent_ += from_reserve;
  debt_ = std::clamp<Nanos>(debt_ + cost - from_reserve - allowed, 0, 2 * kFreeRounds * allowed);
  const Nanos repaid =
      std::clamp<Nanos>((debt_ - kFreeRounds * allowed) / 10, 0, (kMostStretch - 1) * allowed);
  debt_ -= repaid;
  return interval_ + std::llround(static_cast<double>(interval_) * Share(repaid, allowed));
}

SamplingThread::SamplingThread(SampledProcess::Settings settings, Say say)
    : settings_(settings), say_(std::move(say)) {
  if (settings_.interval > 0) thread_ = std::thread([this] { Work(); });
}

SamplingThread::~SamplingThread() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

std::shared_ptr<SampledProcess> SamplingThread::Add(pid_t pid,
                                                    std::shared_ptr<const SegmentHeader> segment) {
  if (settings_.interval == 0) return nullptr;
  auto process = std::make_shared<SampledProcess>(pid, std::move(segment), settings_);
  const std::lock_guard lock(mutex_);
  processes_.push_back(process);
  changed_.notify_all();
  return process;
}

void SamplingThread::Round(const Processes& processes) {
  for (const auto& process : processes) {
    const std::optional<std::string> problem = process->ReadStacks();
    if (problem && !std::exchange(has_complained_, true))
      say_(fmt::format("Python's stacks are not recorded: {}. The rest is.", *problem));
  }
  if (SteadyClock() < times_due_) return;
  const Nanos start = ThreadProcessorTime();
  std::optional<double> runnable;
  for (const auto& process : processes) {
    process->ReadTimes();
    if (const auto own = process->runnable_threads()) runnable = runnable.value_or(0) + *own;
  }
  for (const auto& process : processes) {
    if (runnable) process->NoteJob(*runnable);
  }
  // Hundreds of threads are read less often, to leave most of the allowance to the stacks.
  const Nanos cost = (ThreadProcessorTime() - start) / std::max<Nanos>(std::ssize(processes), 1);
  times_due_ = SteadyClock() + std::clamp(400 * cost, 250 * kMillisecond, 2 * kSecond);
}

void SamplingThread::Work() {
  SamplingPace pace(settings_.interval);
  std::minstd_rand random(static_cast<std::uint32_t>(SteadyClock()));
  Processes living;
  Nanos spent = 0;
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return is_stopping_ || !processes_.empty(); });
    if (is_stopping_) return;
    const auto start = std::chrono::steady_clock::now();
    std::erase_if(processes_, [&](const std::weak_ptr<SampledProcess>& known) {
      std::shared_ptr<SampledProcess> process = known.lock();
      if (!process || process->has_ended()) return true;
      living.push_back(std::move(process));
      return false;
    });
    lock.unlock();
    try {
      Round(living);
    } catch (const std::exception& error) {
      if (!std::exchange(has_complained_, true))
        say_(fmt::format("Samples of Python's stacks are lost. {}", error.what()));
    }
    const Nanos before = std::exchange(spent, ThreadProcessorTime());
    const Nanos mean = pace.After(spent - before, living.size());
    living.clear();
    // At even intervals, it could meet every step in the same place.
    const std::chrono::nanoseconds pause(
        std::uniform_int_distribution<Nanos>(mean / 2, mean * 3 / 2)(random));
    lock.lock();
    changed_.wait_until(lock, start + pause, [&] { return is_stopping_; });
  }
}

}  // namespace stepscope
