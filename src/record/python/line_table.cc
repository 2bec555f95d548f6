#include "record/python/line_table.h"

#include <algorithm>
#include <climits>

namespace stepscope::python {
namespace {

// Six bits a byte, the lowest first. The lowest bit of the result is its sign.
int64_t SignedVarintAt(std::string_view bytes) {
  int64_t value = 0;
  for (size_t i = 0; i < std::min<size_t>(bytes.size(), 6); ++i) {
    value |= int64_t{bytes[i] & 63} << (6 * i);
    if (!(bytes[i] & 64)) break;
  }
  return value & 1 ? -(value >> 1) : value >> 1;
}

}  // namespace

LineTable::LineTable(std::string_view bytes, int first_line, size_t minor) {
  if (minor == 10) {
    DecodePairs(bytes, first_line);
  } else {
    DecodeLocations(bytes, first_line);
  }
}

// CPython 3.10's ObjectReader/lnotab_notes.txt: a length in bytes, then a change of line.
void LineTable::DecodePairs(std::string_view bytes, int64_t line) {
  constexpr int8_t kNoLine = -128;
  for (size_t i = 0; i + 1 < bytes.size(); i += 2) {
    const auto change = static_cast<int8_t>(bytes[i + 1]);
    if (change != kNoLine) line += change;
    Append(static_cast<uint8_t>(bytes[i]) / 2, change == kNoLine ? 0 : line);
  }
}

// From 3.11, only an entry's first byte has its top bit set. It holds a form and a length.
void LineTable::DecodeLocations(std::string_view bytes, int64_t line) {
  enum { kSameLine = 10, kTwoLinesOn = 12, kNoColumns = 13, kLong = 14, kNoLocation = 15 };
  for (size_t i = 0; i < bytes.size(); ++i) {
    const auto head = static_cast<uint8_t>(bytes[i]);
    if (!(head & 128)) continue;
    const int form = head >> 3 & 15;
    if (form >= kSameLine && form <= kTwoLinesOn) line += form - kSameLine;
    if (form == kNoColumns || form == kLong) line += SignedVarintAt(bytes.substr(i + 1));
    Append((head & 7) + 1, form == kNoLocation ? 0 : line);
  }
}

void LineTable::Append(int64_t instructions, int64_t line) {
  const int kept = line > 0 && line <= INT_MAX ? static_cast<int>(line) : 0;
  if (runs_.empty() || runs_.back().line != kept) {
    runs_.push_back({runs_.empty() ? 0 : runs_.back().end, kept});
  }
  runs_.back().end += instructions;
}

int LineTable::LineOf(int64_t instruction) const {
  const auto run = std::upper_bound(runs_.begin(), runs_.end(), instruction,
                                    [](int64_t index, const Run& r) { return index < r.end; });
  return run == runs_.end() ? 0 : run->line;
}

}  // namespace stepscope::python
