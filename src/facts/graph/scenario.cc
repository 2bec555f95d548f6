#include "facts/graph/scenario.h"

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "facts/graph/host_stops.h"
#include "facts/host/modules.h"
#include "facts/host/sampled_frames.h"
#include "facts/host/shown_names.h"
#include "read/dialect/kernel_name.h"
#include "read/dialect/names.h"
#include "trace/grafts.h"

namespace stepscope {
namespace {

// By any of the names under which a table shows it. A Python function also goes by its own alone.
bool IsCalled(const Trace& trace, const Form& form, std::string_view wanted) {
  if (!IsCall(form.kind) && !IsDeviceWork(form.kind) && form.kind != Kind::kPythonCall)
    return false;
  const std::string_view name = trace.strings[form.name];
  if (name == wanted) return true;
  if (form.role == Role::kModule) return ModuleName(name) == wanted;
  if (form.kind == Kind::kKernel)
    return ShortKernelName(name) == wanted || BareKernelName(name) == wanted;
  return form.kind == Kind::kPythonCall &&
         (WithoutLine(name) == wanted || WithoutAddress(name) == wanted ||
          name.ends_with("): " + std::string(wanted)));
}

// The calls of a module, by its name or path, with the backward operators that belong to them.
// Returns, for each module, whether it is that one or inside it.
std::vector<bool> AddModuleCalls(const Facts& facts, std::string_view wanted,
                                 std::vector<EventId>& calls) {
  const auto& modules = facts.Shared<Modules>();
  if (modules.empty()) return {false};
  std::vector<bool> is_inside(modules.nodes().size());
  for (std::uint32_t node = 1; node < is_inside.size(); ++node) {
    const Modules::Node& own = modules.nodes()[node];
    is_inside[node] = is_inside[own.parent] || own.name == wanted ||
                      (wanted.ends_with(own.name) && modules.Path(node) == wanted);
  }
  for (TrackId thread = 0; thread < facts.trace.tracks.size(); ++thread) {
    for (const Modules::Call& call : modules.CallsOn(thread)) {
      if (is_inside[call.node]) calls.push_back(call.event);
    }
  }
  for (const BackwardLink link : facts.trace.backward_links) {
    if (is_inside[modules.OwnerOf(link.forward).node]) calls.push_back(link.backward);
  }
  return is_inside;
}

// Marks the work that graphs replay for the named calls or modules, which take no host time.
// Returns how much that is.
std::int64_t MarkReplayed(const Facts& facts, const std::vector<bool>& is_named,
                          const std::vector<bool>& is_named_module, std::vector<bool>& is_inside) {
  const Trace& trace = facts.trace;
  const auto& modules = facts.Shared<Modules>();
  std::int64_t count = 0;
  for (const EventId graft : AllGrafts(trace)) {
    is_inside[graft] = is_inside[trace.parent[graft]] || is_named[trace.form[graft]];
    const EventId work = WorkOfGraft(trace, graft);
    if (work == kNoEvent) continue;
    is_inside[work] = is_inside[graft] || is_named_module[modules.OwnerOf(graft).node];
    if (is_inside[work]) ++count;
  }
  return count;
}

// The host's time, cut into parts that each have one factor.
class HostFactors {
 public:
  void Multiply(const IntervalSet& spans, double factor) {
    IntervalSet fresh = spans;
    for (auto& [part, own] : std::exchange(parts_, {})) {
      IntervalSet outside = part.Minus(spans);
      if (IntervalSet inside = part.Minus(outside); !inside.empty())
        parts_.emplace_back(std::move(inside), own * factor);
      if (!outside.empty()) parts_.emplace_back(std::move(outside), own);
      fresh = fresh.Minus(part);
    }
    parts_.emplace_back(std::move(fresh), factor);
  }
  void Apply(Change& change) const {
    for (const auto& [part, factor] : parts_) change.ScaleHost(part, factor);
  }

 private:
  std::vector<std::pair<IntervalSet, double>> parts_;
};

// Scales the named device work, and for a named call both its host time and all that it launches.
// Returns how many events have the name.
std::int64_t Scale(const Facts& facts, const WhatIf::Scale& scale, Change& change,
                   HostFactors& host, Scenario::Sampled& sampled) {
  const Trace& trace = facts.trace;
  std::vector<bool> is_named;
  is_named.reserve(trace.forms.size());
  for (const Form& form : trace.forms) is_named.push_back(IsCalled(trace, form, scale.name));
  std::vector<EventId> calls;
  std::int64_t matches = 0;
  for (const EventId event : EventRange{0, RecordedEvents(trace)}) {
    if (!is_named[trace.form[event]]) continue;
    if (IsOnDevice(trace.KindOf(event))) {
      ++matches;
    } else {
      calls.push_back(event);
    }
  }
  std::vector<bool> is_replayed(trace.size());
  matches += MarkReplayed(facts, is_named, AddModuleCalls(facts, scale.name, calls), is_replayed);

  const auto& samples = facts.Shared<FrameSamples>();
  const std::vector<bool> is_in_team = FindTeam(facts);
  std::map<TrackId, BigVector<Interval>> spans;
  BigVector<Interval> sampled_spans;
  for (const EventId call : calls) {
    if (trace.RoleOf(call) == Role::kHostCollective) {
      change.ScaleWork(call, scale.factor);
      continue;
    }
    const TrackId thread = trace.TrackIdOf(call);
    (is_in_team[thread] ? sampled.in_steps : sampled.elsewhere) += samples.Count(call);
    if (samples.IsSampled(call) && is_in_team[thread]) sampled_spans.push_back(trace.Span(call));
    // Errors at a sampled frame's edges cancel for the host's time, but one neighbour's launch can
    // bring in much work. So only launches from its first sample to its last count.
    const Nanos margin = samples.Gap(call) / 2;
    spans[thread].push_back({trace.start[call] + margin, trace.End(call) - margin});
  }
  std::vector<IntervalSet> inside(trace.tracks.size());  // By thread.
  IntervalSet on_host;
  for (auto& [thread, own] : spans) {
    inside[thread] = IntervalSet::FromUnsorted(std::move(own));
    if (is_in_team[thread]) on_host = on_host.Union(inside[thread]);
  }
  host.Multiply(on_host.Union(IntervalSet::FromUnsorted(std::move(sampled_spans))), scale.factor);
  for (const Work work : trace.work) {
    const EventId launch = trace.parent[work.event];
    const auto holds_launch = [&](const IntervalSet& set) {
      return !set.Touching({trace.start[launch], trace.start[launch] + 1}).empty();
    };
    // Autograd's threads launch on behalf of the call that waits for them.
    if (is_named[trace.form[work.event]] || is_replayed[work.event] ||
        (launch != kNoEvent &&
         holds_launch(is_in_team[trace.TrackIdOf(launch)] ? on_host
                                                          : inside[trace.TrackIdOf(launch)])))
      change.ScaleWork(work.event, scale.factor);
  }
  return matches + std::ssize(calls);
}

}  // namespace

Scenario Scenario::With(const Facts& facts, const WhatIf& what_if) {
  Scenario scenario;
  Change change(facts);
  HostFactors host;
  for (const WhatIf::Scale& scale : what_if.scales)
    scenario.matches.push_back(Scale(facts, scale, change, host, scenario.sampled.emplace_back()));
  scenario.has_traced_frames =
      facts.trace.info.Count(Kind::kPythonCall) > 0 && !HasSampledFrames(facts.trace);
  host.Apply(change);
  const auto& graph = facts.Shared<Graph>();
  for (TaskId task = 0; task < graph.size(); ++task) {
    if (graph.tasks[task].kind == TaskKind::kHost) change.ScaleTask(task, what_if.host_factor);
  }
  scenario.graph = ReplayGraph::With(facts, change);
  return scenario;
}

}  // namespace stepscope
