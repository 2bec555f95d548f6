#include <fmt/format.h>

#include <map>

#include "base/text.h"
#include "base/units.h"
#include "read/limits.h"
#include "read/model/passes.h"
#include "trace/args.h"
#include "trace/missing_launches.h"

namespace stepscope {
namespace {

// Returns the number of events of each form.
std::vector<std::int64_t> TakeStock(Trace& trace) {
  std::vector<std::int64_t> counts(trace.forms.size());
  Interval span{kMaxTime, -kMaxTime};
  std::uint64_t times = 0;
  for (EventId event = 0; event < trace.size(); ++event) {
    ++counts[trace.form[event]];
    const Form& form = trace.FormOf(event);
    if (IsListed(form.kind)) {
      span = span.Hull(trace.Span(event));
      times += static_cast<std::uint64_t>(trace.start[event] | 1) *
               (static_cast<std::uint64_t>(trace.End(event)) * 0x9E3779B97F4A7C15 | 1);
    }
    if (form.role == Role::kStepMark) trace.step_marks.push_back(event);
    if (form.role == Role::kProfilerOverhead) trace.profiler_overhead.push_back(event);
    if (form.kind == Kind::kMemory) trace.memory_events.push_back(event);
  }
  trace.info.span = span;
  trace.info.fingerprint = times;
  if (span.end > kMaxTime - trace.info.base_time) trace.info.base_time = 0;
  SortByStart(trace, trace.step_marks);
  SortByStart(trace, trace.profiler_overhead);
  SortByStart(trace, trace.memory_events);
  for (std::size_t form = 0; form < counts.size(); ++form)
    trace.info.counts[static_cast<std::size_t>(trace.forms[form].kind)] += counts[form];
  return counts;
}

void HashNames(Trace& trace, const std::vector<std::int64_t>& counts) {
  TraceInfo& info = trace.info;
  for (std::size_t form = 0; form < counts.size(); ++form) {
    const Kind kind = trace.forms[form].kind;
    if (!IsListed(kind)) continue;
    const std::uint64_t hash = std::hash<std::string_view>()(trace.strings[trace.forms[form].name]);
    info.fingerprint += hash * static_cast<std::uint64_t>(counts[form]);
    if (kind == Kind::kOperator || kind == Kind::kKernel)
      info.vocabulary[hash / 64 % info.vocabulary.size()] |= std::uint64_t{1} << hash % 64;
  }
}

void CheckCategories(Trace& trace, const std::vector<std::int64_t>& counts) {
  constexpr std::size_t kMostNamed = 8;
  std::map<std::string_view, std::int64_t> unknown;
  std::int64_t total = 0;
  for (std::size_t form = 0; form < counts.size(); ++form) {
    if (trace.forms[form].kind != Kind::kOther || trace.forms[form].role != Role::kNone) continue;
    unknown[trace.strings[trace.forms[form].category]] += counts[form];
    total += counts[form];
  }
  std::vector<std::string> parts;
  for (const auto& [category, count] : unknown) {
    if (parts.size() < kMostNamed)
      parts.push_back(fmt::format("\"{}\" ({})", category, FormatCount(count)));
  }
  Report(trace, "unknown_categories", total,
         fmt::format("No analysis uses events of these categories: {}. The events table lists them "
                     "as \"other\".",
                     Join(parts, ", ")));
}

void CheckOverhead(Trace& trace) {
  const BigVector<EventId>& events = trace.profiler_overhead;
  Nanos total = 0;
  for (const EventId event : events) total += trace.duration[event];
  if (total < kMillisecond) return;
  const EventId longest =
      std::ranges::max(events, {}, [&](EventId e) { return trace.duration[e]; });
  Report(trace, "profiler_overhead", std::ssize(events),
         fmt::format("The profiler spent {} on its own work, the longest being {} in \"{}\", {} "
                     "into the trace. Step and operator times include it, but findings do not "
                     "blame the job for it.",
                     FormatDuration(total), FormatDuration(trace.duration[longest]),
                     trace.Name(longest),
                     FormatDuration(trace.start[longest] - trace.info.span.start)));
}

void CheckLinks(Trace& trace) {
  const MissingLaunches missing(trace);
  std::int64_t queued_earlier = 0;
  std::int64_t unlinked = 0;
  for (const Track& track : trace.tracks) {
    for (const EventId event : track.work) {
      if (trace.parent[event] != kNoEvent) continue;
      const bool earlier = missing.Why(event) == MissingLaunches::Reason::kBeforeRecording;
      ++(earlier ? queued_earlier : unlinked);
    }
  }
  Report(trace, "work_from_before_recording", queued_earlier,
         fmt::format("Found {} launched before recording began. They count in device totals but "
                     "belong to no operator.",
                     Counted(queued_earlier, "device event")));
  Report(trace, "unlinked_device_work", unlinked,
         fmt::format("Found {} with no launch in the trace. They count in device totals, but "
                     "operators' device times are low.",
                     Counted(unlinked, "device event")));

  const std::int64_t lost = std::ssize(trace.lost_launches);
  const char* cause =
      trace.info.Count(Kind::kCounterRange) > 0
          ? "CUPTI records no kernels while it collects counters; record once without them."
      : trace.work.empty() ? "No device activity was recorded at all. Check that the profiler's "
                             "activities include the GPU and that no other tool holds CUPTI."
                           : "The profiler's buffer overflowed, or recording stopped before they "
                             "ran. Record fewer steps, and synchronize before it stops.";
  Report(trace, "lost_kernels", lost,
         fmt::format("Found {} with no kernel, so the device was busier than shown. {}",
                     Counted(lost, "launch"), cause));
}

void CheckCopySizes(Trace& trace) {
  const TransferSize size(trace);
  std::int64_t borrowed = 0;
  std::int64_t unknown = 0;
  for (const Work work : trace.work) {
    if (trace.KindOf(work.event) == Kind::kMemcpy && !size.IsOwn(work.event))
      ++(size(work.event) ? borrowed : unknown);
  }
  Report(trace, "copy_size_from_launch", borrowed,
         fmt::format("Took the size of {} from the launch call, since the copy itself gives none.",
                     Counted(borrowed, "copy")));
  Report(trace, "copy_size_unknown", unknown,
         fmt::format("The size of {} is not recorded, so totals of copied bytes are unknown.",
                     Counted(unknown, "copy")));
}

void CheckSteps(Trace& trace) {
  if (trace.step_marks.empty()) return;
  std::int64_t repeats = 0;
  for (std::size_t mark = 1; mark < trace.step_marks.size(); ++mark) {
    const Interval span = trace.Span(trace.step_marks[mark]);
    repeats += span.Overlap(trace.Span(trace.step_marks[mark - 1])) * 2 > span.Length() ? 1 : 0;
  }
  Report(
      trace, "overlapping_steps", repeats,
      fmt::format("Found {} inside another. If the file was merged from ranks that have the same "
                  "process id, "
                  "they cannot be told apart and its numbers mix them: pass the ranks' own files.",
                  Counted(repeats, "step mark")));

  const Nanos first_step = trace.start[trace.step_marks[0]];
  const std::int64_t warm_up = std::ranges::count_if(trace.work, [&](Work work) {
    const EventId launch = trace.parent[work.event];
    return launch != kNoEvent && trace.start[launch] < first_step;
  });
  Report(trace, "warm_up_work", warm_up,
         fmt::format("Found {} launched before the first step, which starts {} into the trace. "
                     "They count in the kernels "
                     "and gpu tables; choose steps to leave them out.",
                     Counted(warm_up, "device event"),
                     FormatDuration(first_step - trace.info.span.start)));
}

}  // namespace

void CheckHealth(Trace& trace) {
  const std::vector<std::int64_t> counts = TakeStock(trace);
  HashNames(trace, counts);
  CheckCategories(trace, counts);
  CheckOverhead(trace);
  CheckLinks(trace);
  CheckCopySizes(trace);
  CheckSteps(trace);
  if (!trace.work.empty() && trace.info.Count(Kind::kOperator) == 0) {
    Report(trace, "no_operators", 1,
           "The trace has device work but no operators, so nothing says what launched it. Add "
           "ProfilerActivity.CPU to the profiler's activities.");
  }
}

}  // namespace stepscope
