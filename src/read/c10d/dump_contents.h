#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/string_pool.h"
#include "base/time.h"
#include "read/reader.h"

namespace stepscope {

// What a flight-recorder dump says, whether it was a pickle or JSON.
struct DumpContents {
  // Of an entry's inputs, or its outputs.
  struct Tensors {
    double elements = 0;
    StringId dtype = 0;  // The first one's.
  };
  struct Entry {
    StringId name = 0;
    StringId group = 0;
    StringId group_description = 0;
    StringId line = 0;
    std::int64_t record = -1;
    std::int64_t sequence = -1;
    Nanos created = 0;
    Nanos last_seen = 0;  // When a watchdog noticed its start or end.
    double timeout_ms = 0;
    double duration_ms = -1;
    Tensors inputs;
    Tensors outputs;
    bool is_completed = false;
    bool is_retired = false;
    bool is_transfer = false;
  };
  struct Group {
    std::string name;
    std::string description;
    std::vector<std::int64_t> ranks;
  };

  static constexpr std::size_t kMostGroups = 1 << 16;
  static constexpr std::size_t kMostFrames = 256;

  // A pickle can refer to one long text many times.
  StringId Intern(std::string_view text) { return texts.Intern(text.substr(0, 256)); }
  // `ranks` is a list, as text.
  void AddGroup(std::string_view name, std::string_view description, std::string_view ranks);
  // As in "train_step (train.py:32)", or 0 unless the frame is the user's Python.
  StringId LineOf(std::string_view function, std::string_view file, std::int64_t line);

  StringPool texts;
  std::vector<Entry> entries;
  std::vector<Group> groups;
  std::size_t listed_bytes = 0;
  bool is_cut = false;  // So its newest entries, or its groups, may be missing.
};

[[nodiscard]] Trace TraceOfDump(DumpContents dump, const FileReading& reading);

}  // namespace stepscope
