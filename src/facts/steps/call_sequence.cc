#include "facts/steps/call_sequence.h"

#include <limits>

#include "facts/host/element_loops.h"

namespace stepscope {
namespace {

std::uint32_t Hash(std::uint32_t first, std::uint32_t second) {
  return static_cast<std::uint32_t>(Scramble(std::uint64_t{first} << 32 | second));
}

struct FormNotes {
  Cues cues;
  StringId name = 0;
  bool counts = false;  // As an outer call. Annotations and most runtime calls do not.
  bool is_module = false;
};

std::vector<FormNotes> NoteForms(const Trace& trace) {
  std::vector<FormNotes> notes;
  notes.reserve(trace.forms.size());
  for (const Form& form : trace.forms) {
    const Role role = form.role;
    notes.push_back({.cues = CuesOf(trace, form),
                     .name = form.name,
                     .counts = form.OwnsWork() || role == Role::kDataLoading ||
                               role == Role::kKernelLaunch || role == Role::kGraphLaunch ||
                               role == Role::kDeviceSync,
                     .is_module = role == Role::kModule});
  }
  return notes;
}

void AppendCalls(const Trace& trace, std::span<const FormNotes> notes, const Track& track,
                 BigVector<OuterCall>& calls) {
  Nanos open_until = std::numeric_limits<Nanos>::min();
  bool has_synced = false;
  // Each counts as one call, or it would hide the loop around it.
  const IntervalSet element_loops = FindElementLoops(trace, track);
  std::span<const Interval> coming = element_loops.intervals();
  for (const EventId event : track.calls) {
    const FormNotes& form = notes[trace.form[event]];
    if (!form.counts) continue;
    if (!coming.empty() && trace.start[event] >= coming[0].start) {
      open_until = coming[0].end;
      calls.push_back({.span = coming[0], .event = event});
      coming = coming.subspan(1);
    } else if (trace.start[event] >= open_until) {
      // The profiler adds a sync of its own to the loop's last.
      if (std::exchange(has_synced, form.cues.Has(Cue::kDeviceSync)) && has_synced) continue;
      open_until = trace.End(event);
      calls.push_back({.span = trace.Span(event),
                       .event = event,
                       .name = Hash(form.name, 0),
                       .variant = Hash(trace.form[event], 1)});
    }
    calls.back().cues.Add(form.cues);
    calls.back().products += form.cues.Has(Cue::kProduct) ? 1U : 0U;
  }
}

// A module that lies in no other is a model. Its name tells instances apart, so that calling one
// model twice repeats, and calling two layers does not.
void NoteModels(const Trace& trace, std::span<const FormNotes> notes, const Track& track,
                std::span<OuterCall> calls) {
  auto call = calls.begin();
  for (const auto* frame = track.frames.begin(); frame != track.frames.end();) {
    const EventId module = *frame++;
    if (!notes[trace.form[module]].is_module) continue;
    const Interval span = trace.Span(module);
    frame = std::partition_point(frame, track.frames.end(),
                                 [&](EventId inner) { return trace.start[inner] < span.end; });
    while (call != calls.end() && call->span.start < span.start) ++call;
    const auto first = call;
    bool has_work = false;
    for (; call != calls.end() && call->span.start < span.end; ++call) {
      call->cues.Add(Cue::kInModel);
      has_work = has_work || call->IsModelWork();
    }
    if (!has_work) continue;
    first->cues.Add(Cue::kEntersModel);
    first->name = Hash(first->name, notes[trace.form[module]].name);
    first->variant = Hash(first->variant, first->name);
  }
}

void NoteKernels(const Trace& trace, std::span<const FormNotes> notes, std::span<OuterCall> calls) {
  std::size_t at = 0;
  std::vector<bool> is_known(calls.size());  // By its operators.
  for (std::size_t i = 0; i < calls.size(); ++i)
    is_known[i] = calls[i].IsModelWork() && !calls[i].cues.Has(Cue::kGraphLaunch);
  for (const Work work : trace.work) {
    const EventId launch = trace.parent[work.event];
    if (launch == kNoEvent || work.work_class != WorkClass::kCompute) continue;
    const Nanos start = trace.start[launch];
    // Kernels mostly run in the order of their launches, so the call is seldom far from the last.
    constexpr std::size_t kNear = 16;
    const bool is_near = calls[at].span.start <= start && at + kNear < calls.size() &&
                         start < calls[at + kNear].span.start;
    const std::span<OuterCall> range = is_near ? calls.subspan(at, kNear) : calls;
    const auto after = std::ranges::partition_point(
        range, [&](const OuterCall& call) { return call.span.start <= start; });
    if (after == range.begin()) continue;
    OuterCall& call = *(after - 1);
    at = static_cast<std::size_t>(&call - calls.data());
    if (start > call.span.end) continue;
    const FormNotes& kernel = notes[trace.form[work.event]];
    call.variant += Hash(kernel.name, 2);
    if (call.event == launch) call.name += Hash(kernel.name, 2);
    if (is_known[at]) continue;
    call.cues.Add(kernel.cues);
    call.products += kernel.cues.Has(Cue::kProduct) ? 1U : 0U;
  }
}

}  // namespace

BigVector<OuterCall> OuterCalls(const Trace& trace) {
  constexpr std::size_t kMostThreads = 20;  // A busy one has this share of the calls.
  std::size_t total = 0;
  for (const Track& track : trace.tracks) total += track.calls.size();
  const std::vector<FormNotes> notes = NoteForms(trace);
  BigVector<OuterCall> calls;
  for (const Track& track : trace.tracks) {
    if (track.calls.empty() || track.calls.size() * kMostThreads < total) continue;
    const std::size_t before = calls.size();
    AppendCalls(trace, notes, track, calls);
    NoteModels(trace, notes, track, std::span(calls).subspan(before));
    std::ranges::inplace_merge(calls, calls.begin() + before, {},
                               [](const OuterCall& call) { return call.span.start; });
  }
  if (!calls.empty()) NoteKernels(trace, notes, calls);
  return calls;
}

Cues CuesIn(Calls calls) {
  Cues cues;
  for (const OuterCall& call : calls) cues.Add(call.cues);
  return cues;
}

Step& AddStep(const Trace& trace, Calls calls, std::size_t first, std::size_t end,
              bool adjoins_last, std::vector<Step>& steps) {
  const Nanos start = calls[first].span.start;
  if (!steps.empty() && (adjoins_last || steps.back().host.end > start))
    steps.back().host.end = start;
  const Calls own = calls.subspan(first, end - first);
  const auto forward = std::ranges::find_if(
      own, [](const OuterCall& call) { return !call.cues.Has(Cue::kBackward); });
  steps.push_back(
      {.number = std::ssize(steps),
       .source = StepSource::kRepetition,
       .host = {start, own.back().span.end},
       .thread = trace.TrackIdOf(forward == own.end() ? own[0].event : forward->event)});
  return steps.back();
}

}  // namespace stepscope
