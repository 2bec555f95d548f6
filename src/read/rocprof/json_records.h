#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "read/rocprof/rocprof_records.h"

namespace stepscope {

class Source;

// One element of a list, flattened: {"id": {"handle": 1}} has the field "id.handle". A list inside
// it stays JSON, and a scalar is the field "".
class FlatJsonRecord {
 public:
  // Empty if absent.
  [[nodiscard]] std::string_view Text(std::string_view key) const;
  // Null unless it is a whole number from 0 up.
  [[nodiscard]] std::optional<std::int64_t> Count(std::string_view key) const;

  void Clear() { size_ = 0; }
  // Gives the place for the value.
  std::string& Add(std::string_view key);

 private:
  std::vector<std::pair<std::string, std::string>>
      fields_;  // Kept between records, for their room.
  std::size_t size_ = 0;
};

// Takes the process's place in the file, the path below it, such as "buffer_records.hip_api", and
// an element of that list or the scalar there. Says whether the record made sense.
using JsonRecordVisitor = std::function<bool(std::size_t, std::string_view, const FlatJsonRecord&)>;

// Streams rocprofv3's document, holding one record at a time.
void ForEachJsonRecord(Source& source, const ReadOptions& options, RocprofLosses& losses,
                       const JsonRecordVisitor& visit);

}  // namespace stepscope
