#include "read/graphs/captures.h"

#include <algorithm>
#include <limits>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "read/dialect/graph_names.h"
#include "read/graphs/carried_traces.h"
#include "read/model/passes.h"
#include "trace/ancestor_search.h"
#include "trace/args.h"

namespace stepscope {
namespace {

struct Window {
  EventId begin = kNoEvent;
  Interval span;
};

// Launches do not say on which stream they are, so captures that overlap are of no use.
std::vector<Window> FindWindows(const Trace& trace) {
  std::vector<Window> windows;
  if (std::ranges::find(trace.forms, Role::kCaptureBegin, &Form::role) == trace.forms.end())
    return windows;
  BigVector<EventId> marks;
  for (const Track& track : trace.tracks) {
    for (const EventId call : track.calls) {
      const Role role = trace.RoleOf(call);
      const EventId parent = trace.parent[call];
      if ((role == Role::kCaptureBegin || role == Role::kCaptureEnd) &&
          (parent == kNoEvent || trace.RoleOf(parent) != role))
        marks.push_back(call);
    }
  }
  SortByStart(trace, marks);
  int open = 0;
  EventId alone = kNoEvent;
  for (const EventId mark : marks) {
    if (trace.RoleOf(mark) == Role::kCaptureBegin) {
      alone = open++ == 0 ? mark : kNoEvent;
    } else if (open > 0 && --open == 0 && alone != kNoEvent) {
      windows.push_back({alone, {trace.start[alone], trace.start[mark]}});
    }
  }
  return windows;
}

std::uint64_t Mixed(std::uint64_t hash, std::string_view text) {
  return (hash + 1) * 0x9E3779B97F4A7C15 + std::hash<std::string_view>()(text);
}

class Collector {
 public:
  Collector(const Trace& trace, Captures& captures)
      : trace_(trace),
        captures_(captures),
        node_id_(trace, arg::kGraphNode),
        modules_are_frames_(std::ranges::any_of(trace.forms, [](const Form& form) {
          return form.role == Role::kModule && form.kind == Kind::kPythonCall;
        })) {
    for (const Work work : trace.work) {
      if (trace.parent[work.event] != kNoEvent) ran_.insert(Outermost(trace.parent[work.event]));
    }
  }

  void Add(Window window) {
    // A backward pass is captured from autograd's thread.
    std::vector<std::pair<EventId, std::uint32_t>> launches;
    for (const Track& track : trace_.tracks) AddThread(track, window.span, launches);
    if (launches.empty()) return;
    std::ranges::stable_sort(launches, {}, [&](auto launch) { return trace_.start[launch.first]; });

    const EventId label = labels_.From(window.begin, trace_.parent, [&](EventId call) {
      return CapturedSizeIn(trace_.Name(call)).has_value();
    });
    const EventId pass = label != kNoEvent ? label : OutermostModule(window.begin);
    Captures::Graph& graph = captures_.graphs.emplace_back();
    graph.end = window.span.end;
    graph.size = label == kNoEvent ? CapturedSizeOfFile(trace_.info.file)
                                   : CapturedSizeIn(trace_.Name(label));
    graph.continues = std::exchange(last_pass_, pass) == pass && pass != kNoEvent;
    for (const auto& [launch, call] : launches) {
      const auto text = [&, &form = trace_.FormOf(launch)](std::string_view key) {
        return captures_.strings.Intern(SharedText(trace_, form, key).value_or(""));
      };
      graph.nodes.push_back({call, trace_.RoleOf(launch) == Role::kCopyLaunch,
                             text(arg::kLaunchedKernel), text(arg::kGrid), node_id_(launch)});
    }
  }

 private:
  struct Open {
    EventId event;
    std::uint32_t call = kNoCall;  // Until something inside launches.
  };

  // A runtime call and the driver call inside it are one launch.
  [[nodiscard]] EventId Outermost(EventId call) const {
    const EventId parent = trace_.parent[call];
    return parent != kNoEvent && trace_.KindOf(parent) == Kind::kRuntimeCall ? parent : call;
  }

  [[nodiscard]] bool IsCapturedLaunch(EventId call) const {
    const Role role = trace_.RoleOf(call);
    return (role == Role::kKernelLaunch || role == Role::kCopyLaunch) && Outermost(call) == call &&
           !ran_.contains(call);
  }

  [[nodiscard]] bool IsModule(EventId event) const {
    return trace_.RoleOf(event) == Role::kModule &&
           modules_are_frames_ == (trace_.KindOf(event) == Kind::kPythonCall);
  }

  [[nodiscard]] EventId OutermostModule(EventId call) const {
    const auto nearest = [&](EventId from) {
      return modules_.From(from, trace_.parent, [&](EventId frame) { return IsModule(frame); });
    };
    EventId outermost = kNoEvent;
    for (EventId module =
             nearest(trace_.InnermostAt(trace_.TrackOf(call).frames, trace_.start[call]));
         module != kNoEvent; module = nearest(trace_.parent[module]))
      outermost = module;
    return outermost;
  }

  // Calls that began before the capture are left out: they run again around each replay.
  void AddThread(const Track& track, Interval window,
                 std::vector<std::pair<EventId, std::uint32_t>>& launches) {
    std::vector<EventId> events;
    for (const EventId frame : trace_.StartingIn(track.frames, window)) {
      if (IsModule(frame)) events.push_back(frame);
    }
    for (const EventId call : trace_.StartingIn(track.calls, window)) {
      const Form& form = trace_.FormOf(call);
      if (form.OwnsWork() || IsModule(call) || IsCapturedLaunch(call) ||
          (form.kind == Kind::kAnnotation && form.role != Role::kStepMark))
        events.push_back(call);
    }
    std::ranges::stable_sort(events, {}, [&](EventId event) {
      return std::pair(trace_.start[event], -trace_.duration[event]);
    });
    std::vector<Open> stack;
    for (const EventId event : events) {
      while (!stack.empty() && trace_.End(stack.back().event) <= trace_.start[event])
        stack.pop_back();
      if (trace_.KindOf(event) != Kind::kRuntimeCall) {
        stack.push_back({event});
        continue;
      }
      auto fresh = std::ranges::partition_point(stack, [](Open o) { return o.call != kNoCall; });
      std::uint32_t parent = fresh == stack.begin() ? kNoCall : (fresh - 1)->call;
      for (; fresh != stack.end(); ++fresh) parent = fresh->call = AddCall(fresh->event, parent);
      launches.emplace_back(event, AddCall(event, parent));
    }
  }

  std::uint32_t AddCall(EventId event, std::uint32_t parent) {
    Captures::Call call = parent == kNoCall ? Captures::Call() : captures_.calls[parent];
    call.form = FormOf(event);
    call.parent = parent;
    const Form& form = trace_.FormOf(event);
    if (form.OwnsWork() && !IsModule(event)) {
      call.operators = Mixed(call.operators, trace_.Name(event));
      for (const std::string_view key : {arg::kInputDims, arg::kInputTypes})
        call.shapes = Mixed(call.shapes, SharedText(trace_, form, key).value_or(""));
    } else if (form.kind != Kind::kRuntimeCall) {
      call.modules = Mixed(call.modules, trace_.Name(event));
    }
    captures_.calls.push_back(call);
    return static_cast<std::uint32_t>(captures_.calls.size() - 1);
  }

  std::uint32_t FormOf(EventId event) {
    const auto [known, is_new] = forms_.try_emplace(trace_.form[event], captures_.forms.size());
    if (!is_new) return known->second;
    const auto copied = [&](StringId id) { return captures_.strings.Intern(trace_.strings[id]); };
    const Form& form = trace_.FormOf(event);
    Captures::CallForm& copy = captures_.forms.emplace_back();
    copy.name = copied(form.name);
    copy.category = copied(form.category);
    copy.role = IsModule(event) ? Role::kModule : Role::kNone;
    copy.kind = IsModule(event) || form.kind == Kind::kRuntimeCall ? Kind::kDiscarded
                : form.OwnsWork()                                  ? Kind::kOperator
                                                                   : Kind::kAnnotation;
    for (const Arg& argument : trace_.ArgsOf(form)) {
      if (copy.kind == Kind::kOperator && argument.type <= ArgType::kJson)
        copy.args.push_back({copied(argument.key), argument.type, copied(argument.value)});
    }
    return known->second;
  }

  const Trace& trace_;
  Captures& captures_;
  IntegerArg node_id_;
  bool modules_are_frames_;
  std::unordered_set<EventId> ran_;  // Launches on streams that were not being captured.
  std::unordered_map<FormId, std::uint32_t> forms_;
  AncestorSearch labels_;
  AncestorSearch modules_;
  EventId last_pass_ = kNoEvent;
};

}  // namespace

Captures::Captures(const Trace& trace) {
  const auto add = [this](const Trace& from) {
    const std::vector<Window> windows = FindWindows(from);
    if (windows.empty()) return;
    Collector collector(from, *this);
    for (const Window window : windows) collector.Add(window);
  };
  ForEachCarriedTrace(trace, add);
  // Those ended before the trace began.
  for (Graph& graph : graphs) graph.end = std::numeric_limits<Nanos>::min();
  add(trace);
  if (!graphs.empty()) source = trace.info;
}

std::size_t Captures::Bytes() const {
  constexpr std::size_t kPerForm = 600;
  return calls.size() * (sizeof(Call) + sizeof(Node)) + forms.size() * kPerForm;
}

}  // namespace stepscope
