#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "trace/defect.h"

namespace stepscope {

struct DefectKind {
  std::string_view name;
  Severity severity;
  std::string_view treatment;  // For the manual, in Markdown.
  bool limits_replay = false;  // So the summary spells it out, though it is only a note.
};

// Every kind of defect. `make docs` writes the manual's table from this.
inline constexpr DefectKind kDefectKinds[] = {
    {"unescaped_quotes", Severity::kRepaired,
     "The closing quote is the first behind which the event goes on properly. The search stops at "
     "the next event."},
    {"unescaped_backslashes", Severity::kRepaired,
     "One invalid escape makes every backslash in that string literal. A path whose escapes are "
     "all valid, such as `C:\\temp`, cannot be told from JSON."},
    {"control_characters", Severity::kRepaired, "Kept as they are"},
    {"invalid_utf8", Severity::kRepaired, "Replaced by U+FFFD"},
    {"bare_words", Severity::kRepaired, "`nan`, `inf` and `N/A` become text"},
    {"missing_values", Severity::kRepaired, "Become null"},
    {"commas", Severity::kRepaired, "Missing or surplus"},
    {"unreadable_metadata", Severity::kRepaired,
     "A top-level value that is not JSON is kept as text"},
    {"rank_inferred", Severity::kRepaired,
     "From collectives' arguments, mapped through their group; else from `rank3`, `rank-3` or "
     "`rank_3` in the file's name, or as its folder's"},
    {"merged_ranks", Severity::kRepaired,
     "One file holds several processes, and was [split](#what-a-run-is)"},
    {"duplicate_trace", Severity::kRepaired, "The same events are in another file too; left out"},
    {"joined_folders", Severity::kRepaired,
     "Several folders hold different ranks of one job, and are one run"},
    {"several_jobs", Severity::kRepaired, "A folder holds different jobs, and each is a run"},
    {"replicas", Severity::kRepaired,
     "Processes that ran at the same time have the same rank. Each is compared within its "
     "replica."},
    {"no_correlation_ids", Severity::kRepaired, "Linked by `External id`"},
    {"copy_size_from_launch", Severity::kRepaired, "The copy has no size but its launch does"},
    {"graphs_linked", Severity::kRepaired,
     "Replayed work was [tied to its operators](graphs.md), by a capture in the same trace"},
    {"capture_used", Severity::kRepaired, "Likewise, by a capture in another trace"},
    {"gpu_clock_early", Severity::kRepaired,
     "Work started before its launch, so [the device's clock was shifted](#device-times)"},
    {"gpu_clock_late", Severity::kRepaired, "Work ended after a sync that waited for it; likewise"},
    {"unreadable_trace", Severity::kPartial, "One of the run's files could not be read at all"},
    {"overlapping_steps", Severity::kPartial,
     "Step marks lie inside each other, as when ranks with one process id were merged"},
    {"unreadable_events", Severity::kPartial, "Skipped up to the next event"},
    {"truncated", Severity::kPartial, "The file ends early. Every whole event is kept."},
    {"damaged_archive", Severity::kPartial,
     "The compressed stream is cut or corrupt. Every whole event is kept."},
    {"oversized_value", Severity::kPartial, "A value is over 64 MiB. Reading stopped there."},
    {"trailing_data", Severity::kPartial, "Data follows the trace, and was not read"},
    {"unpaired_spans", Severity::kPartial, "A begin without an end lasts to the end of the trace"},
    {"impossible_times", Severity::kPartial,
     "A start of zero or over 30 days from the median start, or a negative or absurd length; left "
     "out"},
    {"impossible_device_times", Severity::kPartial,
     "[Times that contradict the work around them](#device-times); left out"},
    {"lost_kernels", Severity::kPartial,
     "Launches with no kernel, other than during a graph capture"},
    {"unlinked_device_work", Severity::kPartial, "Work with no launch"},
    {"no_operators", Severity::kPartial, "Device work but no operator at all"},
    {"records_dropped", Severity::kPartial,
     "The recorder could not keep up, or had no room for a thread"},
    {"records_overwritten", Severity::kPartial,
     "Steps that were asked of the recorder had left its buffer"},
    {"records_damaged", Severity::kPartial, "The job wrote over the recorder's memory"},
    {"memory_history_gaps", Severity::kPartial,
     "A memory snapshot's history lacks frees, so totals may be too high"},
    {"no_memory_history", Severity::kNote,
     "A memory snapshot has only the state at the dump, which stands for the peak"},
    {"untimed_memory_history", Severity::kNote,
     "A memory snapshot's entries have no times, and are put a microsecond apart"},
    {"stacks_unavailable", Severity::kNote,
     "The system forbids reading the job's memory, or its Python is unknown. The rest is "
     "recorded."},
    {"operators_unrecorded", Severity::kNote,
     "The recorder could not be built for the job's PyTorch. Steps, stacks and the GPU are there."},
    {"few_samples", Severity::kNote, "Python's frames rest on few samples, or many were torn"},
    {"history_damaged", Severity::kNote, "Part of the record of all steps could not be read"},
    {"work_from_before_recording", Severity::kNote,
     "Work with no launch that comes first on its stream"},
    {"queued_behind_missing_work", Severity::kNote,
     "The file was cut, and its work [waited for work that is not in it](definitions.md#steps). "
     "That time is neither idle nor a step's."},
    {"warm_up_work", Severity::kNote, "Work launched before the first step"},
    {"graph_capture", Severity::kNote, "The trace holds the capture of graphs"},
    {"capture_trace", Severity::kNote,
     "A trace that only captures graphs which the run replays; left out of the run"},
    {"unlinked_graph_work", Severity::kNote,
     "Replayed work has no capture, or [does not align](graphs.md#aligning) with it"},
    {"graph_order_unchecked", Severity::kNote,
     "Replayed work was tied to launches by an order that names could not confirm"},
    {"graph_shapes_unknown", Severity::kNote,
     "No captured graph fits exactly, or several sizes do. The operators have no shapes."},
    {"graph_modules_unknown", Severity::kNote,
     "Several captured graphs fit and differ in their modules, which are left out"},
    {"whole_graphs", Severity::kNote,
     "Nsight Systems timed replays of graphs as wholes. Each counts as one kernel."},
    {"gpu_clock_drift", Severity::kNote, "No single shift satisfies every launch and sync"},
    {"copy_size_unknown", Severity::kNote, "Totals of copied bytes are null"},
    {"unknown_categories", Severity::kNote, "Kept, counted and listed as `other`"},
    {"no_step_marks", Severity::kNote, "No `ProfilerStep` ranges; says how steps were inferred"},
    {"missing_ranks", Severity::kNote, "The run lacks some ranks' traces"},
    {"restarted", Severity::kNote,
     "The job ran more than once. Only steps that ran together are matched."},
    {"incomplete_window", Severity::kNote, "Some ranks have no trace of a time that others have",
     true},
    {"overlapping_traces", Severity::kNote,
     "Two traces of one process share some steps, which count twice"},
    {"helper_process", Severity::kNote,
     "A process without a rank, a GPU or steps, such as a server's front end; left out"},
    {"unequal_collectives", Severity::kNote, "A rank's collectives in a step could not be matched",
     true},
    {"unknown_groups", Severity::kNote,
     "Collectives do not name their group, and [their times](definitions.md#matching) do not show "
     "it",
     true},
    {"unequal_transfers", Severity::kNote,
     "Sends and receives differ in number or size between two ranks, and were not paired", true},
    {"unknown_peers", Severity::kNote, "Sends or receives do not say who is at the other end",
     true},
    {"missing_peers", Severity::kNote,
     "The other end of sends or receives has no trace of their step", true},
    {"circular_waits", Severity::kNote,
     "As matched, ranks wait for each other in a circle. A replay leaves out a wait of each "
     "circle.",
     true},
    {"profiler_overhead", Severity::kNote,
     "The profiler timed 1 ms or more of [its own work](definitions.md#idle-time)"},
    {"profiler_log", Severity::kNote, "The profiler logged errors or warnings into the trace"},
};

constexpr bool LimitsReplay(std::string_view name) {
  return std::ranges::any_of(kDefectKinds, [&](const DefectKind& kind) {
    return kind.limits_replay && kind.name == name;
  });
}

// The name of one of them. Any other does not compile.
class DefectName {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor)
  consteval DefectName(const char* name) : kind_(kDefectKinds) {
    while (kind_->name != name) ++kind_;
  }

  [[nodiscard]] std::string_view text() const { return kind_->name; }
  [[nodiscard]] Defect With(std::int64_t count, std::string message) const {
    return {std::string(kind_->name), kind_->severity, count, std::move(message)};
  }

 private:
  const DefectKind* kind_;
};

}  // namespace stepscope
