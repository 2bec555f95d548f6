#pragma once

#include "serve/request.h"
#include "serve/table_json.h"

namespace stepscope {

// With the headers that every reply has.
[[nodiscard]] Reply ReplyOf(std::string_view type, std::string body, int status = 200);
[[nodiscard]] Reply JsonReply(std::string body);
// A refusal in the form that the page shows.
[[nodiscard]] Reply ErrorReply(int status, std::string_view message);

// Searched and sorted as the request asks.
[[nodiscard]] Table Arranged(Table table, const Parameters& parameters);
// One page of rows, or all as CSV. `json` has an open object.
[[nodiscard]] Reply PageReply(JsonWriter& json, const Table& table, const Parameters& parameters,
                              std::string_view name, std::string_view if_empty);

// For the caches of results.
constexpr std::size_t kCachedBytes = std::size_t{256} << 20;
[[nodiscard]] std::size_t BytesOf(const Table& table);

}  // namespace stepscope
