#include "facts/host/modules.h"

#include "base/text.h"
#include "read/dialect/names.h"
#include "trace/grafts.h"

namespace stepscope {

Modules::Modules(const Trace& trace)
    : trace_(trace),
      calls_(trace.tracks.size()),
      reruns_(trace.tracks.size()),
      first_graft_(RecordedEvents(trace)) {
  const bool has_frames = std::ranges::any_of(trace.forms, [](const Form& form) {
    return form.role == Role::kModule && form.kind == Kind::kPythonCall;
  });
  if (std::ranges::find(trace.forms, Role::kModule, &Form::role) == trace.forms.end()) return;
  for (TrackId thread = 0; thread < trace.tracks.size(); ++thread)
    ListCalls(thread, has_frames ? trace.tracks[thread].frames : trace.tracks[thread].calls);
  PlaceReruns();
  for (const EventId graft : AllGrafts(trace)) {
    const std::uint32_t around = Around(trace.parent[graft]);
    node_of_graft_.push_back(trace.RoleOf(graft) == Role::kModule ? ChildOf(around, graft)
                                                                  : around);
  }
}

// Recomputed calls get their nodes later, as their first runs may be on another thread.
void Modules::ListCalls(TrackId thread, std::span<const EventId> events) {
  for (const Recomputation& found : FindRecomputations(trace_, thread, events))
    reruns_[thread].push_back({found});
  std::vector<Call>& calls = calls_[thread];
  std::vector<std::uint32_t> open;
  for (const EventId event : events) {
    if (trace_.RoleOf(event) != Role::kModule) continue;
    while (!open.empty() && trace_.End(calls[open.back()].event) <
                                std::max(trace_.End(event), trace_.start[event] + 1))
      open.pop_back();
    const std::uint32_t caller = open.empty() ? kNoEvent : open.back();
    const std::uint32_t parent = caller == kNoEvent ? 0 : calls[caller].node;
    const bool is_recomputed = RerunAround(event) != nullptr;
    calls.push_back({event, is_recomputed ? 0 : ChildOf(parent, event), caller,
                     open.empty() ? kNoEvent : open[ShortcutDepth(open.size())], is_recomputed});
    open.push_back(static_cast<std::uint32_t>(calls.size() - 1));
  }
}

// In order on each thread, since a nested checkpoint has its origin in an earlier rerun.
void Modules::PlaceReruns() {
  for (TrackId thread = 0; thread < calls_.size(); ++thread) {
    std::vector<Call>& calls = calls_[thread];
    auto call = calls.begin();
    for (Rerun& rerun : reruns_[thread]) {
      rerun.node = rerun.origin == kNoEvent ? 0 : Around(rerun.origin);
      for (; call != calls.end() && trace_.start[call->event] < rerun.span.end; ++call) {
        if (!call->is_recomputed) continue;
        const bool is_inner = call->caller != kNoEvent && calls[call->caller].is_recomputed;
        call->node = is_inner ? ChildOf(calls[call->caller].node, call->event)
                              : FirstRunOf(call->event, rerun.node);
      }
    }
  }
}

std::uint32_t Modules::ChildOf(std::uint32_t parent, EventId call) {
  const StringId name = trace_.FormOf(call).name;
  const auto [child, is_new] = children_.try_emplace({parent, name}, nodes_.size());
  if (is_new) {
    nodes_.push_back({parent, nodes_[parent].depth + 1, ModuleName(trace_.Name(call))});
    first_named_.try_emplace(name, child->second);
  }
  return child->second;
}

// A module that several others call has several nodes, and the nearest is meant.
std::uint32_t Modules::FirstRunOf(EventId call, std::uint32_t near) {
  constexpr int kMostLevels = 100;
  const StringId name = trace_.FormOf(call).name;
  std::uint32_t parent = near;
  for (int level = 0; level < kMostLevels && parent != 0; ++level, parent = nodes_[parent].parent) {
    if (const auto child = children_.find({parent, name}); child != children_.end())
      return child->second;
  }
  const auto first = first_named_.find(name);
  return first == first_named_.end() ? ChildOf(near, call) : first->second;
}

const Modules::Rerun* Modules::RerunAround(EventId event) const {
  if (event >= first_graft_) return nullptr;
  const std::vector<Rerun>& reruns = reruns_[trace_.TrackIdOf(event)];
  const Nanos start = trace_.start[event];
  const auto next = std::ranges::partition_point(
      reruns, [&](const Rerun& rerun) { return rerun.span.end <= start; });
  return next != reruns.end() && next->span.start <= start ? &*next : nullptr;
}

std::uint32_t Modules::Around(EventId event) const {
  if (event >= first_graft_) return node_of_graft_[event - first_graft_];
  const std::vector<Call>& calls = calls_[trace_.TrackIdOf(event)];
  const Nanos start = trace_.start[event];
  const auto after = std::ranges::partition_point(
      calls, [&](const Call& call) { return trace_.start[call.event] <= start; });
  auto index = static_cast<std::uint32_t>(after - calls.begin() - 1);
  const auto has_ended = [&](std::uint32_t call) {
    return call != kNoEvent && trace_.End(calls[call].event) <= start;
  };
  while (has_ended(index))
    index = has_ended(calls[index].shortcut) ? calls[index].shortcut : calls[index].caller;
  if (index == kNoEvent || !calls[index].is_recomputed) {
    if (const Rerun* rerun = RerunAround(event)) return rerun->node;
  }
  return index == kNoEvent ? 0 : calls[index].node;
}

Modules::Owner Modules::OwnerOf(EventId event) const {
  if (empty()) return {};
  if (RerunAround(event) != nullptr) return {.node = Around(event), .is_recomputed = true};
  if (const std::uint32_t node = Around(event)) return {node, false};
  const EventId backward = backward_.From(
      event, trace_.op, [this](EventId e) { return trace_.ForwardOf(e) != kNoEvent; });
  return backward == kNoEvent ? Owner() : Owner{Around(trace_.ForwardOf(backward)), true};
}

std::string Modules::Path(std::uint32_t node) const {
  constexpr std::size_t kDeepest = 100;
  std::vector<std::string> names;
  for (; node != 0 && names.size() < kDeepest; node = nodes_[node].parent)
    names.emplace_back(nodes_[node].name);
  if (node != 0) names.emplace_back("...");
  std::ranges::reverse(names);
  return Join(names, "/");
}

}  // namespace stepscope
