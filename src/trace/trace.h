#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <unordered_map>
#include "base/big_vector.h"
#include "base/narrow_vector.h"
#include "base/string_pool.h"
#include "base/time.h"
#include "trace/form.h"
#include "trace/trace_info.h"

namespace stepscope {

// From a depth above 0, where a shortcut up a stack leads. Any climb then takes about log² n moves.
constexpr std::size_t ShortcutDepth(std::size_t depth) { return depth & (depth - 1); }

// A host thread or a device stream.
struct Track {
  bool on_device = false;
  bool is_loader_worker = false;  // Another process, which prepares this one's batches.
  StringId process = 0;           // The ids as the file spells them.
  StringId thread = 0;
  StringId label = 0;
  std::int64_t device = 0;  // Only on a device.
  std::int64_t stream = 0;

  // Each by start, the longer first, so parents come before their children.
  BigVector<EventId> calls;   // Operators, annotations and runtime calls.
  BigVector<EventId> frames;  // Python calls.
  BigVector<EventId> work;    // Kernels, copies and memsets.
  BigVector<EventId> others;  // Every other listed event.
  // To an ancestor, from the calls and frames that lie very deep.
  std::unordered_map<EventId, EventId> shortcuts;
};

// In order of priority when several run at once.
enum class WorkClass : std::uint8_t { kCompute, kMemcpy, kMemset, kComm };

struct Work {
  EventId event = kNoEvent;
  WorkClass work_class = WorkClass::kCompute;
};

// A host call that blocked until the device had finished some work.
struct Sync {
  EventId call = kNoEvent;
  EventId awaited = kNoEvent;  // The last of that work to finish, if the trace shows it.
  bool is_recorded = false;    // Whether the trace says what was awaited. Otherwise it is inferred.
};

// Device work that the trace says could not start before work on another stream had ended.
struct StreamWait {
  EventId waiting = kNoEvent;
  EventId awaited = kNoEvent;
};

struct BackwardLink {
  EventId backward = kNoEvent;
  EventId forward = kNoEvent;
};

// One process's events in one file, whatever vendor or era wrote it. Times are the file's own: add
// `info.base_time` before comparing them with another file's.
struct Trace {
  TraceInfo info;
  std::vector<std::pair<std::string, std::string>> metadata;  // Top-level keys and their JSON.

  StringPool strings;
  std::vector<Form> forms;
  std::vector<Arg> args;
  std::vector<Track> tracks;

  // A column each, indexed by EventId, in file order.
  BigVector<Nanos> start;
  NarrowVector duration;
  BigVector<FormId> form;
  BigVector<std::uint32_t> first_number;  // In `numbers`.
  // For device work and sync records, the launch; for a Python call, the frame around it; for
  // other host events, the call around them.
  BigVector<EventId> parent;
  // The innermost operator around the event or its launch.
  BigVector<EventId> op;

  // How long device work waited behind its stream after its recorded start. Empty if none did.
  BigVector<Nanos> early_by;

  NarrowVector numbers;

  BigVector<Work> work;                    // Of all streams, by RunStart.
  BigVector<Sync> syncs;                   // By start.
  BigVector<StreamWait> stream_waits;      // By the waiting event.
  BigVector<BackwardLink> backward_links;  // By backward event.
  BigVector<EventId> step_marks;           // By start.
  BigVector<EventId> memory_events;        // By start.
  BigVector<EventId> profiler_overhead;    // By start.
  BigVector<EventId> lost_launches;        // Kernel launches with no kernel, by start.

  [[nodiscard]] EventId size() const { return static_cast<EventId>(form.size()); }
  [[nodiscard]] const Form& FormOf(EventId event) const { return forms[form[event]]; }
  [[nodiscard]] Kind KindOf(EventId event) const { return FormOf(event).kind; }
  [[nodiscard]] Role RoleOf(EventId event) const { return FormOf(event).role; }
  [[nodiscard]] std::string_view Name(EventId event) const { return strings[FormOf(event).name]; }
  [[nodiscard]] const Track& TrackOf(EventId event) const { return tracks[FormOf(event).track]; }
  [[nodiscard]] TrackId TrackIdOf(EventId event) const { return FormOf(event).track; }
  [[nodiscard]] Nanos End(EventId event) const { return start[event] + duration[event]; }
  [[nodiscard]] Interval Span(EventId event) const { return {start[event], End(event)}; }
  // When device work really begins to run. With programmatic dependent launch, a kernel is
  // recorded as started while it still waits for the work before it on its stream.
  [[nodiscard]] Nanos RunStart(EventId event) const {
    return start[event] + (early_by.empty() ? 0 : early_by[event]);
  }
  [[nodiscard]] Interval RunSpan(EventId event) const { return {RunStart(event), End(event)}; }
  [[nodiscard]] std::span<const Arg> ArgsOf(const Form& of) const {
    return std::span(args).subspan(of.first_arg, of.arg_count);
  }

  // As in "GPU 0 stream 7" or "Thread 4711 (python)".
  [[nodiscard]] std::string TrackName(TrackId id) const;

  // Null for kNoEvent.
  [[nodiscard]] std::optional<std::string_view> NameIfAny(EventId event) const;
  // The forward operator whose gradient `backward` computes, or kNoEvent.
  [[nodiscard]] EventId ForwardOf(EventId backward) const;
  // The call that asked for the collective which device work may be part of, or kNoEvent. A kernel
  // must be launched directly in it, while a copy may go through other operators.
  [[nodiscard]] EventId CollectiveRequestOf(EventId device_work) const;
  // The innermost of `nested`, a track's calls or frames, that holds `instant`, or kNoEvent.
  [[nodiscard]] EventId InnermostAt(std::span<const EventId> nested, Nanos instant) const;
  // The events of a list sorted by start that start in `window`.
  [[nodiscard]] std::span<const EventId> StartingIn(std::span<const EventId> sorted,
                                                    Interval window) const;
};

}  // namespace stepscope
