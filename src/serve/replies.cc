#include "serve/replies.h"

#include "table/write.h"

namespace stepscope {

Reply ReplyOf(std::string_view type, std::string body, int status) {
  return {status,
          {{"Content-Type", fmt::format("{}; charset=utf-8", type)},
           {"Content-Security-Policy",
            "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src "
            "data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"},
           {"X-Content-Type-Options", "nosniff"},
           {"Referrer-Policy", "no-referrer"},
           {"Cache-Control", "no-store"}},
          std::move(body)};
}

Reply JsonReply(std::string body) { return ReplyOf("application/json", std::move(body)); }

Reply ErrorReply(int status, std::string_view message) {
  return ReplyOf("application/json",
                 JsonWriter().Open('{').Member("error", message).Close('}').Take(), status);
}

Table Arranged(Table table, const Parameters& parameters) {
  if (const std::string search = parameters.Text("search"); !search.empty())
    table.KeepMatching(search);
  if (const std::string sort = parameters.Text("sort"); !sort.empty()) SortTable(table, sort);
  return table;
}

// `json` has an open object.
Reply PageReply(JsonWriter& json, const Table& table, const Parameters& parameters,
                std::string_view name, std::string_view if_empty) {
  constexpr std::size_t kAny = UINT32_MAX;
  constexpr std::size_t kUsualRows = 200;
  if (parameters.Text("format") == "csv") {
    Reply reply = ReplyOf("text/csv", "");
    reply.headers.emplace_back("Content-Disposition",
                               fmt::format("attachment; filename=\"{}.csv\"", name));
    WriteCsv(table, [&](std::string_view piece) { reply.body += piece; });
    return reply;
  }
  const std::size_t limit = parameters.Index("limit", kAny, kUsualRows);
  WriteTablePage(json, table, parameters.Index("offset", kAny, 0), limit == 0 ? kAny : limit,
                 if_empty);
  return JsonReply(json.Close('}').Take());
}

std::size_t BytesOf(const Table& table) {
  return (table.size() + 100) * table.columns().size() * 24;
}

}  // namespace stepscope
