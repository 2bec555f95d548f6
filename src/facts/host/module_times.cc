#include "facts/host/module_times.h"

#include "facts/host/modules.h"
#include "facts/host/threads.h"
#include "trace/grafts.h"

namespace stepscope {
namespace {

using VisitModuleTime = std::function<void(std::uint32_t, EventId, const ModuleTimes&)>;

// What is moved out of an operator's time is counted with that operator, so that a time range never
// holds only one side of the move.
EventId OperatorOnTop(const Trace& trace, EventId op) {
  constexpr int kMostLevels = 64;
  for (int level = 0; level < kMostLevels && trace.op[op] != kNoEvent; ++level) op = trace.op[op];
  return op;
}

// Takes recomputation out of the backward operator that happens to set it off.
void VisitReruns(const Trace& trace, const Modules& modules, TrackId thread,
                 const VisitModuleTime& visit) {
  for (const Modules::Rerun& rerun : modules.RerunsOn(thread)) {
    const EventId top = OperatorOnTop(trace, rerun.during);
    const Nanos length = rerun.span.Length();
    const Modules::Owner holder = modules.OwnerOf(rerun.during);
    visit(rerun.node, top, {.recompute_host = length});
    if (holder.is_backward) {
      visit(holder.node, top, {.backward_host = -length});
    } else if (holder.node != 0) {
      visit(holder.node, top, {.host = -length});
    }
  }
  const std::vector<Modules::Call>& calls = modules.CallsOn(thread);
  for (const Modules::Call& call : calls) {
    const Modules::Rerun* rerun = modules.RerunAround(call.event);
    if (rerun == nullptr) continue;
    const EventId top = OperatorOnTop(trace, rerun->during);
    const bool is_inner = call.caller != kNoEvent && calls[call.caller].is_recomputed;
    const Nanos duration = trace.duration[call.event];
    visit(call.node, top, {.recompute_host = duration});
    visit(is_inner ? calls[call.caller].node : rerun->node, top, {.recompute_host = -duration});
  }
}

// Reentrant checkpointing runs the backward pass of all that it covers inside one operator.
void VisitInnerBackward(const Trace& trace, const Modules& modules, const VisitModuleTime& visit) {
  for (const BackwardLink link : trace.backward_links) {
    const EventId outer = trace.op[link.backward];
    if (outer == kNoEvent || trace.ForwardOf(outer) == link.forward) continue;
    const Modules::Owner own = modules.OwnerOf(link.backward);
    if (!own.is_backward) continue;
    const EventId top = OperatorOnTop(trace, outer);
    const Nanos duration = trace.duration[link.backward];
    visit(own.node, top, {.backward_host = duration});
    if (const Modules::Owner holder = modules.OwnerOf(outer); holder.is_backward)
      visit(holder.node, top, {.backward_host = -duration});
  }
}

}  // namespace

void ForEachModuleTime(
    const Facts& facts,
    const std::function<void(std::uint32_t, EventId, const ModuleTimes&)>& visit) {
  const Trace& trace = facts.trace;
  const auto& modules = facts.Shared<Modules>();
  if (modules.empty()) return;
  for (TrackId thread = 0; thread < trace.tracks.size(); ++thread) {
    const std::vector<Modules::Call>& calls = modules.CallsOn(thread);
    for (const Modules::Call& call : calls) {
      if (call.is_recomputed) continue;
      const Nanos duration = trace.duration[call.event];
      visit(call.node, call.event, {.calls = 1, .host = duration});
      if (call.caller != kNoEvent)
        visit(calls[call.caller].node, calls[call.caller].event, {.host = -duration});
    }
    for (const EventId call : facts.Shared<HostThreads>().Outermost(thread)) {
      if (trace.KindOf(call) != Kind::kOperator) continue;
      const Modules::Owner owner = modules.OwnerOf(call);
      visit(owner.node, call,
            owner.is_backward ? ModuleTimes{.backward_host = trace.duration[call]}
                              : ModuleTimes{.operators = 1});
    }
    VisitReruns(trace, modules, thread, visit);
  }
  VisitInnerBackward(trace, modules, visit);
  BigVector<EventId> captured_launch(AllGrafts(trace).empty() ? 0 : trace.size(), kNoEvent);
  for (const EventId graft : AllGrafts(trace)) {
    if (const EventId work = WorkOfGraft(trace, graft); work != kNoEvent) {
      captured_launch[work] = graft;
    } else if (trace.RoleOf(graft) == Role::kModule) {
      visit(modules.OwnerOf(graft).node, graft, {.calls = 1});
    } else if (trace.KindOf(graft) == Kind::kOperator && trace.op[graft] == kNoEvent) {
      visit(modules.OwnerOf(graft).node, graft, {.operators = 1});
    }
  }
  for (const Work work : trace.work) {
    const bool is_replayed = !captured_launch.empty() && captured_launch[work.event] != kNoEvent;
    const EventId launch = is_replayed ? captured_launch[work.event] : trace.parent[work.event];
    if (launch == kNoEvent) continue;
    // DDP launches its collectives from whichever gradient fills a bucket.
    const Modules::Owner owner = modules.OwnerOf(launch);
    if (owner.is_backward && work.work_class == WorkClass::kComm) continue;
    const Nanos duration = trace.duration[work.event];
    visit(owner.node, launch,
          owner.is_backward     ? ModuleTimes{.backward_device = duration}
          : owner.is_recomputed ? ModuleTimes{.recompute_device = duration}
                                : ModuleTimes{.device = duration});
  }
}

}  // namespace stepscope
