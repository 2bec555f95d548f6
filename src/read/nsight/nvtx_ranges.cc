#include <algorithm>
#include <set>

#include "base/text.h"
#include "read/dialect/letters.h"
#include "read/dialect/nvtx_label.h"
#include "read/nsight/nsight_export.h"
#include "trace/args.h"

namespace stepscope {
namespace {

constexpr std::string_view kEvaluatesNode = "autograd::engine::evaluate_function: ";

// PyTorch's profiler marks backward nodes, and copies a node's sequence number to the engine's
// range around it. emit_nvtx does neither.
void MarkBackwardNodes(Trace& trace) {
  std::set<std::string_view> nodes;
  for (const Form& form : trace.forms) {
    const std::string_view name = trace.strings[form.name];
    if (name.starts_with(kEvaluatesNode)) nodes.insert(name.substr(kEvaluatesNode.size()));
  }
  std::vector<bool> is_backward(trace.forms.size());
  for (std::size_t id = 0; id < trace.forms.size(); ++id) {
    const Form& form = trace.forms[id];
    const std::string_view name = trace.strings[form.name];
    if (!SharedInteger(trace, form, arg::kForwardThread)) continue;
    is_backward[id] = name.starts_with(kEvaluatesNode) || nodes.contains(name) ||
                      name.substr(0, name.find_last_not_of("0123456789") + 1).ends_with("Backward");
    if (is_backward[id]) trace.args[form.first_arg].value = trace.strings.Intern("1");
  }
  if (nodes.empty()) return;
  std::vector<EventId> events;
  for (EventId event = 0; event < trace.size(); ++event) {
    if (is_backward[trace.form[event]]) events.push_back(event);
  }
  std::ranges::sort(events, {}, [&](EventId event) {
    return std::tuple(trace.TrackIdOf(event), trace.start[event], -trace.duration[event]);
  });
  for (std::size_t at = 1; at < events.size(); ++at) {
    const EventId outer = events[at - 1];
    const EventId node = events[at];
    if (trace.TrackIdOf(outer) == trace.TrackIdOf(node) && trace.End(node) <= trace.End(outer) &&
        trace.Name(outer).starts_with(kEvaluatesNode) &&
        trace.Name(outer).substr(kEvaluatesNode.size()) == trace.Name(node))
      trace.numbers.Set(trace.first_number[outer], trace.numbers[trace.first_number[node]]);
  }
}

class NvtxRangeReader {
 public:
  explicit NvtxRangeReader(NsightExport& file)
      : file_(file),
        payloads_(file.database()),
        rows_(file.database().Select("NVTX_EVENTS",
                                     {"start", "end", "eventType", "globalTid", "text", "textId",
                                      "endGlobalTid", "domainId", "binaryData"})) {}

  void Read() {
    while (file_.Next(rows_)) {
      const std::int64_t type = rows_.Integer(kType);
      if (type == kPushPop || type == kStartEnd || type == kMark) ReadRow(type);
    }
  }

 private:
  enum Column : std::uint8_t {
    kStart,
    kEnd,
    kType,
    kThread,
    kText,
    kTextId,
    kEndThread,
    kDomain,
    kBlob
  };
  static constexpr std::int64_t kMark = 34;
  static constexpr std::int64_t kPushPop = 59;
  static constexpr std::int64_t kStartEnd = 60;

  void ReadRow(std::int64_t type) {
    std::string_view text = rows_.Text(kText);
    if (text.empty() && !rows_.IsNull(kTextId)) text = file_.String(rows_.Integer(kTextId));
    const std::int64_t thread = rows_.Integer(kThread);
    const NvtxLabel label = NvtxLabel::Parse(text);
    char phase = type == kMark ? 'i' : rows_.IsNull(kEnd) ? 'B' : 'X';
    if (text.starts_with("nccl") && text.size() > 4 && IsUpper(text[4]) && !label.is_from_pytorch) {
      file_.Process(thread).nccl.AddRange(text, thread,
                                          {rows_.Integer(kStart), rows_.Integer(kEnd)},
                                          payloads_.Decode(rows_.Text(kBlob)));
      // As spans, they would come between a collective's operator and its launch.
      if (NcclCalls::IsRequest(text) || text == "ncclCommCount") phase = 'i';
    }
    const bool changes_thread =
        type == kStartEnd && !rows_.IsNull(kEndThread) && rows_.Integer(kEndThread) != thread;
    const bool is_numbered = label.sequence || label.name.starts_with(kEvaluatesNode);

    key_.assign(reinterpret_cast<const char*>(&thread), sizeof thread);
    key_ += phase;
    key_ += static_cast<char>(int{changes_thread} | int{is_numbered} << 1 |
                              int{label.is_from_pytorch} << 2);
    key_.append(label.name).append(1, '\0').append(label.sizes);
    const NsightForms::Known known = forms_.Of(key_, [&] {
      NsightProcess& process = file_.Process(thread);
      // MarkBackwardNodes relies on this order.
      if (is_numbered) process.out.Shared(arg::kForwardThread, 0).Own(arg::kSequenceNumber);
      if (IsListOfSizes(label.sizes)) process.out.SharedJson(arg::kInputDims, label.sizes);
      // A range that ends on another thread encloses nothing.
      const std::string_view category = changes_thread       ? "nvtx_range"
                                        : label.IsOperator() ? "cpu_op"
                                                             : "user_annotation";
      return NsightForms::Known{&process, process.HostForm(phase, label.name, category, thread)};
    });
    const EventId event = is_numbered ? AddNsightRow(known, rows_, {label.sequence.value_or(-1)})
                                      : AddNsightRow(known, rows_, {});
    if (phase != 'X') known.process->trace.duration.Set(event, 0);
  }

  NsightExport& file_;
  NcclPayloads payloads_;
  SqliteRows rows_;
  NsightForms forms_;
  std::string key_;
};

}  // namespace

void ReadNvtxRanges(NsightExport& file) {
  NvtxRangeReader(file).Read();
  for (auto& [id, process] : file.processes()) {
    MarkBackwardNodes(process.trace);
    process.nccl.Group();
  }
}

}  // namespace stepscope
