#include "read/foreign/foreign_formats.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "read/bytes/text_start.h"
#include "trace/args.h"

namespace stepscope {
namespace {

[[noreturn]] void RefusePerfetto() {
  throw ForeignFormat("a Perfetto protobuf trace",
                      "Open it in Perfetto, or pass the trace that it was exported from. "
                      "With rocprofv3, record with `--output-format json`.");
}

[[noreturn]] void RefuseXPlane() {
  throw ForeignFormat("an XPlane profile from JAX, TensorFlow or PyTorch/XLA",
                      "Open its folder in XProf, or record a PyTorch job with torch.profiler.");
}

std::optional<std::uint64_t> TakeVarint(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

// Whether this is a whole protobuf message with a field that Perfetto's first packets have.
bool IsPerfettoPacket(std::string_view bytes) {
  constexpr std::uint64_t kTelling[] = {3 << 3, 6 << 3 | 2, 8 << 3, 10 << 3, 60 << 3 | 2};
  bool tells = false;
  while (!bytes.empty()) {
    const auto tag = TakeVarint(bytes);
    const auto value = TakeVarint(bytes);
    if (!tag || !value) return false;
    const std::uint64_t type = *tag & 7;
    if (type != 0 && (type != 2 || *value > bytes.size())) return false;
    if (type == 2) bytes.remove_prefix(*value);
    tells = tells || std::ranges::count(kTelling, *tag) > 0;
  }
  return tells;
}

// Both formats are a list in field 1, whose tag is a line feed.
void RefuseProtobuf(std::string_view head) {
  const bool is_binary =
      std::ranges::any_of(head, [](char c) { return c >= 0 && c < ' ' && !IsSpace(c); });
  if (!is_binary || !head.starts_with('\n')) return;
  head.remove_prefix(1);
  const auto length = TakeVarint(head);
  if (!length) return;
  if (StartsWithAny(head, {"\x08", "\x12"}) &&
      ContainsAny(head.substr(0, 40), {"/host:", "/device:", "Task Environment"}))
    RefuseXPlane();
  if (*length <= head.size() && IsPerfettoPacket(head.substr(0, *length))) RefusePerfetto();
}

bool IsExecutionTrace(std::string_view head) {
  if (!FromFirstContent(head).starts_with('{') || Contains(head, "\"traceEvents\"")) return false;
  return (Contains(head, "\"schema\"") && ContainsAny(head, {"-chakra", "\"start_ts\""})) ||
         (Contains(head, "\"nodes\"") && ContainsAny(head, {"\"ctrl_deps\"", "\"rf_id\""}));
}

}  // namespace

ForeignFormat::ForeignFormat(std::string_view what, std::string_view way_out)
    : Error(fmt::format("is {}, which Stepscope does not read. {}", what, way_out)) {}

void RefuseForeignByHead(std::string_view head) {
  if (IsExecutionTrace(head))
    throw ForeignFormat("a PyTorch execution trace (Chakra)",
                        "It holds a graph of operators without times. Pass the trace that "
                        "torch.profiler's export_chrome_trace writes for the same steps.");
  RefuseProtobuf(head);
}

void RefuseForeignByName(std::string_view name) {
  name = name.substr(name.rfind('/') + 1);
  if (ContainsAny(name, {".pftrace", ".perfetto-trace"})) RefusePerfetto();
  if (Contains(name, ".xplane.pb")) RefuseXPlane();
}

void RefuseForeignByEvents(const Trace& trace) {
  for (const Form& form : trace.forms) {
    const bool is_label = form.phase == 'M' && trace.strings[form.name] == "process_name";
    const std::string_view label = is_label ? SharedText(trace, form, "name").value_or("") : "";
    if (label == "Ascend Hardware" || trace.strings[form.category] == "async_npu")
      throw ForeignFormat("a timeline from Ascend's profiler",
                          "Open it in MindStudio Insight, or analyse its folder with "
                          "msprof-analyze.");
    if (StartsWithAny(label, {"/device:", "/host:"}))
      throw ForeignFormat("the Chrome trace of an XPlane profile",
                          "Open its folder in XProf, or record a PyTorch job with torch.profiler.");
  }
}

}  // namespace stepscope
