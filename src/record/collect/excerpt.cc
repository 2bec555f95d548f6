#include "record/collect/excerpt.h"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>
#include <unordered_map>

#include "base/units.h"
#include "record/collect/arguments.h"
#include "record/collect/exact_spans.h"
#include "record/collect/sample_events.h"
#include "record/collect/window.h"
#include "trace/defect.h"
#include "trace/defect_kinds.h"
#include "trace/recorder_marks.h"
#include "trace/sampling_marks.h"
#include "write/kineto_writer.h"

namespace stepscope {

namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view kStepPrefix = "ProfilerStep#";

// A name that was used again stands for its latest group.
Json GroupsIn(const std::string& lines) {
  Json groups = Json::array();
  std::unordered_map<std::string, std::size_t> places;
  std::istringstream stream(lines);
  for (std::string line; std::getline(stream, line);) {
    // Copying and writing JSON recurse, so a damaged line must not be deep.
    const auto is_shallow = [](int depth, Json::parse_event_t, Json&) { return depth < 3; };
    Json group = Json::parse(line, is_shallow, false);
    if (!group.contains("pg_name")) continue;
    const auto place = places.try_emplace(group["pg_name"].dump(), groups.size()).first;
    groups[place->second] = std::move(group);
  }
  return groups;
}

// When stepscope_profiler.py worked, which it does at the end of each step that it traces.
std::vector<Word> ProfilerPauses(const History& history) {
  std::vector<Word> starts;
  for (const std::uint32_t place : history.annotations) {
    const History::Call& call = history.calls[place];
    if (history.texts[call.name] == "stepscope: PyTorch's profiler") starts.push_back(call.start);
  }
  return starts;
}

// Tells a KinetoWriter of the part of a history that the window holds.
class ExcerptExporter {
 public:
  ExcerptExporter(const Excerpt& excerpt, const Output& output)
      : excerpt_(excerpt),
        history_(Decode(excerpt.snapshot)),
        window_(ChooseWindow(history_, excerpt)),
        samples_(excerpt, window_),
        base_(std::max<Nanos>(0, Earliest() / kSecond - 1) * kSecond),
        edges_(samples_.Edges(base_)),
        names_(history_.texts.size()),
        members_(history_.texts.size()),
        out_(Metadata(), output) {}

  void Write() {
    ThreadNames();
    Steps();
    for (const History::Call& call : history_.calls) Call(call);
    Collections();
    Points();
    Activities();
    samples_.Write(out_, base_, std::move(exact_spans_));
    if (excerpt_.is_stalled) Mark(kStalledMark, window_.open_end);
    if (!excerpt_.ending.empty()) Mark(excerpt_.ending, excerpt_.last_alive);
    out_.Begin({'M', {}, JsonString("process_labels"), Thread(0)})
        .Argument("labels", JsonString("CPU"))
        .End();
    out_.Finish();
  }

 private:
  [[nodiscard]] Nanos Wall(Word ticks) const {
    if (!clock_.Holds(ticks)) clock_ = excerpt_.clock.Around(ticks);
    return clock_.ToWall(ticks);
  }
  [[nodiscard]] Nanos SinceBase(Nanos wall) const { return std::max<Nanos>(wall - base_, 0); }
  [[nodiscard]] Nanos TimeOf(Word ticks) const { return SinceBase(Wall(ticks)); }

  // A GPU's tracer may report calls from before the first record on the host.
  [[nodiscard]] Nanos Earliest() const {
    Nanos earliest = Wall(window_.from);
    for (const History::Activity& activity : history_.activities) {
      if (window_.reaches_start && activity.device < 0)
        earliest = std::min(earliest, activity.span.start);
    }
    return earliest;
  }

  const KinetoTrack& Track(std::int64_t process, std::int64_t thread) {
    auto known = tracks_.find({process, thread});
    if (known == tracks_.end())
      known =
          tracks_.try_emplace({process, thread}, std::to_string(process), std::to_string(thread))
              .first;
    return known->second;
  }
  const KinetoTrack& Thread(std::int64_t thread) {
    if (last_track_ == nullptr || last_thread_ != thread)
      last_track_ = &Track(excerpt_.pid, thread);
    last_thread_ = thread;
    return *last_track_;
  }

  void NoteSpan(std::int64_t thread, Nanos start, Nanos length) {
    if (edges_.HasAnyInside({start, start + length}))
      exact_spans_[thread].push_back({start, start + length});
  }

  void BeginSpan(const JsonString& category, const JsonString& name, std::uint32_t thread,
                 Interval span) {
    NoteSpan(thread, SinceBase(span.start), span.Length());
    out_.Begin({'X', category, name, Thread(thread), SinceBase(span.start),
                std::max<Nanos>(span.Length(), 0)})
        .Argument("External id", ++spans_);
  }

  const JsonString& Name(StringId id) {
    if (!names_[id]) {
      const std::string_view name = history_.texts[id];
      names_[id] =
          JsonString(!uses_own_marks_ && name.starts_with(kStepPrefix)
                         ? fmt::format("torch.profiler step {}", name.substr(kStepPrefix.size()))
                         : name);
    }
    return names_[id];
  }

  const std::string& Members(StringId id) {
    if (!members_[id]) members_[id] = ArgumentMembers(history_.texts[id]);
    return *members_[id];
  }

  [[nodiscard]] Json Losses() const {
    Json losses = Json::array();
    const auto add = [&](DefectName kind, Word count, const std::string& message) {
      if (count > 0)
        losses.push_back({{"kind", kind.text()}, {"count", count}, {"message", message}});
    };
    const Word dropped = excerpt_.snapshot.dropped;
    add("records_dropped", dropped,
        fmt::format("{} were dropped since the job began: the GPU's tracer fell behind, kernels "
                    "never finished, or threads outnumbered the buffer's chunks. Events may be "
                    "missing. For more threads, raise --buffer.",
                    Counted(static_cast<std::int64_t>(dropped), "record")));
    add("records_overwritten",
        window_.lost_start && excerpt_.steps.must_be_whole ? excerpt_.snapshot.overwritten : 0,
        "The first of the steps that were asked for had been overwritten before they could be "
        "saved. Raise --buffer, or record fewer steps.");
    add("records_damaged", history_.damaged_parts,
        "The job wrote over the recorder's memory, so events are missing. Look for a stray pointer "
        "in it.");
    add("operators_unrecorded", excerpt_.snapshot.unobserved.empty() ? 0 : 1,
        "Operators and collectives were not recorded. " + excerpt_.snapshot.unobserved);
    return losses;
  }

  // Those that the trace does not hold itself, if it replays any graph.
  [[nodiscard]] Json EarlierCaptures() const {
    Json traces = Json::array();
    const Interval span{Earliest(), Wall(window_.to)};
    const auto is_replay = [&](const History::Activity& call) {
      return call.device < 0 && span.Holds(call.span.start) &&
             Contains(history_.texts[call.name], "GraphLaunch");
    };
    if (excerpt_.captures.empty() || std::ranges::none_of(history_.activities, is_replay))
      return traces;
    for (const auto& capture : excerpt_.captures) {
      if (capture->start < span.start) traces.push_back(capture->trace);
    }
    return traces;
  }

  [[nodiscard]] Json Metadata() const {
    Json metadata = {
        {"schemaVersion", 1}, {"host_name", excerpt_.host}, {"deviceProperties", Json::array()}};
    for (const std::string& text : excerpt_.snapshot.devices) {
      const Json device = Json::parse(text, nullptr, false);
      if (device.is_object() && !device.empty()) metadata["deviceProperties"].push_back(device);
    }
    if (excerpt_.rank)
      metadata["distributedInfo"] = {
          {"rank", *excerpt_.rank},
          {"world_size", excerpt_.world_size ? Json(*excerpt_.world_size) : Json()}};
    if (Json groups = GroupsIn(excerpt_.snapshot.groups); excerpt_.rank && !groups.empty()) {
      metadata["distributedInfo"]["pg_count"] = groups.size();
      metadata["distributedInfo"]["pg_config"] = std::move(groups);
    }
    metadata[std::string(kLossesKey)]["defects"] = Losses();
    samples_.Describe(metadata);
    metadata["displayTimeUnit"] = "ms";
    metadata["baseTimeNanoseconds"] = base_;
    if (Json captures = EarlierCaptures(); !captures.empty())
      metadata[std::string(kKeptCapturesKey)] = std::move(captures);
    return metadata;
  }

  void ThreadNames() {
    std::map<std::int32_t, std::string> names = samples_.ThreadNames();
    for (const auto& [thread, text] : history_.thread_names) {
      const std::string_view native = history_.texts[text];
      std::string& name = names[static_cast<std::int32_t>(thread)];
      // PyTorch may have named it since the sampler looked.
      if (name.empty() || (native.starts_with("pt_") && native != "pt_main_thread"))
        name = fmt::format("thread {} ({})", thread, native);
    }
    for (const auto& [thread, name] : names) {
      out_.Begin({'M', {}, JsonString("thread_name"), Thread(thread)})
          .Argument("name", JsonString(name))
          .End();
    }
  }

  // A script's own marks stand if they cover most steps. torch.profiler makes a few while it runs.
  void Steps() {
    const auto own = std::ranges::count_if(history_.annotations, [&](std::uint32_t place) {
      const History::Call& call = history_.calls[place];
      return window_.Holds(call.start) && history_.texts[call.name].starts_with(kStepPrefix);
    });
    uses_own_marks_ = own > 0 && own + 2 >= std::ssize(window_.steps);
    if (uses_own_marks_) return;
    const std::vector<Word> pauses = ProfilerPauses(history_);
    for (Word earlier_start = ~Word{0}; const Window::Step& step : window_.steps) {
      BeginSpan(annotation_, JsonString(fmt::format("{}{}", kStepPrefix, step.number)), step.thread,
                {Wall(step.start), Wall(step.end)});
      if (!step.has_start) out_.Argument("start known", false);
      if (!step.has_end) out_.Argument("finished", false);
      // After a pause, the next step waits for the ranks that paused longer.
      const auto pause = std::ranges::lower_bound(pauses, std::min(earlier_start, step.start));
      if (pause != pauses.end() && *pause < step.end) out_.Argument("held up by recorder", true);
      earlier_start = step.start;
      out_.End();
    }
  }

  void Call(const History::Call& call) {
    const bool is_open = call.end == 0;
    if (!window_.Holds(call.start) && !(is_open && window_.reaches_present)) return;
    const Nanos start = Wall(std::max(call.start, window_.from));
    BeginSpan(call.is_annotation ? annotation_ : operator_, Name(call.name), call.thread,
              {start, Wall(is_open ? window_.open_end : call.end)});
    if (call.sequence >= 0)
      out_.Argument("Sequence number", call.sequence)
          .Argument("Fwd thread id", call.is_backward ? call.autograd_thread : 0);
    if (call.arguments != 0) out_.JsonArguments(Members(call.arguments));
    if (is_open) out_.Argument("finished", false);
    out_.End();
    if (call.sequence < 0) return;

    const Word node = static_cast<Word>(call.sequence) << 16 | call.autograd_thread;
    if (!call.is_backward) {
      forwards_[node] = &call;
    } else if (const auto forward = forwards_.extract(node)) {
      out_.StartFlow(backward_flow_, spans_,
                     {Thread(forward.mapped()->thread), TimeOf(forward.mapped()->start)});
      out_.FinishFlow(backward_flow_, spans_, {Thread(call.thread), SinceBase(start)});
    }
  }

  void Collections() {
    const JsonString category(kGcCategory), name(kGcSpan);
    for (const History::Collection& collection : history_.collections) {
      if (!window_.Holds(collection.start)) continue;
      const Nanos start = TimeOf(collection.start);
      NoteSpan(collection.thread, start, TimeOf(collection.end) - start);
      out_.Begin({'X', category, name, Thread(collection.thread), start,
                  TimeOf(collection.end) - start})
          .Argument(kGenerationArg, collection.generation)
          .End();
    }
  }

  void Points() {
    for (const History::Counter& counter : history_.counters) {
      if (!window_.Holds(counter.ticks) || !std::isfinite(counter.value)) continue;
      out_.Begin({'C', {}, Name(counter.name), Thread(0), TimeOf(counter.ticks)})
          .Argument("value", counter.value)
          .End();
    }
    const JsonString category("cpu_instant_event"), name("[memory]");
    for (const History::Allocation& block : history_.allocations) {
      if (!window_.Holds(block.ticks)) continue;
      out_.Begin({'i', category, name, Thread(block.thread), TimeOf(block.ticks)})
          .Argument("Total Reserved", block.total_reserved)
          .Argument("Total Allocated", block.total_allocated)
          .Argument("Bytes", block.bytes)
          .Argument("Addr", block.address)
          .Argument("Device Id", block.device_index)
          .Argument("Device Type", block.device_type)
          .End();
    }
  }

  // Device work goes with its launch, whenever it ran.
  void Activities() {
    const Interval span{Earliest(), Wall(window_.to)};
    std::unordered_map<Word, const History::Activity*> launches;
    for (const History::Activity& activity : history_.activities) {
      if (activity.device < 0) launches.emplace(activity.correlation, &activity);
    }
    for (const History::Activity& activity : history_.activities) {
      const bool on_device = activity.device >= 0;
      const auto launch = on_device ? launches.find(activity.correlation) : launches.end();
      if (!span.Holds((launch == launches.end() ? activity : *launch->second).span.start)) continue;
      const KinetoTrack& track = Track(on_device ? activity.device : excerpt_.pid, activity.lane);
      const Nanos start = SinceBase(activity.span.start);
      if (!on_device) NoteSpan(activity.lane, start, activity.span.Length());
      out_.Begin({'X', Name(activity.category), Name(activity.name), track, start,
                  std::max<Nanos>(activity.span.Length(), 0)})
          .Argument("correlation", activity.correlation);
      if (on_device) out_.Argument("device", activity.device).Argument("stream", activity.lane);
      out_.JsonArguments(Members(activity.arguments)).End();
      if (launch == launches.end()) continue;
      const auto id = static_cast<std::int64_t>(activity.correlation);
      out_.StartFlow(launch_flow_, id,
                     {Thread(launch->second->lane), SinceBase(launch->second->span.start)});
      out_.FinishFlow(launch_flow_, id, {track, start});
    }
  }

  void Mark(std::string_view name, Word ticks) {
    if (!window_.reaches_present) return;
    out_.Begin({.phase = 'i',
                .category = JsonString("recorder"),
                .name = JsonString(name),
                .track = Thread(excerpt_.pid),
                .start = TimeOf(ticks),
                .is_process_wide = true})
        .End();
  }

  const Excerpt& excerpt_;
  mutable TickClock::Stretch clock_;  // Around the ticks converted last.
  History history_;
  Window window_;
  SampleEvents samples_;
  Nanos base_;
  SampledEdges edges_;
  std::vector<JsonString> names_;  // Both by text.
  std::vector<std::optional<std::string>> members_;
  std::map<std::pair<std::int64_t, std::int64_t>, KinetoTrack> tracks_;
  const KinetoTrack* last_track_ = nullptr;
  std::int64_t last_thread_ = 0;
  std::unordered_map<Word, const History::Call*> forwards_;  // The last with each node's number.
  JsonString operator_{"cpu_op"}, annotation_{"user_annotation"};
  JsonString backward_flow_{"fwdbwd"}, launch_flow_{"ac2g"};
  SampleEvents::SpansByThread exact_spans_;
  bool uses_own_marks_ = false;
  std::int64_t spans_ = 0;
  KinetoWriter out_;
};

}  // namespace

void WriteExcerpt(const Excerpt& excerpt, const Output& output) {
  ExcerptExporter(excerpt, output).Write();
}

}  // namespace stepscope
