#include "record/collect/step_logger.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "control/api/tracer.h"

namespace stepscope {
namespace {

// Without files and shared memory, since the ring itself grows for a while. 0 if unknown.
std::int64_t PrivateMemoryOf(pid_t pid) {
  const std::string text = ReadSmallFile(fmt::format("/proc/{}/statm", pid)).value_or("");
  const std::vector<std::string_view> pages = Split(text, ' ');
  if (pages.size() < 3) return 0;
  const std::int64_t own = ParseInteger(pages[1]).value_or(0) - ParseInteger(pages[2]).value_or(0);
  return std::max<std::int64_t>(own, 0) * sysconf(_SC_PAGESIZE);
}

}  // namespace

std::vector<PaceWatch::Settled> StepLogger::Follow(const RecordedProcess& process, bool is_last) {
  const Word now = clock_->Now();
  const Word previous = std::exchange(looked_, now);
  const Word until = is_last ? now : previous;
  // The steps that are about to be logged ended between these two readings. The later one may have
  // met the job's teardown, and the earlier one its start-up.
  const std::int64_t memory = std::max(earlier_memory_, memory_);
  if (const std::int64_t bytes = process.is_alive() ? PrivateMemoryOf(process.pid()) : 0)
    earlier_memory_ = std::exchange(memory_, bytes);
  follower_.Look(now, ends_);
  if (count_.numbering != process.numbering()) {
    count_ = {process.numbering()};
    saved_.clear();
  }
  // The process itself is looked at first, and may not know yet of steps that we have just found.
  if (!process.has_own_steps() && process.header().steps > 0) return {};
  head_.is_inferred = !process.has_own_steps();
  if (head_.is_inferred) AddPasses(process.passes());

  std::vector<PaceWatch::Settled> paces;
  if (!std::ranges::is_sorted(ends_, {}, &StepEnd::number))
    std::ranges::sort(ends_, {}, &StepEnd::number);
  // The job wrote them, so they are not trusted to rise.
  std::erase_if(ends_, [&](const StepEnd& end) {
    const Word start = count_.logged ? count_.logged->ticks : process.header().start_ticks.load();
    if (end.ticks > until && end.ticks <= clock_->Now()) return false;
    if (end.ticks > until || end.ticks < start ||
        (count_.logged && end.number <= count_.logged->number))
      return true;
    const LoggedSteps steps = StepsUpTo(end, start, memory != 0 ? memory : memory_);
    count_.logged = end;
    count_.steps.Add(steps);
    ++count_.unwritten;
    if (const auto settled = count_.pace.Add(steps)) paces.push_back(*settled);
    return true;
  });
  return paces;
}

void StepLogger::AddPasses(const PassFinder& passes) {
  ends_.clear();
  const Word oldest = passes.count() - passes.ends().size();
  for (Word number = std::max(oldest, count_.logged ? count_.logged->number + 1 : 0);
       number < passes.count(); ++number)
    ends_.push_back({number, passes.ends()[number - oldest].ticks});
}

LoggedSteps StepLogger::StepsUpTo(const StepEnd& end, Word start, std::int64_t memory) {
  LoggedSteps steps{
      .first = count_.logged ? static_cast<std::int64_t>(count_.logged->number) + 1 : 0,
      .start = clock_->ToWall(start),
      .least_memory = memory,
      .most_memory = memory};
  steps.count = static_cast<std::int64_t>(end.number) - steps.first + 1;
  steps.total = std::max<Nanos>(0, clock_->ToWall(end.ticks) - steps.start);
  if (steps.count == 1) {
    steps.shortest = steps.longest = steps.total;
    steps.longest_step = steps.first;
  }
  if (const auto parts = follower_.TakeParts(start, end.ticks)) {
    const double tick = Share(steps.total, static_cast<std::int64_t>(end.ticks - start));
    steps.steps_with_parts = steps.count;
    for (std::size_t part = 0; part < kStepParts; ++part) {
      if ((*parts)[part] == 0) continue;
      steps.parts[part] = std::llround(static_cast<double>((*parts)[part]) * tick);
      head_.has_part[part] = true;
    }
  }
  return steps;
}

void StepLogger::Write(const RecordedProcess& process, const std::string& folder, LogWriter& writer,
                       bool is_last) {
  constexpr std::size_t kLargestFile = std::size_t{3} << 20;
  const Nanos now = SteadyClock();
  if (count_.steps.empty() || (count_.unwritten == 0 && written_saved_ == saved_.size()) ||
      (now < write_at_ && !is_last))
    return;
  head_.rank = process.Describe().rank;
  if (path_.empty()) {
    head_.host = HostName();
    head_.pid = process.pid();
    path_ = NewTracePath(folder, head_.rank, head_.host, process.pid());
    path_.replace(path_.rfind(".pt.trace"), std::string::npos, kStepLogEnding);
  }
  const auto rows = count_.steps.Latest(std::exchange(count_.unwritten, 0));
  const std::size_t old_saved = std::exchange(written_saved_, saved_.size());
  write_at_ = now + kSecond;
  if (rows && count_.file_bytes > 0) {
    const std::string frame = StepLogFrame(head_, *rows, std::span(saved_).subspan(old_saved));
    count_.file_bytes += frame.size();
    if (count_.file_bytes <= kLargestFile && writer.Append(path_, frame)) return;
  }
  // With thousands of steps a second every write is a whole one.
  if (!rows) write_at_ = now + 3 * kSecond;
  std::string whole = StepLogSignature() + StepLogFrame(head_, count_.steps.All(), saved_);
  count_.file_bytes = whole.size();
  writer.Replace(path_, std::move(whole));
}

}  // namespace stepscope
