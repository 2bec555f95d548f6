#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

namespace stepscope {

// The keys of an entry that are read.
enum class DumpField : std::uint8_t {
  kOther,
  kName,
  kGroup,
  kRecord,
  kSequence,
  kCreated,
  kSeen,
  kTimeout,
  kDuration,
  kInputSizes,
  kOutputSizes,
  kInputTypes,
  kOutputTypes,
  kState,
  kRetired,
  kIsTransfer,
  kFrames,
};

[[nodiscard]] constexpr DumpField DumpFieldNamed(std::string_view key) {
  using enum DumpField;
  constexpr std::pair<std::string_view, DumpField> kKeys[] = {
      {"profiling_name", kName},
      {"process_group", kGroup},
      {"record_id", kRecord},
      {"collective_seq_id", kSequence},
      {"time_created_ns", kCreated},
      {"time_discovered_started_ns", kSeen},
      {"time_discovered_completed_ns", kSeen},
      {"timeout_ms", kTimeout},
      {"duration_ms", kDuration},
      {"input_sizes", kInputSizes},
      {"output_sizes", kOutputSizes},
      {"input_dtypes", kInputTypes},
      {"output_dtypes", kOutputTypes},
      {"state", kState},
      {"retired", kRetired},
      {"is_p2p", kIsTransfer},
      {"frames", kFrames}};
  for (const auto& [name, field] : kKeys) {
    if (name == key) return field;
  }
  return kOther;
}

}  // namespace stepscope
