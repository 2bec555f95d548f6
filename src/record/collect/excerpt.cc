#include "record/collect/excerpt.h"

#include <fmt/format.h>

#include <unordered_map>

#include "base/json_writer.h"
#include "base/units.h"
#include "record/collect/arguments.h"
#include "record/collect/window.h"
#include "trace/defect.h"
#include "trace/recorder_marks.h"

namespace stepscope {

namespace {

constexpr std::string_view kStepPrefix = "ProfilerStep#";

std::string Quoted(std::string_view text) { return JsonWriter().Value(text).Take(); }

class ExcerptWriter {
 public:
  ExcerptWriter(const Excerpt& excerpt, const Output& output)
      : excerpt_(excerpt),
        output_(output),
        history_(Decode(excerpt.snapshot)),
        window_(ChooseWindow(history_, excerpt)),
        base_(std::max<Nanos>(0, Earliest() / kSecond - 1) * kSecond),
        names_(history_.texts.size()),
        members_(history_.texts.size()) {}

  void Write() {
    Metadata();
    for (const auto& [thread, name] : history_.thread_names) {
      Add(R"({{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":{}}}}},)"
          "\n",
          excerpt_.pid, thread,
          Quoted(fmt::format("thread {} ({})", thread, history_.texts[name])));
    }
    Steps();
    for (const History::Call& call : history_.calls) Call(call);
    Points();
    Activities();
    if (excerpt_.is_stalled) Mark(kStalledMark, window_.open_end);
    if (!excerpt_.ending.empty()) Mark(excerpt_.ending, excerpt_.last_alive);
    Add(R"({{"ph":"M","name":"process_labels","pid":{},"tid":0,"args":{{"labels":"CPU"}}}}]}})"
        "\n",
        excerpt_.pid);
    output_(text_);
  }

 private:
  template <typename... Values>
  void Add(fmt::format_string<Values...> format, Values&&... values) {
    fmt::format_to(std::back_inserter(text_), format, std::forward<Values>(values)...);
  }

  [[nodiscard]] Nanos Wall(Word ticks) const { return excerpt_.clock.ToWall(ticks); }

  // A GPU's tracer may report calls from before the first record on the host.
  [[nodiscard]] Nanos Earliest() const {
    Nanos earliest = Wall(window_.from);
    for (const History::Activity& activity : history_.activities) {
      if (window_.reaches_start && activity.device < 0)
        earliest = std::min(earliest, activity.span.start);
    }
    return earliest;
  }

  void Number(std::string_view before, std::int64_t number) {
    const fmt::format_int digits(number);
    text_.append(before).append(digits.data(), digits.size());
  }

  void Microseconds(std::string_view before, Nanos time) {
    time = std::max<Nanos>(time, 0);
    Number(before, time / 1000);
    const fmt::format_int digits(1000 + time % 1000);
    text_.append(1, '.').append(digits.data() + 1, 3);
  }

  // Leaves the event open.
  void Begin(std::string_view head, std::string_view name, std::int64_t process,
             std::int64_t thread, Nanos start) {
    FlushIfFull(text_, output_);
    text_.append("{").append(head).append(R"(,"name":)").append(name);
    Number(R"(,"pid":)", process);
    Number(R"(,"tid":)", thread);
    Microseconds(R"(,"ts":)", start - base_);
  }

  void BeginSpan(bool is_annotation, std::string_view name, std::uint32_t thread, Interval span) {
    Begin(is_annotation ? R"("ph":"X","cat":"user_annotation")" : R"("ph":"X","cat":"cpu_op")",
          name, excerpt_.pid, thread, span.start);
    Microseconds(R"(,"dur":)", span.Length());
    Number(R"(,"args":{"External id":)", ++spans_);
  }

  void Flow(bool is_start, std::string_view kind, Word id, std::int64_t process,
            std::int64_t thread, Nanos time) {
    Begin(is_start ? R"("ph":"s")" : R"("ph":"f","bp":"e")", kind, process, thread, time);
    Add(R"(,"cat":{},"id":{}}},)"
        "\n",
        kind, id);
  }

  const std::string& Name(StringId id) {
    if (names_[id].empty()) {
      const std::string_view name = history_.texts[id];
      names_[id] =
          Quoted(!uses_own_marks_ && name.starts_with(kStepPrefix)
                     ? fmt::format("torch.profiler step {}", name.substr(kStepPrefix.size()))
                     : name);
    }
    return names_[id];
  }

  const std::string& Members(StringId id) {
    if (!members_[id]) members_[id] = ArgumentMembers(history_.texts[id]);
    return *members_[id];
  }

  void Losses(JsonWriter& json) const {
    const auto add = [&](std::string_view kind, Word count, const std::string& message) {
      if (count > 0)
        json.Open('{')
            .Member("kind", kind)
            .Member("count", count)
            .Member("message", message)
            .Close('}');
    };
    const Word dropped = excerpt_.snapshot.dropped;
    json.Key(kLossesKey).Open('{').Key("defects").Open('[');
    add("records_dropped", dropped,
        fmt::format("{} were dropped since the job began: the GPU's tracer fell behind, kernels "
                    "never finished, or threads outnumbered the buffer's chunks. Events may be "
                    "missing. For more threads, raise --buffer.",
                    Counted(static_cast<std::int64_t>(dropped), "record")));
    add("records_overwritten",
        window_.lost_start && excerpt_.steps.is_promised ? excerpt_.snapshot.overwritten : 0,
        "The first of the steps that were asked for had been overwritten before they could be "
        "saved. Raise --buffer, or record fewer steps.");
    add("records_damaged", history_.damaged_parts,
        "The job wrote over the recorder's memory, so events are missing. Look for a stray pointer "
        "in it.");
    json.Close(']').Close('}');
  }

  void Metadata() {
    JsonWriter json;
    json.Open('{').Member("schemaVersion", 1).Member("host_name", excerpt_.host);
    json.List("deviceProperties", excerpt_.snapshot.devices, [&](const std::string& device) {
      if (const std::string members = ArgumentMembers(device); !members.empty())
        json.Raw('{' + members.substr(1) + '}');
    });
    if (excerpt_.rank)
      json.Key("distributedInfo")
          .Open('{')
          .Member("rank", excerpt_.rank)
          .Member("world_size", excerpt_.world_size)
          .Close('}');
    Losses(json);
    json.Member("displayTimeUnit", "ms")
        .Member("baseTimeNanoseconds", base_)
        .Key("traceEvents")
        .Open('[');
    text_ = json.Take() + '\n';
  }

  // A script's own marks stand if they cover most steps. torch.profiler makes a few while it runs.
  void Steps() {
    const auto own = std::ranges::count_if(history_.calls, [&](const History::Call& call) {
      return call.is_annotation && window_.Holds(call.start) &&
             history_.texts[call.name].starts_with(kStepPrefix);
    });
    uses_own_marks_ = own > 0 && own + 2 >= std::ssize(window_.steps);
    if (uses_own_marks_) return;
    for (const Window::Step& step : window_.steps) {
      BeginSpan(true, fmt::format(R"("{}{}")", kStepPrefix, step.number), step.thread,
                {Wall(step.start), Wall(step.end)});
      Add("{}{}}}}},\n", step.has_start ? "" : R"(,"start known":false)",
          step.has_end ? "" : R"(,"finished":false)");
    }
  }

  void Call(const History::Call& call) {
    const bool is_open = call.end == 0;
    if (!window_.Holds(call.start) && !(is_open && window_.reaches_present)) return;
    const Nanos start = Wall(std::max(call.start, window_.from));
    BeginSpan(call.is_annotation, Name(call.name), call.thread,
              {start, Wall(is_open ? window_.open_end : call.end)});
    if (call.sequence >= 0) {
      Number(R"(,"Sequence number":)", call.sequence);
      Number(R"(,"Fwd thread id":)", call.is_backward ? call.autograd_thread : 0);
    }
    text_.append(Members(call.arguments))
        .append(is_open ? R"(,"finished":false}},)"
                          "\n"
                        : "}},\n");
    if (call.sequence < 0) return;

    const Word node = static_cast<Word>(call.sequence) << 16 | call.autograd_thread;
    if (!call.is_backward) {
      forwards_[node] = &call;
    } else if (const auto forward = forwards_.extract(node)) {
      Flow(true, R"("fwdbwd")", spans_, excerpt_.pid, forward.mapped()->thread,
           Wall(forward.mapped()->start));
      Flow(false, R"("fwdbwd")", spans_, excerpt_.pid, call.thread, start);
    }
  }

  void Points() {
    for (const History::Counter& counter : history_.counters) {
      if (!window_.Holds(counter.ticks) || !std::isfinite(counter.value)) continue;
      Begin(R"("ph":"C")", Name(counter.name), excerpt_.pid, 0, Wall(counter.ticks));
      Add(R"(,"args":{{"value":{}}}}},)"
          "\n",
          counter.value);
    }
    for (const History::Allocation& block : history_.allocations) {
      if (!window_.Holds(block.ticks)) continue;
      Begin(R"("ph":"i","cat":"cpu_instant_event","s":"t")", R"("[memory]")", excerpt_.pid,
            block.thread, Wall(block.ticks));
      Add(R"(,"args":{{"Total Reserved":{},"Total Allocated":{},"Bytes":{},"Addr":{},"Device Id":{},"Device Type":{}}}}},)"
          "\n",
          block.total_reserved, block.total_allocated, block.bytes, block.address,
          block.device_index, block.device_type);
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
      Begin(R"("ph":"X","cat":)" + Name(activity.category), Name(activity.name),
            on_device ? activity.device : excerpt_.pid, activity.lane, activity.span.start);
      Microseconds(R"(,"dur":)", activity.span.Length());
      Add(R"(,"args":{{"correlation":{})", activity.correlation);
      if (on_device) Add(R"(,"device":{},"stream":{})", activity.device, activity.lane);
      text_.append(Members(activity.arguments)).append("}},\n");
      if (launch == launches.end()) continue;
      Flow(true, R"("ac2g")", activity.correlation, excerpt_.pid, launch->second->lane,
           launch->second->span.start);
      Flow(false, R"("ac2g")", activity.correlation, activity.device, activity.lane,
           activity.span.start);
    }
  }

  void Mark(std::string_view name, Word ticks) {
    if (!window_.reaches_present) return;
    Begin(R"("ph":"i","cat":"recorder","s":"p")", Quoted(name), excerpt_.pid, excerpt_.pid,
          Wall(ticks));
    text_ += "},\n";
  }

  const Excerpt& excerpt_;
  const Output& output_;
  History history_;
  Window window_;
  Nanos base_;
  std::vector<std::string> names_;  // By text, as JSON.
  std::vector<std::optional<std::string>> members_;
  std::unordered_map<Word, const History::Call*> forwards_;  // The last to bear each node's number.
  bool uses_own_marks_ = false;
  std::int64_t spans_ = 0;
  std::string text_;
};

}  // namespace

void WriteExcerpt(const Excerpt& excerpt, const Output& output) {
  ExcerptWriter(excerpt, output).Write();
}

}  // namespace stepscope
