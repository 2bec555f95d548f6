#include "record/collect/collector.h"

#include <fmt/format.h>

#include <filesystem>

#include "base/text.h"
#include "base/units.h"
#include "record/collect/copy_pace.h"
#include "record/collect/judgements.h"

namespace stepscope {

namespace {

std::string NameOf(const RecordedProcess& process) {
  const std::optional<std::int64_t> rank = process.Describe().rank;
  return rank ? fmt::format("rank {}", *rank) : fmt::format("process {}", process.pid());
}

}  // namespace

Collector::Collector(CollectorOptions options, const std::string& token_file, Say say)
    : options_(std::move(options)),
      say_(std::move(say)),
      chunks_((options_.buffer_mib << 20) / sizeof(Chunk)),
      inbox_(chunks_),
      sampler_({.interval = options_.sample_rate > 0 ? kSecond / options_.sample_rate : 0,
                .most_bytes = std::max<std::size_t>(options_.buffer_mib / 8, 2) << 20,
                .uses_counter = clock_.uses_counter()},
               say_),
      peers_(options_.folder, token_file, say_),
      saver_(options_.schedule, say_),
      chronicle_(options_.folder, chunks_, clock_, options_.slow_factor > 0, say_) {}

std::string Collector::Setting() const {
  return fmt::format("{} {} {}", inbox_.name(), chunks_,
                     clock_.uses_counter() ? "counter" : "monotonic");
}

void Collector::Follow() {
  const std::lock_guard lock(mutex_);
  clock_.Calibrate();
  while (std::optional<Arrival> arrival = inbox_.Receive()) AddProcess(std::move(*arrival));
  const Word ticks = clock_.Now();
  for (RecordedProcess& process : processes_) {
    ScheduleDumps(process, process.Follow(options_.slow_factor, end_request_.stands()));
    if (process.is_alive() && process.steps() > 0)
      end_request_.NoteStep(SteadyClock() - process.TimeInStep());
    process.windows.Note(options_.schedule, process.steps(), ticks, SteadyClock());
  }
  processes_.remove_if([&](const RecordedProcess& process) {
    if (process.is_alive() || !IsHelper(process)) return false;
    chronicle_.Close(process, true);
    return true;
  });
  for (Saver::Batch& batch : chronicle_.Follow(processes_)) saver_.Add(std::move(batch));
  FollowPeers();
  WatchForHang();
  std::erase_if(pending_, [&](const auto& entry) {
    if (entry.second.due > SteadyClock()) return false;
    Save(entry.first, entry.second);
    return true;
  });
  // Meanwhile the windows wait in the job's own buffer, which costs no memory.
  if (saver_.IsIdle()) SaveWindows({});
  if (saver_.IsIdle()) SaveCopies();
}

// A new process means that the job has moved on from those that ended before it.
void Collector::AddProcess(Arrival arrival) {
  if (!std::exchange(has_seen_any_, true)) started_at_ = copied_at_ = SteadyClock();
  if (const auto rendezvous = Rendezvous::In(EnvironmentOf(arrival.pid).value_or(Environment())))
    peers_.Join(*rendezvous);
  std::vector<const RecordedProcess*> ended;
  for (RecordedProcess& process : processes_) {
    if (process.is_alive() && process.pid() == arrival.pid) process.End();
    if (!process.is_alive() && !MayProveHelper(process, processes_)) ended.push_back(&process);
  }
  SaveAndForget(std::move(ended));
  processes_.emplace_back(std::move(arrival), chunks_, clock_, options_.hang_after, sampler_);
}

bool Collector::IsHelper(const RecordedProcess& process) const {
  return IsHelperAmong(process, processes_);
}

void Collector::ScheduleDumps(const RecordedProcess& process,
                              const RecordedProcess::Changes& changes) {
  constexpr Word kStepsBeforeSlow = 20;
  const Nanos now = SteadyClock();
  if (changes.asks_for_dump)
    pending_.try_emplace("dump", Dump{now, process.steps(), 0, "The job asked for its history."});
  // If the job ends with it, the last traces tell the story.
  if (changes.has_crashed && !IsHelper(process) &&
      (process.is_surely_a_rank() || process.steps() > 0 || process.Describe().rank))
    pending_.try_emplace("crash", Dump{now + 2 * kSecond, process.steps(), 0,
                                       fmt::format("The job lost {}.", NameOf(process))});
  if (changes.slow_step && now >= slow_allowed_at_ && !IsHelper(process) &&
      !IsEvaluation(process, *changes.slow_step, processes_)) {
    // Ever rarer, so that a job with a slow step in every epoch cannot fill the disk.
    slow_allowed_at_ = now + (slow_pause_ *= 2);
    const Word step = *changes.slow_step;
    pending_.try_emplace("slow",
                         Dump{now + kSettling, step, step - std::min(step, kStepsBeforeSlow),
                              fmt::format("Step {} was slow.", step)});
  }
}

void Collector::WatchForHang() {
  const RecordedProcess* stalled = FindHung(processes_);
  if (stalled != nullptr && !hang_folder_.empty()) {
    longest_stall_ = std::max(longest_stall_, stalled->TimeInStep());
  } else if (stalled != nullptr) {
    // A job that has come out of such pauses before would fill the disk with them.
    constexpr int kStallsBelieved = 2;
    if (stalls_ >= kStallsBelieved && stalled->TimeInStep() < 2 * longest_stall_) return;
    ++stalls_;
    hang_folder_ =
        Save("hang", {.step = stalled->steps(),
                      .reason = fmt::format("No step of {} has ended for {}.", NameOf(*stalled),
                                            FormatDuration(options_.hang_after))});
  } else if (std::ranges::any_of(processes_, &RecordedProcess::is_alive)) {
    hang_folder_.clear();
  }
}

// Those of the `ending` processes, or else of all.
void Collector::SaveWindows(const std::vector<const RecordedProcess*>& ending) {
  Saver::Batch batch{Saver::Purpose::kWindows, options_.folder};
  for (RecordedProcess& process : processes_) {
    const bool is_ending = std::ranges::find(ending, &process) != ending.end();
    if ((!ending.empty() && !is_ending) || IsHelper(process)) continue;
    const auto range = process.windows.Take(options_.schedule, is_ending || !process.is_alive());
    if (!range) continue;
    const StepRange first = options_.schedule.Window(range->first).value_or(StepRange());
    batch.excerpts.push_back(process.Take(first, false, range->from_ticks));
    batch.windows.push_back(*range);
  }
  if (!batch.excerpts.empty()) saver_.Add(std::move(batch));
}

// For when we are killed along with the job.
void Collector::SaveCopies() {
  constexpr Word kCopiedSteps = 32;
  const Nanos now = SteadyClock();
  const Nanos pause = PauseBetweenCopies(now - started_at_, saver_.copying_time() - copying_time_);
  if (!std::exchange(wants_copy_now_, false) && now - copied_at_ < pause) return;
  copied_at_ = now;
  const Nanos start = ThreadProcessorTime();
  Saver::Batch batch{Saver::Purpose::kCopy, options_.folder};
  for (const RecordedProcess& process : processes_) {
    if (IsHelper(process) || process.windows.taken() > 0) continue;
    const Word first =
        end_request_.stands() ? 0 : process.steps() - std::min(process.steps(), kCopiedSteps);
    batch.excerpts.push_back(process.Take({first}, process.SeemsStalled()));
  }
  copying_time_ = saver_.copying_time() - (ThreadProcessorTime() - start);
  if (!batch.excerpts.empty()) saver_.Add(std::move(batch));
}

// A line from another host is "KIND STEP USE FIRST_STEP". It names the folder, since hosts can be
// at different steps.
void Collector::FollowPeers() {
  for (const std::string& line : peers_.TakeHeard()) {
    const std::vector<std::string_view> words = Split(line, ' ');
    if (words.size() != 4 || !IsAnyOf(words[0], {"slow", "hang"})) continue;
    const std::int64_t step = ParseInteger(words[1]).value_or(-1),
                       use = ParseInteger(words[2]).value_or(-1),
                       first_step = ParseInteger(words[3]).value_or(-1);
    if (std::min({step, use, first_step}) < 0) continue;
    const std::string kind(words[0]), folder = FolderOf(kind, step, use);
    if (!folders_.insert(folder).second) continue;
    const Nanos now = SteadyClock();
    if (kind == "hang") {
      peers_hang_folder_ = folder;
      peers_hang_at_ = now;
    } else {
      // What we saw of it ourselves, or are about to, needs no second folder.
      pending_.erase(kind);
      if (now >= slow_allowed_at_) slow_allowed_at_ = now + (slow_pause_ *= 2);
    }
    SaveInto(folder, kind,
             {.first_step = static_cast<Word>(first_step),
              .reason = fmt::format("Step {} {} on another host.", step,
                                    kind == "hang" ? "hangs" : "was slow")});
  }
}

std::string Collector::FolderOf(const std::string& kind, Word step, Word use) const {
  return std::filesystem::path(options_.folder) /
         fmt::format("{}-step{}{}", kind, step, use > 1 ? fmt::format("-{}", use) : "");
}

// Each dump is a run of its own. Its name goes by the step, so that hosts that see the same agree.
std::string Collector::Save(const std::string& kind, const Dump& dump) {
  if (kind == "dump") on_request(dump.step);
  // A stall that had begun when another host told of one is the same.
  if (kind == "hang" && !peers_hang_folder_.empty() &&
      SteadyClock() - peers_hang_at_ < options_.hang_after)
    return peers_hang_folder_;
  Word use = 1;
  while (!folders_.insert(FolderOf(kind, dump.step, use)).second) ++use;
  if (kind == "slow" || kind == "hang")
    peers_.Tell(fmt::format("{} {} {} {}", kind, dump.step, use, dump.first_step));
  std::string folder = FolderOf(kind, dump.step, use);
  SaveInto(folder, kind, dump);
  return folder;
}

void Collector::SaveInto(const std::string& folder, const std::string& kind, const Dump& dump) {
  Saver::Batch batch{Saver::Purpose::kDump, folder, {}, dump.reason};
  for (const RecordedProcess& process : processes_) {
    if (!IsHelper(process))
      batch.excerpts.push_back(
          process.Take({dump.first_step}, kind == "hang" || process.SeemsStalled()));
  }
  if (batch.excerpts.empty()) say_("Nothing has been recorded yet.");
  chronicle_.Note(batch, processes_);
  saver_.Add(std::move(batch));
}

void Collector::SaveAndForget(std::vector<const RecordedProcess*> processes) {
  if (processes.empty()) return;
  for (const RecordedProcess* process : processes) chronicle_.Close(*process, IsHelper(*process));
  SaveWindows(processes);
  Saver::Batch batch{Saver::Purpose::kLast, options_.folder};
  Word overwritten = 0;
  for (const RecordedProcess* process : processes) {
    if (IsHelper(*process) || process->windows.taken() > 0) continue;
    batch.excerpts.push_back(process->Take({}, process->SeemsStalled()));
    overwritten += batch.excerpts.back().snapshot.overwritten;
  }
  batch.reason = overwritten == 0
                     ? "The buffer held the whole run."
                     : fmt::format("{} made room for the latest; --buffer keeps more.",
                                   Counted(static_cast<std::int64_t>(overwritten), "older record"));
  if (!batch.excerpts.empty() && options_.schedule.active > 0)
    batch.reason = "The schedule's first window was never reached.";
  if (!batch.excerpts.empty()) saver_.Add(std::move(batch));
  processes_.remove_if([&](const RecordedProcess& process) {
    return std::ranges::find(processes, &process) != processes.end();
  });
}

void Collector::AskForDump() {
  const std::lock_guard lock(mutex_);
  Word step = 0;
  for (const RecordedProcess& process : processes_) step = std::max(step, process.steps());
  pending_.try_emplace("dump", Dump{0, step, 0, "A signal asked for the history."});
}

void Collector::ExpectEnd() {
  const std::lock_guard lock(mutex_);
  // Schedulers follow their request with a SIGKILL for everything, half a minute later.
  wants_copy_now_ |= end_request_.Note(SteadyClock());
}

std::vector<std::string> Collector::Finish() {
  saver_.Hurry();
  Follow();
  const std::lock_guard lock(mutex_);
  for (const auto& [kind, dump] : pending_) {
    if (kind != "crash" || options_.schedule.active > 0) Save(kind, dump);
  }
  peers_.Leave();
  FollowPeers();
  // Unless the job was stopped from outside, its last traces say what became of the pause.
  const bool has_exited = std::ranges::all_of(processes_, [&](const RecordedProcess& process) {
    return IsHelper(process) || process.has_exited();
  });
  if (has_exited || (!end_request_.stands() && options_.schedule.active == 0)) hang_folder_.clear();
  std::vector<const RecordedProcess*> all;
  for (const RecordedProcess& process : processes_) all.push_back(&process);
  SaveAndForget(std::move(all));
  if (!has_seen_any_)
    say_(
        "No process recorded anything. The job must run PyTorch in a Python that heeds PYTHONPATH, "
        "or use Stepscope's marks.");

  chronicle_.AwaitFiles();
  std::vector<std::string> files;
  for (const Saver::Saved& saved : saver_.Finish()) {
    if (saved.folder == (hang_folder_.empty() ? options_.folder : hang_folder_))
      files.push_back(saved.path);
  }
  return files;
}

std::vector<JobProcess> Collector::LiveProcesses() {
  const std::lock_guard lock(mutex_);
  std::vector<JobProcess> living;
  for (const RecordedProcess& process : processes_) {
    if (!process.is_alive()) continue;
    living.push_back(process.Describe());
    if (IsHelper(process)) living.back().role = "worker";
  }
  return living;
}

std::vector<Collector::Pulse> Collector::Pulses() {
  const std::lock_guard lock(mutex_);
  std::vector<Pulse> pulses;
  for (const RecordedProcess& process : processes_) {
    if (IsHelper(process)) continue;
    pulses.push_back({process.Describe(), std::max<Word>(process.steps(), process.header().steps),
                      process.step_times().slow_steps(), process.step_times().Usual(),
                      process.TimeInStep(), process.is_alive() && process.SeemsStalled(),
                      process.is_alive() ? chronicle_.MemoryOf(process) : std::nullopt});
  }
  return pulses;
}

std::optional<Excerpt> Collector::Take(pid_t pid, Word steps) {
  const std::lock_guard lock(mutex_);
  const auto process = std::ranges::find(processes_, pid, &RecordedProcess::pid);
  if (process == processes_.end()) return std::nullopt;
  on_request(process->steps());
  const Word first = steps == 0 ? 0 : process->steps() - std::min(steps, process->steps());
  return process->Take({first, std::nullopt, steps > 0},
                       !hang_folder_.empty() || process->SeemsStalled());
}

}  // namespace stepscope
