#include "base/json_writer.h"
#include "facts/host/modules.h"
#include "facts/host/sampled_frames.h"
#include "facts/host/stacks.h"
#include "read/dialect/kernel_name.h"
#include "serve/timeline/routes.h"
#include "serve/timeline/tracks.h"
#include "trace/args.h"
#include "trace/grafts.h"
#include "trace/missing_launches.h"

namespace stepscope {
namespace {

constexpr std::size_t kMostListed = 200;

// From `event` outwards, given outermost first.
std::vector<EventId> Chain(const Trace& trace, EventId event) {
  std::vector<EventId> chain;
  for (; event != kNoEvent && chain.size() < kMostListed; event = trace.parent[event])
    chain.push_back(event);
  std::ranges::reverse(chain);
  return chain;
}

std::vector<EventId> TargetsOf(const Trace& trace, EventId event) {
  std::vector<EventId> targets;
  if (!IsCall(trace.KindOf(event)) && trace.KindOf(event) != Kind::kPythonCall) return targets;
  const Interval span = trace.Span(event);
  for (const Work work : trace.work) {
    const EventId launch = trace.parent[work.event];
    if (launch == event ||
        (launch != kNoEvent && span.Holds(trace.start[launch]) && trace.End(launch) <= span.end &&
         trace.TrackIdOf(launch) == trace.TrackIdOf(event)))
      targets.push_back(work.event);
  }
  return targets;
}

void WriteSampling(JsonWriter& json, const Facts& facts, EventId event) {
  const Form& form = facts.trace.FormOf(event);
  const bool is_frame = form.kind == Kind::kPythonCall && form.Has(Trait::kSampled);
  if (!is_frame && form.role != Role::kGilWait) {
    json.Key("sampled").Raw("null");
    return;
  }
  const auto& samples = facts.Shared<FrameSamples>();
  json.Key("sampled")
      .Open('{')
      .Member("samples", is_frame ? std::optional(samples.Count(event)) : std::nullopt)
      .Member("interval_ns", facts.trace.info.sampling_interval)
      .Close('}');
}

}  // namespace

std::optional<std::string_view> WhyNoLaunch(const Facts& facts, EventId event) {
  const Trace& trace = facts.trace;
  if (!IsDeviceWork(trace.KindOf(event)) || trace.parent[event] != kNoEvent) return std::nullopt;
  const MissingLaunches::Reason reason = facts.Shared<MissingLaunches>().Why(event);
  return reason == MissingLaunches::Reason::kBeforeRecording ? "before_recording"
         : reason == MissingLaunches::Reason::kNoCalls       ? "no_calls"
                                                             : "unlinked";
}

void WritePlaceMembers(JsonWriter& json, const Timeline& timeline, EventId event) {
  const Trace& trace = timeline.facts.trace;
  const std::string_view name = trace.Name(event);
  json.Member("id", event)
      .Member("name", name)
      .Member("short_name",
              trace.KindOf(event) == Kind::kKernel ? ShortKernelName(name) : std::string(name));
  json.Member("lane", timeline.facts.Shared<TimelineTracks>().Locate(event).row);
  json.Member("start_ns", trace.start[event] + timeline.shift)
      .Member("duration_ns", trace.duration[event]);
}

void WritePlace(JsonWriter& json, const Timeline& timeline, EventId event) {
  if (event == kNoEvent) {
    json.Raw("null");
    return;
  }
  WritePlaceMembers(json.Open('{'), timeline, event);
  json.Close('}');
}

std::string EventRoute(const Timeline& timeline, const Parameters& parameters) {
  const Facts& facts = timeline.facts;
  const Trace& trace = facts.trace;
  const auto event = static_cast<EventId>(parameters.Index("id", RecordedEvents(trace)));
  const auto& tracks = facts.Shared<TimelineTracks>();
  const TimelineTracks::Location location = tracks.Locate(event);
  const Lane& lane = tracks.rows()[location.row].lane;
  const bool on_device = IsOnDevice(trace.KindOf(event));
  const EventId on_host = on_device ? trace.parent[event] : event;

  JsonWriter json;
  const auto write_place = [&](EventId other) { WritePlace(json, timeline, other); };
  WritePlaceMembers(json.Open('{'), timeline, event);
  json.Member("kind", NameOf(trace.KindOf(event)))
      .Member("track", trace.TrackName(trace.TrackIdOf(event)));
  json.Member("step", facts.StepNumber(facts.StepIndex(event)))
      .Member("op", trace.NameIfAny(trace.op[event]));
  const auto& modules = facts.Shared<Modules>();
  const std::uint32_t module =
      on_host == kNoEvent ? 0 : modules.OwnerOf(on_device ? LaunchOf(trace, event) : event).node;
  json.Member("module", module == 0 ? std::nullopt : std::optional(modules.Path(module)));
  json.List("args", trace.ArgsOf(trace.FormOf(event)), [&](const Arg& argument) {
    json.Open('[')
        .Value(trace.strings[argument.key])
        .Value(ArgAsJson(trace, event, argument))
        .Close(']');
  });

  const bool is_frame = trace.KindOf(event) == Kind::kPythonCall;
  const EventId frame = is_frame              ? event
                        : on_host == kNoEvent ? kNoEvent
                                              : FrameSamples(trace).Around(on_host);
  json.List("stack", Chain(trace, frame),
            [&](EventId caller) { json.Value(WithoutAddress(trace.Name(caller))); });
  json.List("parents",
            Chain(trace, is_frame || on_host == kNoEvent ? kNoEvent : trace.parent[on_host]),
            write_place);
  const EventId source = on_device ? on_host : trace.ForwardOf(event);
  json.List("sources", std::span(&source, source == kNoEvent ? 0 : 1), write_place);
  const std::vector<EventId> targets = TargetsOf(trace, event);
  json.List("targets", std::span(targets).first(std::min(targets.size(), kMostListed)), write_place)
      .Member("target_count", targets.size());
  json.Member("no_launch", WhyNoLaunch(facts, event));
  WriteSampling(json, facts, event);
  json.Member("stack_is_sampled", frame != kNoEvent && trace.FormOf(frame).Has(Trait::kSampled));
  WriteMeetings(json, timeline, event);
  WritePlace(json.Key("previous"), timeline,
             location.index == 0 ? kNoEvent : lane.EventAt(location.index - 1));
  WritePlace(json.Key("next"), timeline,
             location.index + 1 == lane.size() ? kNoEvent : lane.EventAt(location.index + 1));
  return json.Close('}').Take();
}

}  // namespace stepscope
