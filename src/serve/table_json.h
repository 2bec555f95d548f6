#pragma once

#include <span>

#include "base/json_writer.h"
#include "workspace/load.h"

namespace stepscope {

// Tables and runs as web/src/protocol describes them.

// The members of a TablePage, with at most `limit` rows from `offset` on.
void WriteTablePage(JsonWriter& json, const Table& table, std::size_t offset, std::size_t limit,
                    std::string_view if_empty);

// `arguments` are the paths that the user named, in their order.
void WriteState(JsonWriter& json, const Loaded& loaded, std::int64_t version,
                std::span<const TableSpec* const> tables,
                std::span<const std::string> arguments = {});

}  // namespace stepscope
