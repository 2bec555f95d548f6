#pragma once

#include <bit>
#include <limits>
#include <vector>

#include "facts/facts.h"
#include "read/dialect/names.h"
#include "trace/grafts.h"

namespace stepscope {

// The sums that PyTorch's key_averages() reports.
struct CallTimes {
  std::int64_t calls = 0;
  Nanos host_total = 0;
  Nanos host_self = 0;
  Nanos device_total = 0;
  Nanos device_self = 0;

  void operator+=(const CallTimes& other) {
    calls += other.calls;
    host_total += other.host_total;
    host_self += other.host_self;
    device_total += other.device_total;
    device_self += other.device_self;
  }
};

// Step marks share one name, as in PyTorch's tables.
[[nodiscard]] inline std::string_view TableName(const Trace& trace, const Form& form) {
  return form.role == Role::kStepMark ? kAllStepMarks : trace.strings[form.name];
}

// A call on ForEachCallTimes's stack. The sums lie apart. Side by side they are added as vectors,
// which stall on the latest stores.
struct OpenCall {
  Nanos children_host;
  const Form* form;
  Nanos device_total;
  EventId call;
  std::uint32_t children;
  Nanos unclaimed_device;  // Launched inside, with no operator around it yet.
  EventId last_child;
  StringId last_child_name;
  Nanos last_child_device;
};

// Calls `visit(call, times)` for every call of a thread, children before their parents. An only
// child with its parent's name is folded into it: it adds self time but no call and no total.
// `launched(call)` gives the device time that a runtime call launched. The operators that a graph
// replays count as children of its launch.
template <typename Launched, typename Visit>
void ForEachCallTimes(const Trace& trace, std::span<const EventId> calls, Launched launched,
                      Visit visit) {
  // Its bottom stands for no call.
  std::vector<OpenCall> stack(std::min<std::size_t>(calls.size() + 2, 64));
  OpenCall* top = stack.data();
  const auto open = [&](EventId call, const Form& form, Nanos device)
      __attribute__((always_inline)) {
    if (top == &stack.back()) [[unlikely]] {
      stack.resize(2 * stack.size());
      top = &stack[stack.size() / 2 - 1];
    }
    *++top = {.form = &form, .device_total = device, .call = call, .unclaimed_device = device};
  };
  const auto add_to_parent = [&](EventId call, StringId name, Nanos held, Nanos device,
                                 Nanos unclaimed) __attribute__((always_inline)) {
    ++top->children;
    top->last_child = call;
    top->last_child_name = name;
    top->last_child_device = device;
    top->children_host += held;
    top->device_total += device;
    top->unclaimed_device += unclaimed;
  };
  // A call may begin inside another and outlast it. From then on the time is the later one's, so
  // that no instant counts twice.
  const auto close = [&](Nanos next_start) __attribute__((always_inline)) {
    const OpenCall& own = *top--;
    const EventId call = own.call;
    const StringId name = own.form->name;
    const Nanos start = trace.start[call];
    const Nanos duration = trace.duration[call];
    const Nanos device = own.device_total;
    const Nanos unclaimed = own.unclaimed_device;
    const bool claims = unclaimed != 0 && (own.form->OwnsWork() || trace.op[call] == kNoEvent);
    const Nanos held = std::min(start + duration, next_start) - start;
    CallTimes times{1, duration, held - own.children_host, device, claims ? unclaimed : 0};
    if (own.children == 1 && own.last_child_name == name) {
      times.calls = 0;
      times.host_total -= trace.duration[own.last_child];
      times.device_total -= own.last_child_device;
    }
    add_to_parent(call, name, held, device, claims ? 0 : unclaimed);
    visit(call, times);
  };

  const auto add_grafts = [&](EventId launch) __attribute__((always_inline)) {
    const auto level = top - stack.data();
    for (const EventId graft : GraftsUnder(trace, launch)) {
      const EventId work = WorkOfGraft(trace, graft);
      if (work == kNoEvent && !IsCall(trace.KindOf(graft))) continue;
      // Modules are not on the stack.
      EventId parent = trace.parent[graft];
      while (!IsCall(trace.KindOf(parent))) parent = trace.parent[parent];
      while (top->call != parent) close(trace.start[launch]);
      if (work == kNoEvent) {
        open(graft, trace.FormOf(graft), 0);
        continue;
      }
      const Nanos device = trace.duration[work];
      ++top->children;
      top->last_child = graft;
      top->last_child_name = trace.FormOf(graft).name;
      top->device_total += device;
      stack[level].device_total -= device;
      if (trace.op[graft] == trace.op[launch]) continue;
      top->unclaimed_device += device;
      stack[level].unclaimed_device -= device;
    }
    while (top - stack.data() > level) close(trace.start[launch]);
  };

  for (std::size_t index = 0; index < calls.size(); ++index) {
    const EventId call = calls[index];
    const Form& form = trace.FormOf(call);
    if (form.role == Role::kHostCollective) [[unlikely]] {
      visit(call, CallTimes{1, trace.duration[call]});
      continue;
    }
    const EventId parent = trace.parent[call];
    while (top != stack.data() && top->call != parent) close(trace.start[call]);
    const Nanos device = form.kind == Kind::kRuntimeCall ? launched(call) : 0;
    // Most calls launch nothing and end before the next begins, so they need no place on the stack.
    if (const Nanos duration = trace.duration[call];
        device == 0 && index + 1 < calls.size() &&
        trace.start[call] + duration < trace.start[calls[index + 1]]) {
      add_to_parent(call, form.name, duration, 0, 0);
      visit(call, CallTimes{1, duration, duration});
      continue;
    }
    open(call, form, device);
    if (form.role == Role::kGraphLaunch && device > 0) [[unlikely]]
      add_grafts(call);
  }
  while (top != stack.data()) close(std::numeric_limits<Nanos>::max());
}

// The summed duration of the device work that each runtime call launched.
class LaunchedTime {
 public:
  explicit LaunchedTime(const Trace& trace);

  Nanos operator()(EventId call) const {
    return (words_[call / 64].launches >> (call % 64) & 1) == 0 ? 0 : times_[IndexOf(call)];
  }

 private:
  [[nodiscard]] std::size_t IndexOf(EventId launch) const {
    const Word word = words_[launch / 64];
    const std::uint64_t earlier = word.launches & ((std::uint64_t{1} << (launch % 64)) - 1);
    return word.before + static_cast<std::size_t>(std::popcount(earlier));
  }

  // Few events are launches, so a bit for each and their ranks take far less than a time for each.
  struct Word {
    std::uint64_t launches = 0;
    std::size_t before = 0;
  };
  BigVector<Word> words_;
  BigVector<Nanos> times_;
};

}  // namespace stepscope
