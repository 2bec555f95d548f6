#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "read/c10d/dump_contents.h"
#include "read/c10d/dump_fields.h"
#include "read/c10d/dump_reader.h"

namespace stepscope {
namespace {

// Keys, names and frames are shared objects, so each is looked at once.
class PickledEntries {
 public:
  explicit PickledEntries(DumpContents& dump) : dump_(dump) {}

  void Add(PickleValue record) {
    DumpContents::Entry& entry = dump_.entries.emplace_back();
    for (std::size_t index = 0; index < std::min(record.size(), fields_.size()); ++index) {
      auto& [id, field] = fields_[index];
      if (const PickleValue key = record.KeyAt(index); std::exchange(id, key.id()) != key.id())
        field = DumpFieldNamed(key.Text());
      if (field != DumpField::kOther) Set(entry, field, record.ValueAt(index));
    }
  }

 private:
  void Set(DumpContents::Entry& entry, DumpField field, PickleValue value) {
    switch (field) {
      using enum DumpField;
      case kName:
        entry.name = TextOf(value);
        break;
      case kGroup:
        entry.group = TextOf(value.At(0));
        entry.group_description = TextOf(value.At(1));
        break;
      case kRecord:
        entry.record = value.Int().value_or(-1);
        break;
      case kSequence:
        entry.sequence = value.Int().value_or(-1);
        break;
      case kCreated:
        entry.created = value.Int().value_or(0);
        break;
      case kSeen:
        entry.last_seen = std::max(entry.last_seen, value.Int().value_or(0));
        break;
      case kTimeout:
        entry.timeout_ms = value.Float().value_or(0);
        break;
      case kDuration:
        entry.duration_ms = value.Float().value_or(-1);
        break;
      case kInputSizes:
        entry.inputs.elements = ElementsOf(value);
        break;
      case kOutputSizes:
        entry.outputs.elements = ElementsOf(value);
        break;
      case kInputTypes:
        entry.inputs.dtype = TextOf(value.At(0));
        break;
      case kOutputTypes:
        entry.outputs.dtype = TextOf(value.At(0));
        break;
      case kState:
        entry.is_completed = value.Text() == "completed";
        break;
      case kRetired:
        entry.is_retired = value.Bool().value_or(false);
        break;
      case kIsTransfer:
        entry.is_transfer = value.Bool().value_or(false);
        break;
      case kFrames:
        entry.line = LineOf(value);
        break;
      case kOther:
        break;
    }
  }

  StringId TextOf(PickleValue value) {
    auto& [id, text] = texts_[(value.id() >> PickleCell::kTypeBits) % texts_.size()];
    if (std::exchange(id, value.id()) != value.id()) text = dump_.Intern(value.Text());
    return text;
  }

  double ElementsOf(PickleValue tensors) {
    constexpr std::size_t kMostDimensions = 64;
    const bool is_long = tensors.size() > 8;
    if (is_long && elements_.contains(tensors.id())) return elements_[tensors.id()];
    double total = 0;
    for (const PickleValue shape : tensors) {
      double elements = 1;
      for (std::size_t index = 0; index < std::min(shape.size(), kMostDimensions); ++index)
        elements *= shape.At(index).Float().value_or(0);
      total += elements;
    }
    if (is_long) elements_[tensors.id()] = total;
    return total;
  }

  StringId LineOf(PickleValue frames) {
    for (std::size_t depth = 0; depth < std::min(frames.size(), DumpContents::kMostFrames);
         ++depth) {
      const PickleValue frame = frames.At(depth);
      const auto [line, is_new] = lines_.try_emplace(frame.id());
      if (is_new)
        line->second = dump_.LineOf(frame["name"].Text(), frame["filename"].Text(),
                                    frame["line"].Int().value_or(0));
      if (line->second != 0) return line->second;
    }
    return 0;
  }

  DumpContents& dump_;
  std::array<std::pair<std::uint32_t, DumpField>, 64> fields_{};  // By place in an entry.
  std::array<std::pair<std::uint32_t, StringId>, 256> texts_{};
  std::unordered_map<std::uint32_t, double> elements_;
  std::unordered_map<std::uint32_t, StringId> lines_;
};

bool IsPickledDump(PickleValue root) {
  return root["pg_config"].IsDict() || (root["entries"].IsList() && root["version"].IsText());
}

std::vector<Trace> ReadPickledDump(Pickle pickle, FileReading& reading) {
  reading.looks_like_trace = true;
  DumpContents dump;
  dump.is_cut = !pickle.fault.empty();
  const PickleValue root = pickle.Root();
  const PickleValue groups = root["pg_config"];
  for (std::size_t index = 0; index < groups.size(); ++index) {
    const PickleValue group = groups.ValueAt(index);
    if (group.IsCut()) continue;
    dump.AddGroup(groups.KeyAt(index).Text(), group["desc"].Text(), group["ranks"].Text());
  }
  PickledEntries entries(dump);
  dump.entries.reserve(root["entries"].size());
  for (const PickleValue record : root["entries"]) {
    if (!record.IsCut()) entries.Add(record);
  }
  pickle = {};
  std::vector<Trace> traces;
  traces.push_back(TraceOfDump(std::move(dump), reading));
  return traces;
}

}  // namespace

PickledFormat PickledDumpFormat() { return {IsPickledDump, ReadPickledDump}; }

}  // namespace stepscope
