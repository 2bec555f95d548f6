#pragma once

#include <algorithm>
#include <cctype>

#include "table/table.h"

namespace stepscope {

// The unit that a name such as mean_ns promises. An expression such as "calls / total_ns" promises
// none, nor does a ratio such as flops_per_ns. The page has a twin in web/src/format.ts.
inline std::optional<Unit> UnitOfName(std::string_view name) {
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (!std::ranges::all_of(name, is_letter)) return std::nullopt;
  const std::string words = "_" + std::string(name);
  if (words.ends_with("_per_ns") || words.ends_with("_per_bytes") || words.ends_with("_per_flops"))
    return std::nullopt;
  if (words.ends_with("_ns")) return Unit::kDuration;
  if (words.ends_with("_bytes")) return Unit::kBytes;
  if (words.ends_with("_flops")) return Unit::kFlops;
  if (words.ends_with("_bytes_per_s")) return Unit::kByteRate;
  if (words.ends_with("_flops_per_s")) return Unit::kFlopRate;
  return std::nullopt;
}

// Only a query's columns lack a description.
inline bool IsOfQuery(const Column& column) { return column.description.empty(); }

// For FormatCell. A query's mean of durations is a real and so cannot have their unit, but people
// should see it.
inline Unit ShownUnit(const Column& column) {
  const bool is_bare = column.unit == Unit::kNumber || column.unit == Unit::kId;
  return is_bare && IsOfQuery(column) ? UnitOfName(column.name).value_or(column.unit) : column.unit;
}

}  // namespace stepscope
