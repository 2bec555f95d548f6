#include "record/python/code_cache.h"

#include <algorithm>

namespace stepscope::python {
namespace {

// These bound our memory, whatever the job generates.
constexpr size_t kMostFunctions = 100'000;
constexpr size_t kMostCodes = 20'000;
constexpr size_t kLargestLineTable = 4 << 20;

constexpr size_t kComparedLineBytes = 256;
constexpr uint64_t kConfirmationsToSettle = 8;
constexpr uint64_t kSamplesBetweenChecks = 64;

}  // namespace

bool NamedStack::Equals(const RawStack& raw) const {
  return std::equal(entries.begin(), entries.end(), raw.rbegin(), raw.rend(),
                    [](const Entry& entry, const RawFrame& frame) { return entry.raw == frame; });
}

FunctionId FunctionTable::Intern(Function function) {
  const auto known = ids_.find({function.first_line, function.name, function.file});
  if (known != ids_.end()) return known->second;
  if (functions_.size() > kMostFunctions) return kMostFunctions;
  if (functions_.size() == kMostFunctions) function = {"<unknown>", "<too many functions>", 0};
  const auto id = static_cast<FunctionId>(functions_.size());
  const Function& kept = functions_.emplace_back(std::move(function));
  ids_[{kept.first_line, kept.name, kept.file}] = id;
  return id;
}

CodeCache::CodeCache(RemoteMemory& memory, const FoundInterpreter& interpreter,
                     FunctionTable& functions)
    : memory_(memory), interpreter_(interpreter), functions_(functions), copy_(memory) {
  const PythonLayout& layout = interpreter.layout;
  header_size_ = 8 + std::max({kObjectSize, layout.code_file, layout.code_name, layout.code_lines,
                               layout.code_first_line});
}

void CodeCache::BeginSample() {
  ++sample_;
  if (codes_.size() > kMostCodes) codes_.clear();
}

bool CodeCache::Code::IsSettled() const {
  return !is_short_lived && confirmations >= kConfirmationsToSettle;
}

void CodeCache::PlanCheck(Address address) {
  bool with_texts = true;
  if (const auto known = codes_.find(address); known != codes_.end()) {
    Code& code = known->second;
    with_texts = !code.IsSettled() || sample_ - code.texts_checked_in >= kSamplesBetweenChecks;
    if (!with_texts && code.checked_in == sample_) return;
    if (with_texts) {
      for (const auto& text : code.texts) copy_.Expect({text.start, text.bytes.size()});
    }
  }
  copy_.Expect({address, header_size_});
  checks_.push_back({address, with_texts});
}

bool CodeCache::RunChecks() {
  if (checks_.empty()) return true;
  // Recursion must not count as several confirmations.
  std::ranges::sort(checks_, {}, &Check::address);
  const auto same = [](const Check& a, const Check& b) { return a.address == b.address; };
  checks_.erase(std::unique(checks_.begin(), checks_.end(), same), checks_.end());
  MemoryCopy::Fetch({&copy_});
  return std::ranges::all_of(checks_, [&](const Check& check) { return RunCheck(check); });
}

bool CodeCache::RunCheck(const Check& check) {
  const PythonLayout& layout = interpreter_.layout;
  const auto header_in = [&](const char* bytes) {
    return Header{.type = Load(bytes, kObjectType),
                  .file = Load(bytes, layout.code_file),
                  .name = Load(bytes, layout.code_name),
                  .lines = Load(bytes, layout.code_lines),
                  .instructions = layout.minor == 10 ? 0 : Load<int64_t>(bytes, kObjectSize),
                  .first_line = Load<int>(bytes, layout.code_first_line)};
  };
  const char* bytes = copy_.At({check.address, header_size_});
  const Header header = bytes ? header_in(bytes) : Header{};
  const auto is_unchanged = [&](const RemoteBytes& text) {
    const char* now = copy_.At({text.start, text.bytes.size()});
    return now && std::string_view(now, text.bytes.size()) == text.bytes;
  };

  const auto known = codes_.find(check.address);
  if (known != codes_.end()) {
    Code& code = known->second;
    if (code.header == header &&
        (!check.with_texts || std::ranges::all_of(code.texts, is_unchanged))) {
      code.checked_in = sample_;
      if (check.with_texts) {
        ++code.confirmations;
        code.texts_checked_in = sample_;
      }
      return true;
    }
    code.is_short_lived = true;
  }
  if (header.type != interpreter_.code_type) return false;
  std::optional<Code> code = ReadCode(header);
  // Its strings were read one by one, and are only its own if it is still there.
  const auto again = memory_.Bytes({check.address, header_size_});
  if (!code || !again || header_in(again->data()) != header) return false;
  code->is_short_lived |= known != codes_.end();
  codes_[check.address] = std::move(*code);
  return true;
}

std::optional<CodeCache::Code> CodeCache::ReadCode(const Header& header) {
  const PythonLayout& layout = interpreter_.layout;
  ObjectReader objects(memory_, layout);
  std::optional<RemoteText> file = objects.TextAt(header.file);
  std::optional<RemoteText> name = objects.TextAt(header.name);
  const auto size = memory_.Value(header.lines + kObjectSize);
  if (!file || !name || !size) return std::nullopt;
  const Address start = header.lines + layout.bytes_data;
  const auto lines = memory_.Bytes({start, std::min(*size, kLargestLineTable)});
  if (!lines) return std::nullopt;

  Code code{.header = header,
            .texts = {std::move(file->source), std::move(name->source),
                      RemoteBytes{start, lines->substr(0, kComparedLineBytes)}},
            .lines = LineTable(*lines, header.first_line, layout.minor)};
  // From 3.13, this frame lies between a call of a class and its __init__.
  code.is_trampoline = file->utf8 == "__init__" && name->utf8 == "__init__";
  code.is_short_lived = file->utf8.starts_with('<') && !file->utf8.starts_with("<frozen ");
  if (!code.is_trampoline) {
    code.function =
        functions_.Intern({std::move(file->utf8), std::move(name->utf8), header.first_line});
  }
  return code;
}

// Null if the instruction is not that code's.
std::optional<int> CodeCache::LineOf(const RawFrame& frame, const Code& code) const {
  const PythonLayout& layout = interpreter_.layout;
  auto index = static_cast<int64_t>(frame.instruction);
  if (layout.minor > 10) {
    index = static_cast<int64_t>(frame.instruction - frame.code - layout.code_instructions) / 2;
    if (index >= code.header.instructions) return std::nullopt;
  }
  if (index < -1) return std::nullopt;
  const bool has_begun = index >= 0;
  return has_begun ? code.lines.LineOf(index) : code.header.first_line;
}

bool CodeCache::Resolve(const RawStack& raw, NamedStack& stack) {
  if (sample_ - stack.checked_in >= kSamplesBetweenChecks) {
    stack.entries.clear();
    stack.checked_in = sample_;
  }
  stack.entries.resize(raw.size());
  checks_.clear();
  copy_.Clear();
  bool has_moved = false;
  auto frame = raw.rbegin();
  for (NamedStack::Entry& entry : stack.entries) {
    has_moved |= entry.raw != *frame;
    if (has_moved) entry = {.raw = *frame, .is_settled = frame->code == 0};
    if (!entry.is_settled) PlanCheck(frame->code);
    ++frame;
  }
  if (!RunChecks()) return false;

  for (NamedStack::Entry& entry : stack.entries) {
    if (entry.is_settled) continue;
    const Code& code = codes_.at(entry.raw.code);
    entry.frame.reset();
    if (!code.is_trampoline) {
      const std::optional<int> line = LineOf(entry.raw, code);
      if (!line) return false;
      entry.frame = Frame{code.function, *line};
    }
    entry.is_settled = code.IsSettled();
  }
  return true;
}

}  // namespace stepscope::python
