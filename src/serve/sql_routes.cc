#include "serve/sql_routes.h"

#include <chrono>

#include "base/error.h"
#include "serve/scope.h"
#include "sql/statement.h"
#include "tables/catalogue.h"

namespace stepscope {

Reply SqlRoutes::Answer(Workspace& workspace, const Workspace::Snapshot& snapshot,
                        const Parameters& parameters) {
  // A page that is cut off cannot stop its query.
  constexpr std::chrono::seconds kLongest(120);
  constexpr const char* kStopped = "The query was stopped.";
  const std::string id = parameters.Text("id");
  const auto result = results_.Get(
      fmt::format("sql {} {}", snapshot.version,
                  parameters.Key({"offset", "limit", "format", "sort", "search"})),
      [&] {
        if (IsStopped(id)) throw UsageError(kStopped);
        SqlStatement statement(parameters.Text("text"), QueryOf(workspace.settings(), parameters));
        const Run run =
            workspace.Prepare(FindRun(snapshot, parameters.Text("run"), statement.query()),
                              statement.tables(), statement.query());
        const auto deadline = std::chrono::steady_clock::now() + kLongest;
        try {
          return std::make_shared<Table>(statement.Execute({&run, 1}, [&] {
            return IsStopped(id) || std::chrono::steady_clock::now() > deadline;
          }));
        } catch (const Interrupted&) {
          throw UsageError(IsStopped(id) ? kStopped
                                         : "The query was stopped after two minutes. "
                                           "`stepscope sql` has no limit on time.");
        }
      });
  return PageReply(JsonWriter().Open('{').Member("keeps_columns", true),
                   Arranged(*result, parameters), parameters, "query", "The query gave no rows.");
}

Reply SqlRoutes::Stop(const Parameters& parameters) {
  constexpr std::size_t kMostIds = 256;
  std::string id = parameters.Text("id");
  if (id.empty()) throw UsageError("\"id\" must name the query to stop.");
  const std::lock_guard lock(mutex_);
  stopped_.push_back(std::move(id));
  if (stopped_.size() > kMostIds) stopped_.pop_front();
  return JsonReply("{}");
}

Reply SqlRoutes::Columns() {
  const Query ungrouped;
  JsonWriter json;
  json.Open('{').List("tables", Catalogue(), [&](const TableSpec& table) {
    json.Open('{').Member("name", table.name).Member("row", table.row);
    json.List("columns", table.Columns(&ungrouped), [&](const Column& column) {
      json.Open('{').Member("name", column.name).Member("unit", NameOf(column.unit));
      json.Member("description", column.Explanation()).Close('}');
    });
    json.Close('}');
  });
  return JsonReply(json.Close('}').Take());
}

bool SqlRoutes::IsStopped(const std::string& id) {
  const std::lock_guard lock(mutex_);
  return std::ranges::find(stopped_, id) != stopped_.end();
}

}  // namespace stepscope
