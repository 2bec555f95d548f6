#include "trace/step_log.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/archive.h"

namespace stepscope {
namespace {

constexpr std::string_view kStepLogName = "Stepscope history ";
constexpr int kStepLogVersion = 1;
constexpr std::size_t kFrameField = 4;

// FNV-1a.
std::uint32_t FrameChecksum(std::string_view bytes) {
  std::uint32_t hash = 2166136261U;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 16777619U;
  return hash;
}

void PutFrameField(std::size_t value, std::string& bytes) {
  for (std::size_t at = 0; at < kFrameField; ++at) bytes += static_cast<char>(value >> (8 * at));
}

std::uint32_t TakeFrameField(std::string_view& bytes) {
  std::uint32_t value = 0;
  for (std::size_t at = 0; at < kFrameField; ++at)
    value |= std::uint32_t{static_cast<unsigned char>(bytes[at])} << (8 * at);
  bytes.remove_prefix(kFrameField);
  return value;
}

// Within these bounds, no sum or product that a reader makes overflows.
bool IsSoundRow(const LoggedSteps& row) {
  constexpr std::int64_t kMost = std::int64_t{1} << 56;
  const auto fits = [](std::int64_t value) { return value >= 0 && value < kMost; };
  return row.count > 0 && row.start >= 0 && row.start < std::int64_t{1} << 62 &&
         std::ranges::all_of(row.parts, fits) &&
         std::ranges::all_of(
             std::array{row.first, row.count, row.total, row.shortest, row.longest,
                        row.longest_step, row.steps_with_parts, row.least_memory, row.most_memory},
             fits);
}

void AddFrame(std::string_view bytes, StepLog& log) {
  StepLog frame;
  ArchiveReader reader(bytes);
  reader(frame.head, frame.rows, frame.saved);
  std::int64_t last = log.rows.empty() ? -1 : log.rows.back().last();
  for (const LoggedSteps& row : frame.rows) {
    ArchiveReader::Require(IsSoundRow(row) && row.first > last);
    last = row.last();
  }
  log.head = std::move(frame.head);
  log.rows.insert(log.rows.end(), frame.rows.begin(), frame.rows.end());
  log.saved.insert(log.saved.end(), frame.saved.begin(), frame.saved.end());
}

}  // namespace

void LoggedSteps::Extend(const LoggedSteps& next) {
  const auto least_known = [](std::int64_t a, std::int64_t b) {
    return a == 0 || b == 0 ? a + b : std::min(a, b);
  };
  count += next.count;
  total += next.total;
  shortest = least_known(shortest, next.shortest);
  if (next.longest > longest) longest_step = next.longest_step;
  longest = std::max(longest, next.longest);
  steps_with_parts += next.steps_with_parts;
  for (std::size_t part = 0; part < kStepParts; ++part) parts[part] += next.parts[part];
  least_memory = least_known(least_memory, next.least_memory);
  most_memory = std::max(most_memory, next.most_memory);
}

std::string StepLogSignature() { return fmt::format("{}{}\n", kStepLogName, kStepLogVersion); }

std::string StepLogFrame(const StepLogHead& head, std::span<const LoggedSteps> rows,
                         std::span<const SavedSteps> saved) {
  ArchiveWriter writer;
  writer(head, rows, saved);
  std::string frame;
  PutFrameField(writer.bytes.size(), frame);
  PutFrameField(FrameChecksum(writer.bytes), frame);
  return frame + writer.bytes;
}

ParsedStepLog ParseStepLog(std::string_view bytes) {
  ParsedStepLog parsed;
  if (!bytes.starts_with(StepLogSignature())) {
    if (bytes.starts_with(fmt::format("{}{}\r", kStepLogName, kStepLogVersion))) {
      parsed.fault = "had its line ends changed, but is no text. Copy it again as a binary file.";
    } else if (bytes.starts_with(kStepLogName)) {
      parsed.fault = fmt::format(
          "is a history in another format than version {}. Read it with the Stepscope that wrote "
          "it, or a newer one.",
          kStepLogVersion);
    }
    return parsed;
  }
  bytes.remove_prefix(StepLogSignature().size());
  try {
    while (bytes.size() >= 2 * kFrameField) {
      const std::size_t size = TakeFrameField(bytes);
      const std::uint32_t checksum = TakeFrameField(bytes);
      if (size > bytes.size()) break;
      ArchiveReader::Require(FrameChecksum(bytes.substr(0, size)) == checksum);
      AddFrame(bytes.substr(0, size), parsed.log);
      bytes.remove_prefix(size);
    }
    // The first frame is written whole or not at all.
    ArchiveReader::Require(!parsed.log.rows.empty());
  } catch (const Error&) {
    parsed.fault =
        fmt::format("is damaged, and only its first {} steps can be read.", parsed.log.steps());
  }
  return parsed;
}

}  // namespace stepscope
