#include "base/json_writer.h"
#include "base/sort.h"
#include "facts/host/modules.h"
#include "facts/host/sampled_frames.h"
#include "facts/host/stacks.h"
#include "read/dialect/kernel_name.h"
#include "serve/timeline/routes.h"
#include "serve/timeline/tracks.h"
#include "trace/args.h"
#include "trace/grafts.h"

namespace stepscope {
namespace {

constexpr std::size_t kMostListed = 200;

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

}  // namespace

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
  WritePlace(json.Key("previous"), timeline,
             location.index == 0 ? kNoEvent : lane.EventAt(location.index - 1));
  WritePlace(json.Key("next"), timeline,
             location.index + 1 == lane.size() ? kNoEvent : lane.EventAt(location.index + 1));
  return json.Close('}').Take();
}

std::string SearchRoute(const Timeline& timeline, const Parameters& parameters) {
  const Trace& trace = timeline.facts.trace;
  const std::string text = parameters.Text("text");
  const std::string lowercase = Lowercase(text);
  const bool is_exact = !parameters.Text("exact").empty();
  std::vector<char> fits;
  for (const Form& form : trace.forms) {
    const std::string_view name = trace.strings[form.name];
    fits.push_back(IsListed(form.kind) && (is_exact ? name == text || WithoutAddress(name) == text
                                                    : Contains(Lowercase(name), lowercase))
                       ? 1
                       : 0);
  }
  BigVector<EventId> matches;
  for (const EventId event : EventRange{0, RecordedEvents(trace)}) {
    if (fits[trace.form[event]] != 0) matches.push_back(event);
  }
  SortRuns(matches, [&](EventId a, EventId b) { return trace.start[a] < trace.start[b]; });

  const std::optional<Nanos> from = parameters.Instant("from");
  const std::int64_t count = std::ssize(matches);
  const std::int64_t before =
      from ? std::ssize(trace.StartingIn(
                 matches,
                 {trace.info.span.start, std::max(trace.info.span.start, *from - timeline.shift)}))
           : 0;
  const std::int64_t index =
      count == 0 ? 0 : (parameters.Instant("index").value_or(before) % count + count) % count;
  JsonWriter json;
  WritePlace(json.Open('{').Member("count", count).Member("index", index).Key("event"), timeline,
             count == 0 ? kNoEvent : matches[index]);
  return json.Close('}').Take();
}

}  // namespace stepscope
