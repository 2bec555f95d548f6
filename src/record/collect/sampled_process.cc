#include "record/collect/sampled_process.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.h"
#include "process/inspect.h"
#include "process/system.h"
#include "trace/sampling_marks.h"

namespace stepscope {

namespace {

// PyTorch's names say what a thread is for, and Python makes one up for a thread not its own.
bool IsBetterThreadName(std::string_view python_name, std::string_view native_name) {
  return !python_name.empty() && !python_name.starts_with("Dummy-") &&
         (!native_name.starts_with("pt_") || native_name == "pt_main_thread");
}

// A forked worker still has its parent's frames beneath its own.
std::span<const SampleLog::Frame> WorkersOwnFrames(std::span<const SampleLog::Frame> stack) {
  for (std::size_t depth = stack.size(); depth-- > 0;) {
    const std::string& name = *stack[depth].name;
    if (name.ends_with(": _worker_loop") || name.starts_with("multiprocessing/popen_fork.py("))
      return stack.subspan(depth);
  }
  return stack;
}

std::string KinetoThreadName(pid_t thread, std::string_view name) {
  return fmt::format("thread {} ({})", thread, name);
}

}  // namespace

SampledProcess::SampledProcess(pid_t pid, std::shared_ptr<const SegmentHeader> segment,
                               Settings settings)
    : pid_(pid),
      segment_(std::move(segment)),
      settings_(settings),
      frame_names_(FrameNames::Of(pid)),
      own_(pid),
      log_(settings.most_bytes) {}

std::optional<std::string> SampledProcess::ReadStacks() {
  // The teardown would replace the stacks that say how it ended.
  if (has_ended_ || segment_->ending != Ending::kUnknown) return std::nullopt;
  FindWorkers();
  ReadNextWorker();
  if (!problem_.empty()) return std::nullopt;
  ReadOwnStacks();
  return problem_.empty() ? std::nullopt : std::optional(problem_);
}

void SampledProcess::LogStack(Word ticks, Interpreter& interpreter,
                              const python::ThreadSample& thread, std::int32_t awaited) {
  while (interpreter.names.size() < interpreter.python.FunctionCount()) {
    const python::Function& function =
        interpreter.python.FunctionOf(static_cast<python::FunctionId>(interpreter.names.size()));
    interpreter.names.push_back(
        frame_names_.Name(function.file, function.first_line, function.name));
  }
  frames_.clear();
  for (const python::Frame& frame : thread.stack)
    frames_.push_back({&interpreter.names[frame.function], frame.line});
  log_.AddStack(ticks, thread.thread, &interpreter == &own_ ? frames_ : WorkersOwnFrames(frames_),
                awaited);
}

void SampledProcess::ReadOwnStacks() {
  using python::Gil;
  using python::Outcome;
  const Word before = Now();
  const Outcome outcome = own_.python.Read(sample_);
  const Word ticks = std::midpoint(before, Now());
  const Nanos now = SteadyClock();
  std::unique_lock lock(mutex_);
  if (outcome == Outcome::kForbidden || outcome == Outcome::kUnknownInterpreter)
    problem_ = own_.python.Problem();
  if (outcome == Outcome::kTorn) log_.AddSample(ticks, true);
  if (outcome != Outcome::kSampled) return;

  const Nanos elapsed = sampled_at_ == 0 ? 0 : now - sampled_at_;
  sampled_at_ = now;
  log_.AddSample(ticks, std::ranges::any_of(sample_.threads, &python::ThreadSample::is_torn));
  for (const python::ThreadSample& thread : sample_.threads) {
    PythonThread& known = python_threads_[thread.thread];
    known.seen = ticks;
    if (thread.gil == Gil::kHeld) known.gil_held += elapsed;
    if (thread.gil == Gil::kAwaited) known.gil_wait += elapsed;
    const pid_t holder = sample_.gil_holder == 0 ? -1 : sample_.gil_holder;
    if (!thread.is_torn) LogStack(ticks, own_, thread, thread.gil == Gil::kAwaited ? holder : 0);
  }
  std::erase_if(python_threads_, [&](const auto& entry) {
    if (entry.second.seen == ticks) return false;
    log_.EndThread(ticks, entry.first);
    // A native thread may have a state only while it calls Python, and its sums must go on.
    return !scheduled_.contains(entry.first);
  });
  last_sampled_ = ticks;
  lock.unlock();
  NameThreads(now);
}

// One at a time and ever more seldom, since it is dear.
void SampledProcess::NameThreads(Nanos now) {
  const auto due = std::ranges::find_if(
      python_threads_, [&](const auto& entry) { return entry.second.name_due <= now; });
  if (due == python_threads_.end()) return;
  auto& [thread, known] = *due;
  const std::string name = own_.python.ThreadName(thread), native = NativeNameOf(pid_, thread);
  const std::lock_guard lock(mutex_);
  known.name_pause = std::min(known.name_pause * 4, 60 * kSecond);
  known.name_due = now + known.name_pause;
  // A new thread has the native name of the one that started it.
  const bool is_better = IsBetterThreadName(name, native);
  if (is_better || (!known.is_named && !native.empty()))
    log_.Name(thread, KinetoThreadName(thread, is_better ? name : native));
  known.is_named = known.is_named || is_better;
}

void SampledProcess::FindWorkers() {
  constexpr Word kMost = SegmentHeader::kRecentWorkers;
  const Word count = segment_->worker_count;
  workers_heard_ = std::clamp(workers_heard_, count - std::min(count, kMost), count);
  for (; workers_heard_ < count; ++workers_heard_) {
    const Word entry = segment_->workers[workers_heard_ % kMost];
    const auto worker = static_cast<pid_t>(entry >> 32);
    // The job's word is no reason to read a stranger.
    const std::vector<pid_t> ancestors = AncestorsOf(worker);
    if (std::ranges::find(ancestors, pid_) == ancestors.end() || workers_.size() >= kMost ||
        std::ranges::find(workers_, worker, &Interpreter::pid) != workers_.end())
      continue;
    const std::lock_guard lock(mutex_);
    workers_.emplace_back(worker);
    log_.Name(worker, fmt::format("{}{}", kLoaderWorkerPrefix, static_cast<std::uint32_t>(entry)));
  }
}

// They take turns, so that any number cost the same. Only their first thread loads data.
void SampledProcess::ReadNextWorker() {
  if (workers_.empty()) return;
  Interpreter& worker = workers_.front();
  const python::Outcome outcome = worker.python.Read(sample_);
  const Word ticks = Now();
  const auto thread = std::ranges::find(sample_.threads, worker.pid, &python::ThreadSample::thread);
  const bool has_stack = thread != sample_.threads.end();
  const bool is_gone = !has_stack && outcome != python::Outcome::kTorn && !StateOf(worker.pid);
  const std::lock_guard lock(mutex_);
  if (has_stack && !thread->is_torn) LogStack(ticks, worker, *thread, 0);
  if (is_gone) {
    log_.EndThread(ticks, worker.pid);
    workers_.pop_front();
  } else {
    workers_.splice(workers_.end(), workers_, workers_.begin());
  }
}

void SampledProcess::ReadTimes() {
  const std::lock_guard lock(mutex_);
  LogTimes();
}

void SampledProcess::LogTimes() {
  const std::vector<pid_t> threads = has_ended_ ? std::vector<pid_t>() : ThreadsOf(pid_);
  if (threads.empty()) return;
  const Word ticks = Now();
  const Nanos now = SteadyClock();
  if (now >= limits_due_) {
    limits_due_ = now + (limits_due_ == 0 ? 1 : 5) * kSecond;
    quota_ = ProcessorQuota::Of(pid_);
    allowed_cores_ = AllowedCores(threads);
  }

  std::map<pid_t, ScheduledThread> scheduled;
  std::vector<SampleBlock::ThreadTimes> times;
  Nanos runnable = 0;
  const auto add = [&](pid_t process, pid_t id) {
    const std::optional<ScheduledThread> thread = ScheduleOf(process, id);
    if (!thread) return;
    scheduled[id] = *thread;
    const auto python = python_threads_.find(id);
    const bool is_python = python != python_threads_.end();
    times.push_back({ticks, id, thread->running, thread->queued,
                     is_python ? python->second.gil_held : -1,
                     is_python ? python->second.gil_wait : -1});
    if (!scheduled_.contains(id) && process == pid_ && !is_python)
      log_.Name(id, KinetoThreadName(id, NativeNameOf(pid_, id)));
    const ScheduledThread& before = scheduled_[id];
    runnable += thread->running + thread->queued - before.running - before.queued;
  };
  for (const pid_t thread : threads) add(pid_, thread);
  for (const Interpreter& worker : workers_) add(worker.pid, worker.pid);
  // The kernel counts in slices, so a short time says little.
  if (scheduled_at_ != 0 && now - scheduled_at_ > 100 * kMillisecond && !times.empty())
    runnable_threads_ =
        std::clamp(static_cast<double>(runnable) / static_cast<double>(now - scheduled_at_), 0.0,
                   static_cast<double>(times.size()));
  scheduled_ = std::move(scheduled);
  scheduled_at_ = now;

  const auto intra_op = static_cast<std::int32_t>(segment_->intra_op_threads);
  const double cores = allowed_cores_;
  log_.AddTimes({ticks, std::min(cores, quota_.cores().value_or(cores)),
                 static_cast<std::int32_t>(threads.size()), job_runnable_threads_,
                 intra_op > 0 ? intra_op : -1, quota_.Throttled().value_or(-1)},
                times);
}

std::optional<double> SampledProcess::runnable_threads() const {
  const std::lock_guard lock(mutex_);
  return runnable_threads_;
}

void SampledProcess::NoteJob(double runnable_threads) {
  const std::lock_guard lock(mutex_);
  job_runnable_threads_ = static_cast<std::int32_t>(std::lround(runnable_threads));
}

std::vector<LastFrame> SampledProcess::RaisedStack() const {
  std::vector<LastFrame> stack;
  const std::string text = segment_->raised_stack.Read();
  for (const std::string_view line : Split(text, '\n')) {
    const std::vector<std::string_view> fields = Split(line, '\t');
    if (fields.size() != 4) continue;
    const auto number = [&](int at) {
      return static_cast<int>(ParseInteger(fields[at]).value_or(0));
    };
    stack.push_back({frame_names_.Name(fields[0], number(1), fields[2]), number(3)});
  }
  return stack;
}

Samples SampledProcess::Take() {
  const std::lock_guard lock(mutex_);
  LogTimes();
  Samples samples = log_.Copy();
  samples.interval = settings_.interval;
  samples.problem = problem_;
  if (segment_->ending == Ending::kPlanned) samples.last_stacks.clear();
  if (std::vector<LastFrame> raised = RaisedStack(); !raised.empty()) {
    samples.last_stacks[pid_] = std::move(raised);
  }
  return samples;
}

}  // namespace stepscope
