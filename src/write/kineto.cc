#include "write/kineto.h"

#include <fmt/format.h>

#include <set>

#include "base/text.h"
#include "trace/args.h"
#include "write/kineto_metadata.h"

namespace stepscope {
namespace {

std::string Quoted(std::string_view text) {
  std::string json;
  AppendJsonString(json, text);
  return json;
}

std::string IdAsJson(std::string_view id) {
  const std::optional<std::int64_t> number = ParseInteger(id);
  return number && std::to_string(*number) == id ? std::string(id) : Quoted(id);
}

std::string_view TodaysCategory(Kind kind, std::string_view category) {
  if (kind == Kind::kOperator) return "cpu_op";
  if (kind == Kind::kMemory) return "cpu_instant_event";
  if (category == "Runtime") return "cuda_runtime";
  if (category == "Kernel") return "kernel";
  return category == "Memcpy" ? "gpu_memcpy" : category == "Memset" ? "gpu_memset" : category;
}

void AppendInteger(std::string& out, std::int64_t number) {
  const fmt::format_int digits(number);
  out.append(digits.data(), digits.size());
}

void AppendMicroseconds(std::string& out, Nanos time) {
  if (time < 0) out += '-';
  const Nanos size = std::abs(time);
  AppendInteger(out, size / kMicrosecond);
  out += '.';
  for (const Nanos place : {100, 10, 1}) out += static_cast<char>('0' + size / place % 10);
}

class EventWriter {
 public:
  EventWriter(const Trace& trace, std::string& out)
      : trace_(trace),
        out_(out),
        correlation_(trace, arg::kCorrelation),
        size_of_(trace),
        has_work_(trace.size()),
        templates_(trace.forms.size()) {
    for (const Track& track : trace.tracks) {
      const std::string_view thread = trace.strings[track.thread];
      places_.push_back(fmt::format(
          R"("pid": {}, "tid": {}, "ts": )", IdAsJson(trace.strings[track.process]),
          track.on_device && thread.starts_with("stream ") ? std::to_string(track.stream)
                                                           : IdAsJson(thread)));
    }
    for (EventId event = 0; event < trace.size(); ++event) {
      unused_id_ =
          std::max(unused_id_, std::min(correlation_(event).value_or(0), INT64_MAX / 2) + 1);
      if (trace.KindOf(event) == Kind::kDiscarded) lost_their_work_.insert(trace.parent[event]);
    }
  }

  void Write(EventId event) {
    const Form& form = trace_.FormOf(event);
    const Template& text = TemplateOf(trace_.form[event]);
    Begin();
    out_ += text.head;
    AppendMicroseconds(out_, trace_.start[event]);
    if (form.phase == 'X' || form.phase == 'B')
      AppendMicroseconds(out_ += R"(, "dur": )", trace_.duration[event]);
    const std::span<const Arg> arguments = trace_.ArgsOf(form);
    if (text.flow_id) out_ += R"(, "id": )" + ArgAsJson(trace_, event, arguments[*text.flow_id]);
    out_ += R"(, "args": {)";
    for (const auto& [before, own] : text.arguments) {
      out_ += before;
      if (own != nullptr) out_ += ArgAsJson(trace_, event, *own);
    }
    if (const std::optional<std::int64_t> id = FilledCorrelation(event))
      AddArgument(arg::kCorrelation, *id);
    if (form.kind == Kind::kMemcpy && !size_of_.IsOwn(event) && size_of_(event))
      AddArgument(arg::kBytes, *size_of_(event));
    if (form.kind == Kind::kRuntimeCall && lost_their_work_.contains(event))
      AddArgument(arg::kWorkDropped, 1);
    out_ += "}}";
    if (IsDeviceWork(form.kind) && trace_.parent[event] != kNoEvent) WriteLaunchFlow(event);
  }

  // Other tools join events by these.
  void WriteFlowEnd(std::string_view category, bool is_start, std::int64_t id, EventId event) {
    Begin();
    out_ += is_start ? R"({"ph": "s", "id": )" : R"({"ph": "f", "bp": "e", "id": )";
    AppendInteger(out_, id);
    out_.append(R"(, "cat": ")")
        .append(category)
        .append(R"(", "name": ")")
        .append(category)
        .append("\", ");
    AppendMicroseconds(out_ += places_[trace_.TrackIdOf(event)], trace_.start[event]);
    out_ += '}';
  }

 private:
  // What all events of a form write alike.
  struct Template {
    std::string head;
    std::vector<std::pair<std::string, const Arg*>> arguments;  // Text, then an event's own number.
    std::optional<std::size_t> flow_id;
  };

  const Template& TemplateOf(FormId id) {
    Template& text = templates_[id];
    if (!text.head.empty()) return text;
    const Form& form = trace_.forms[id];
    const char phase = form.phase == 'B' ? 'X' : form.phase;
    const std::string_view category = TodaysCategory(form.kind, trace_.strings[form.category]);
    text.head = fmt::format(R"({{"ph": {}, {}{}"name": {}, {})", Quoted({&phase, 1}),
                            phase == 'i'   ? R"("s": "t", )"
                            : phase == 'f' ? R"("bp": "e", )"
                                           : "",
                            category.empty() ? "" : fmt::format(R"("cat": {}, )", Quoted(category)),
                            Quoted(trace_.strings[form.name]), places_[form.track]);
    text.arguments.emplace_back();
    std::vector<std::string_view> keys;
    const auto add = [&](std::string_view key, std::string_view json) {
      text.arguments.back().first +=
          fmt::format("{}{}: {}", keys.empty() ? "" : ", ", Quoted(key), json);
      keys.push_back(key);
    };
    for (const Arg& argument : trace_.ArgsOf(form)) {
      const std::string_view key = trace_.strings[argument.key];
      if (form.kind == Kind::kFlow && key == arg::kFlowId) {
        text.flow_id = &argument - trace_.ArgsOf(form).data();
      } else if (argument.type >= ArgType::kInteger) {
        add(key, "");
        text.arguments.back().second = &argument;
        text.arguments.emplace_back();
      } else {
        add(key, ArgAsJson(trace_, kNoEvent, argument));
      }
    }
    const Track& track = trace_.tracks[form.track];
    for (const auto& [key, number] :
         {std::pair("device", track.device), std::pair("stream", track.stream)}) {
      if (IsDeviceWork(form.kind) && std::ranges::find(keys, key) == keys.end())
        add(key, std::to_string(number));
    }
    return text;
  }

  void Begin() { out_ += std::exchange(is_first_, false) ? "\n  " : ",\n  "; }

  void AddArgument(std::string_view key, std::int64_t value) {
    out_.append(out_.back() == '{' ? "\"" : ", \"").append(key).append("\": ");
    AppendInteger(out_, value);
  }

  // For runtime calls that have none, and the work that is known to be theirs.
  [[nodiscard]] std::optional<std::int64_t> FilledCorrelation(EventId event) const {
    const EventId call = IsOnDevice(trace_.KindOf(event)) ? trace_.parent[event] : event;
    if (call == kNoEvent || trace_.KindOf(call) != Kind::kRuntimeCall || correlation_(event))
      return std::nullopt;
    return unused_id_ + call;
  }

  void WriteLaunchFlow(EventId work) {
    const EventId launch = trace_.parent[work];
    const std::int64_t id = correlation_(launch).value_or(unused_id_ + launch);
    if (!has_work_[launch]) WriteFlowEnd("ac2g", true, id, launch);
    has_work_[launch] = true;
    WriteFlowEnd("ac2g", false, id, work);
  }

  const Trace& trace_;
  std::string& out_;
  IntegerArg correlation_;
  TransferSize size_of_;
  std::vector<bool> has_work_;       // By launch.
  std::vector<Template> templates_;  // By form.
  std::vector<std::string> places_;  // By track.
  std::set<EventId> lost_their_work_;
  std::int64_t unused_id_ = 1;
  bool is_first_ = true;
};

}  // namespace

void WriteKineto(const Trace& trace, const std::vector<bool>& kept, const Output& output) {
  std::string text = "{\n" + KinetoMetadata(trace) + "\"traceEvents\": [";
  EventWriter writer(trace, text);
  for (EventId event = 0; event < trace.size(); ++event) {
    const Kind kind = trace.KindOf(event);
    if (IsListed(kind) ? kept[event] : kind == Kind::kMetadata || kind == Kind::kRecordingMark)
      writer.Write(event);
    FlushIfFull(text, output);
  }
  const IntegerArg sequence_number(trace, arg::kSequenceNumber);
  std::int64_t id = 0;
  for (const BackwardLink link : trace.backward_links) {
    // PyTorch draws one arrow, to the gradient's own operator and not to the engine's around it.
    const bool is_wrapper = trace.Name(link.backward).starts_with("autograd::engine::");
    if (!kept[link.forward] || !kept[link.backward] ||
        (is_wrapper && sequence_number(link.backward)))
      continue;
    writer.WriteFlowEnd("fwdbwd", true, ++id, link.forward);
    writer.WriteFlowEnd("fwdbwd", false, id, link.backward);
    FlushIfFull(text, output);
  }
  output(text + "\n]\n}\n");
}

}  // namespace stepscope
