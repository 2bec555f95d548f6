#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "base/utf8.h"
#include "read/bytes/text_start.h"
#include "read/c10d/dump_contents.h"
#include "read/c10d/dump_fields.h"
#include "read/c10d/dump_reader.h"
#include "read/limits.h"
#include "read/model/passes.h"

namespace stepscope {
namespace {

// Depth 1 is inside the root, 2 inside its entries or groups, 3 inside one of them, 4 inside a
// field's list, and 5 inside a shape or a frame.
class DumpEvents final : public nlohmann::json_sax<nlohmann::json> {
 public:
  explicit DumpEvents(DumpContents& dump) : dump_(dump) {}

  bool null() override { return true; }
  bool binary(binary_t& /*bytes*/) override { return true; }
  bool boolean(bool value) override {
    if (IsIn(DumpField::kRetired, 3)) entry_.is_retired = value;
    if (IsIn(DumpField::kIsTransfer, 3)) entry_.is_transfer = value;
    return true;
  }
  bool number_integer(number_integer_t value) override {
    using enum DumpField;
    if (IsIn(kRecord, 3)) entry_.record = value;
    if (IsIn(kSequence, 3)) entry_.sequence = value;
    if (IsIn(kCreated, 3)) entry_.created = value;
    if (IsIn(kSeen, 3)) entry_.last_seen = std::max<Nanos>(entry_.last_seen, value);
    if (IsIn(kFrames, 5) && keys_[5] == "line") line_ = value;
    return Real(static_cast<double>(value));
  }
  bool number_unsigned(number_unsigned_t value) override {
    return number_integer(static_cast<number_integer_t>(value));
  }
  bool number_float(number_float_t value, const string_t& /*text*/) override {
    // jq and JavaScript keep all numbers as doubles, and may write a time as 1.79e+18.
    const bool is_whole = std::abs(value) < 0x1p63 && value == std::trunc(value);
    return is_whole ? number_integer(static_cast<number_integer_t>(value)) : Real(value);
  }
  bool string(string_t& text) override {
    using enum DumpField;
    if (IsIn(kName, 3)) entry_.name = dump_.Intern(text);
    if (IsIn(kState, 3)) entry_.is_completed = text == "completed";
    if (IsIn(kGroup, 4))
      (item_ == 0 ? entry_.group : entry_.group_description) = dump_.Intern(text);
    if (IsIn(kInputTypes, 4) && item_ == 0) entry_.inputs.dtype = dump_.Intern(text);
    if (IsIn(kOutputTypes, 4) && item_ == 0) entry_.outputs.dtype = dump_.Intern(text);
    if (IsIn(kFrames, 5) && keys_[5] == "name") function_ = text;
    if (IsIn(kFrames, 5) && keys_[5] == "filename") file_ = text;
    if (IsInGroup() && keys_[3] == "desc") description_ = text;
    if (IsInGroup() && keys_[3] == "ranks") ranks_ = text;
    ++item_;
    return true;
  }
  bool key(string_t& name) override {
    if (depth_ == 1) in_entries_ = name == "entries";
    if (depth_ == 3 && in_entries_) {
      field_ = DumpFieldNamed(name);
    } else if (depth_ < keys_.size()) {
      keys_[depth_] = name;
    }
    return true;
  }
  bool start_object(std::size_t /*size*/) override { return Open(); }
  bool start_array(std::size_t /*size*/) override { return Open(); }
  bool end_object() override {
    if (in_entries_ && depth_ == 3) dump_.entries.push_back(std::exchange(entry_, {}));
    if (IsInGroup())
      dump_.AddGroup(keys_[2], std::exchange(description_, {}), std::exchange(ranks_, {}));
    if (IsIn(DumpField::kFrames, 5) && entry_.line == 0)
      entry_.line = dump_.LineOf(function_, std::exchange(file_, {}), line_);
    return Close();
  }
  bool end_array() override {
    if (IsIn(DumpField::kInputSizes, 5)) entry_.inputs.elements += elements_;
    if (IsIn(DumpField::kOutputSizes, 5)) entry_.outputs.elements += elements_;
    return Close();
  }
  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::detail::exception& /*error*/) override {
    stopped_at = position;
    return false;
  }

  std::size_t stopped_at = 0;
  bool has_closed = false;

 private:
  [[nodiscard]] bool IsIn(DumpField field, std::size_t depth) const {
    return field_ == field && depth_ == depth && in_entries_;
  }
  [[nodiscard]] bool IsInGroup() const { return depth_ == 3 && keys_[1] == "pg_config"; }
  bool Real(double value) {
    using enum DumpField;
    if (IsIn(kTimeout, 3)) entry_.timeout_ms = value;
    if (IsIn(kDuration, 3)) entry_.duration_ms = value;
    if (IsIn(kInputSizes, 5) || IsIn(kOutputSizes, 5)) elements_ *= value;
    return true;
  }
  bool Open() {
    item_ = 0;
    elements_ = 1;
    return ++depth_ <= kMaxNesting;
  }
  bool Close() {
    has_closed = --depth_ == 0;
    return true;
  }

  DumpContents& dump_;
  DumpContents::Entry entry_;
  std::size_t depth_ = 0;
  std::size_t item_ = 0;
  std::array<std::string, 6> keys_;  // By depth.
  bool in_entries_ = false;
  DumpField field_ = DumpField::kOther;
  double elements_ = 1;
  std::string function_;
  std::string file_;
  std::int64_t line_ = 0;
  std::string description_;
  std::string ranks_;
};

// A trace has "pg_config" too, inside its "distributedInfo".
bool IsJsonDump(std::string_view head) {
  head = FromFirstContent(head);
  if (!head.starts_with('{')) return false;
  const std::string_view keys = Trim(head.substr(1));
  if (StartsWithAny(keys, {"\"comm_lib_version\"", "\"nccl_comm_state\""})) return true;
  return StartsWithAny(keys, {"\"entries\"", "\"version\"", "\"pg_config\"", "\"nccl_version\""}) &&
         ContainsAny(keys, {"\"collective_seq_id\"", "\"pg_config\"", "\"nccl_version\""}) &&
         !ContainsAny(keys, {"\"traceEvents\"", "\"distributedInfo\""});
}

std::string WholeDumpText(Source& source) {
  constexpr std::size_t kMostBytes = std::size_t{1} << 30;
  std::string text;
  for (std::size_t piece = 64 << 10;; piece *= 2) {
    const std::size_t size = text.size();
    if (size > kMostBytes)
      throw Error("is a flight-recorder dump of over 1 GiB. Lower TORCH_FR_BUFFER_SIZE.");
    text.resize(size + piece);
    text.resize(size + source.Read({text.data() + size, piece}));
    if (text.size() < size + piece) return text;
  }
}

std::vector<Trace> ReadJsonDump(FileReading& reading) {
  reading.looks_like_trace = true;
  std::string text = WholeDumpText(reading.source);
  const bool is_mended =
      std::ranges::any_of(text, [](char c) { return (c & 0x80) != 0; }) && MendUtf8(text);
  const std::string fault = reading.source.Fault();
  DumpContents dump;
  DumpEvents events(dump);
  const bool is_sound = nlohmann::json::sax_parse(text, &events);
  dump.is_cut = !events.has_closed || !fault.empty();
  std::vector<Trace> traces;
  Trace& trace = traces.emplace_back(TraceOfDump(std::move(dump), reading));
  Report(trace, "damaged_archive", fault.empty() ? 0 : 1,
         fmt::format("The file is damaged: {}. Copy it again from its source.", fault));
  Report(trace, "truncated", events.has_closed ? 0 : 1,
         fmt::format("The dump is cut or damaged near byte {}. The entries before that were read. "
                     "Copy it again from its source.",
                     std::min(events.stopped_at, text.size())));
  Report(trace, "invalid_utf8", is_mended ? 1 : 0,
         "Text is not valid UTF-8. Each bad sequence shows as U+FFFD.");
  Report(trace, "trailing_data", events.has_closed && !is_sound ? 1 : 0,
         "Data follows the dump, and was not read. Write each dump to a file of its own.");
  return traces;
}

}  // namespace

Reader JsonDumpReader() { return {IsJsonDump, ReadJsonDump}; }

}  // namespace stepscope
