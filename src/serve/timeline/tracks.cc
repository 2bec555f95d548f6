#include "serve/timeline/tracks.h"

#include <fmt/format.h>

#include <numeric>
#include <queue>

#include "base/error.h"
#include "base/text.h"
#include "facts/graph/critical_path.h"
#include "read/dialect/kernel_name.h"
#include "trace/missing_launches.h"

namespace stepscope {
namespace {

std::string_view CategoryOf(const Form& form) {
  if (form.role == Role::kStepMark) return "step";
  if (form.role == Role::kGarbageCollection) return "gc";
  if (form.role == Role::kGilWait) return "gil";
  if (form.kind == Kind::kPythonCall && form.Has(Trait::kSampled)) return "sampled";
  if (form.role == Role::kDataLoading) return "data_loading";
  if (form.role == Role::kCollectiveRange || form.role == Role::kHostCollective) return "comm";
  if (form.role == Role::kDeviceSync || form.role == Role::kStreamSync ||
      form.role == Role::kEventSync || form.kind == Kind::kDeviceSync)
    return "sync";
  if (form.kind == Kind::kOperator) return "operator";
  if (form.kind == Kind::kAnnotation || form.kind == Kind::kDeviceAnnotation) return "annotation";
  return form.kind == Kind::kRuntimeCall  ? "runtime"
         : form.kind == Kind::kPythonCall ? "python"
                                          : "other";
}

std::string_view CategoryOfPart(std::string_view part) {
  // A label outlives the text of its part.
  for (const std::string_view same : {"compute", "comm", "data_loading"}) {
    if (part == same) return same;
  }
  if (IsAnyOf(part, {"memcpy", "memset"})) return "copy";
  return part == "host" ? "operator" : part == "other" ? "other" : "idle";
}

// Where the table's name for it would say too little.
std::string_view WordsFor(IdleCause cause, const Trace& trace) {
  if (cause == IdleCause::kBeforeRecording) return "queued before recording began";
  if (cause != IdleCause::kUnknown) return NameOf(cause);
  return trace.info.Count(Kind::kRuntimeCall) == 0 ? "launches not recorded" : "launch missing";
}

}  // namespace

PathLane::PathLane(const Trace& trace)
    : shows_host_(ShowsHost(trace.info) || trace.work.empty()), holds_(trace.size()) {}

void PathLane::Append(const TimelineTracks& tracks, Interval span, std::string_view part,
                      EventId event) {
  const std::string_view category = CategoryOfPart(part);
  const bool is_named = event != kNoEvent && category != "idle";
  const std::uint32_t own = is_named ? tracks.LabelOf(event) : kNoEvent;
  const auto [id, is_new] = known_.try_emplace({part.data(), own}, labels_.size());
  if (is_new) {
    if (is_named) {
      labels_.push_back({tracks.labels()[own].name, category});
    } else if (part != "other") {
      labels_.push_back({std::string(part), category});
    } else if (shows_host_) {
      labels_.push_back({"Python, other", category});
    } else {
      labels_.push_back({std::string(kIdleWithoutHost), "idle"});
    }
  }
  lane_.Append(span, event);
  label_ids_.push_back(id->second);
  if (event != kNoEvent) holds_[event] = true;
}

TimelineTracks::TimelineTracks(const Facts& facts)
    : trace_(facts.trace), path_(trace_), groups_of_track_(trace_.tracks.size()) {
  LabelForms();
  AddSteps(facts);
  AddPath(facts);
  std::vector<TrackId> order(trace_.tracks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](TrackId id) {
    const Track& track = trace_.tracks[id];
    return std::tuple(track.on_device, track.device, id != facts.steps[0].thread,
                      -std::ssize(track.calls), -std::ssize(track.work));
  });
  for (const TrackId id : order) {
    const Track& track = trace_.tracks[id];
    AddEvents(id, "thread", track.calls);
    const bool is_sampled = std::ranges::any_of(
        track.frames, [&](EventId frame) { return trace_.FormOf(frame).Has(Trait::kSampled); });
    AddEvents(id, is_sampled ? "samples" : "python", track.frames);
    AddEvents(id, "stream", track.work);
    AddOthers(id);
  }
  for (const Device& device : trace_.info.devices) AddIdle(facts, device.id);
}

std::uint32_t TimelineTracks::Intern(Label label) {
  const auto [id, is_new] = label_ids_.try_emplace(label, labels_.size());
  if (is_new) labels_.push_back(std::move(label));
  return id->second;
}

void TimelineTracks::LabelForms() {
  std::vector<std::string_view> categories;
  categories.reserve(trace_.forms.size());
  for (const Form& form : trace_.forms) categories.push_back(CategoryOf(form));
  for (const Work work : trace_.work)
    categories[trace_.form[work.event]] = work.work_class == WorkClass::kCompute ? "compute"
                                          : work.work_class == WorkClass::kComm  ? "comm"
                                                                                 : "copy";
  for (FormId id = 0; id < trace_.forms.size(); ++id) {
    const std::string_view name = trace_.strings[trace_.forms[id].name];
    label_of_form_.push_back(
        Intern({trace_.forms[id].kind == Kind::kKernel ? ShortKernelName(name) : std::string(name),
                categories[id]}));
  }
}

TimelineTracks::Row& TimelineTracks::AddDerived(std::string name, std::string_view kind) {
  groups_.push_back({std::move(name), kind, rows_.size(), 1, std::nullopt});
  return rows_.emplace_back();
}

void TimelineTracks::AddSteps(const Facts& facts) {
  Row& row = AddDerived("Steps", "steps");
  for (const Step& step : facts.steps) {
    if (!row.lane.IsFreeAt(step.span.start)) continue;
    row.lane.Append(step.span, kNoEvent);
    row.labels.push_back(
        Intern({step.source == StepSource::kWholeTrace
                    ? "Whole trace"
                    : fmt::format("Step {}{}", step.number, step.is_cut ? " (cut off)" : ""),
                "step"}));
  }
}

void TimelineTracks::AddPath(const Facts& facts) {
  AddDerived("Critical path", "path");
  ForEachPathSegment(facts, [&](const Step& /*step*/, const PathSegment& segment) {
    path_.Append(*this, segment.span, segment.part, segment.event);
  });
}

void TimelineTracks::AddIdle(const Facts& facts, std::int64_t device) {
  DeviceIdle& own = idle_.emplace_back();
  own.device = device;
  own.row = rows_.size();
  Row& row = AddDerived(fmt::format("GPU {} idle", device), "idle");
  groups_.back().device = device;
  std::map<std::pair<IdleCause, std::string_view>, std::uint32_t> known;
  ForEachIdle(facts, device, IdleScope::kDevice, [&](const Idle& idle) {
    if (own.gaps.IsFreeAt(idle.gap.start)) own.gaps.Append(idle.gap, idle.next);
    BlameIdle(facts, idle, [&](const Place& place, Interval span) {
      const std::string_view blamed = place.op.empty() ? place.line : place.op;
      const auto [label, is_new] = known.try_emplace({idle.cause, blamed});
      if (is_new) {
        label->second =
            Intern({fmt::format("{}{}{}", WordsFor(idle.cause, trace_), blamed.empty() ? "" : ": ",
                                blamed),
                    idle.cause == IdleCause::kDataLoading || idle.cause == IdleCause::kSync
                        ? NameOf(idle.cause)
                        : "idle"});
        own.blames[label->second] = {idle.cause, blamed};
      }
      row.lane.Append(span, kNoEvent);
      row.labels.push_back(label->second);
    });
  });
}

// Garbage collection and waits for the GIL would be lost among the marks.
void TimelineTracks::AddOthers(TrackId track) {
  BigVector<EventId> collections;
  BigVector<EventId> waits;
  BigVector<EventId> marks;
  for (const EventId event : trace_.tracks[track].others) {
    const Role role = trace_.RoleOf(event);
    (role == Role::kGarbageCollection ? collections
     : role == Role::kGilWait         ? waits
                                      : marks)
        .push_back(event);
  }
  AddEvents(track, "gc", collections);
  AddEvents(track, "gil", waits);
  AddEvents(track, "marks", marks);
}

// Each event takes the highest free row, which for nested calls is their depth.
void TimelineTracks::AddEvents(TrackId track, std::string_view kind,
                               std::span<const EventId> events) {
  if (events.empty()) return;
  Group group{trace_.TrackName(track), kind, rows_.size(), 0, std::nullopt};
  if (trace_.tracks[track].on_device) group.device = trace_.tracks[track].device;
  using Busy = std::pair<Nanos, std::size_t>;
  std::priority_queue<Busy, std::vector<Busy>, std::greater<>> busy;
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> free;
  for (const EventId event : events) {
    const Interval span = trace_.Span(event);
    for (; !busy.empty() && busy.top().first <= span.start; busy.pop())
      free.push(busy.top().second);
    if (free.empty()) {
      free.push(group.first_row + group.rows++);
      rows_.emplace_back();
    }
    rows_[free.top()].lane.Append(span, event);
    busy.emplace(std::max(span.end, span.start + 1), free.top());
    free.pop();
  }
  groups_of_track_[track].push_back(groups_.size());
  groups_.push_back(std::move(group));
}

std::optional<std::int64_t> TimelineTracks::DeviceOf(std::size_t row) const {
  return std::prev(std::ranges::upper_bound(groups_, row, {}, &Group::first_row))->device;
}

TimelineTracks::Location TimelineTracks::Locate(EventId event) const {
  for (const std::size_t index : groups_of_track_[trace_.TrackIdOf(event)]) {
    const Group& group = groups_[index];
    for (std::size_t row = group.first_row; row < group.first_row + group.rows; ++row) {
      const Lane& lane = rows_[row].lane;
      const std::size_t at = lane.StartingFrom(trace_.start[event]);
      if (at < lane.size() && lane.EventAt(at) == event) return {row, at};
    }
  }
  throw UsageError(fmt::format("There is no event {} in the timeline.", event));
}

}  // namespace stepscope
