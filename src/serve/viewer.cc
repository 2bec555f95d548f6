#include "serve/viewer.h"

#include <fstream>
#include <numeric>
#include <sstream>

#include "base/error.h"
#include "base/units.h"
#include "serve/html.h"
#include "serve/job/routes.h"
#include "serve/page.h"
#include "serve/row_filter.h"
#include "serve/scope.h"
#include "serve/table_json.h"
#include "tables/catalogue.h"
#include "workspace/standing.h"

namespace stepscope {
namespace {

// STEPSCOPE_PAGE lets the page be worked on without linking the program again.
std::string Asset(std::string_view name, std::string_view embedded) {
  const char* folder = std::getenv("STEPSCOPE_PAGE");
  if (folder == nullptr) return std::string(embedded);
  std::ostringstream text;
  text << std::ifstream(fmt::format("{}/{}", folder, name)).rdbuf();
  return text.str();
}

// A row for each event of a large run would take gigabytes.
void CheckSize(const Run& run, const TableSpec& table, const Query& query) {
  if (!table.lists_events || !query.extent.is_all()) return;
  std::int64_t events = 0;
  for (const RunFile& file : run.files) {
    if (file.IsChosen(query))
      events += std::reduce(file.info().counts.begin(), file.info().counts.end());
  }
  if (events > (table.name == "events" ? 1'000'000 : 20'000'000))
    throw UsageError(fmt::format(
        "The traces have {}, too many to list at once. Choose a rank, a step or a time range.",
        Counted(events, "event")));
}

}  // namespace

Viewer::Viewer(std::shared_ptr<Workspace> workspace, std::vector<std::string> arguments)
    : workspace_(std::move(workspace)),
      arguments_(std::move(arguments)),
      tables_(kCachedBytes, BytesOf),
      comparisons_(kCachedBytes,
                   [](const Comparison& comparison) { return BytesOf(comparison.rows); }) {}

Reply Viewer::Answer(std::string_view path, const Parameters& parameters) {
  try {
    return Route(path, parameters);
  } catch (const UsageError& error) {
    return ErrorReply(400, MessageForPage(error));
  } catch (const std::bad_alloc&) {
    return ErrorReply(
        500,
        "Out of memory. Choose fewer ranks or steps, or start the viewer with a lower --cache.");
  } catch (const std::exception& error) {
    return ErrorReply(500, MessageForPage(error));
  }
}

Reply Viewer::Route(std::string_view path, const Parameters& parameters) {
  if (path.empty()) return ReplyOf("text/html", ViewerPage());
  if (path == "app.js") return ReplyOf("text/javascript", Asset(path, PageScript()));
  if (path == "app.css") return ReplyOf("text/css", Asset(path, PageStyle()));
  if (path == "api/state") return StateRoute();
  const auto snapshot = workspace_->snapshot();
  if (IsOutdated(parameters, snapshot->version))
    return ErrorReply(409, "The traces have just changed. Try again.");
  if (path == "api/table") return TableRoute(*snapshot, parameters);
  if (path == "api/sql") return sql_.Answer(*workspace_, *snapshot, parameters);
  if (path == "api/stop") return sql_.Stop(parameters);
  if (path == "api/columns") return SqlRoutes::Columns();
  if (path == "api/diff") return DiffRoute(*snapshot, parameters);
  if (auto reply = AnswerJob(path, *workspace_, *snapshot, parameters)) return *std::move(reply);
  if (path == "api/whatif") return what_if_.Answer(*workspace_, *snapshot, parameters);
  return timeline_.Answer(path, *workspace_, *snapshot, parameters);
}

Reply Viewer::StateRoute() {
  workspace_->Refresh();
  const auto snapshot = workspace_->snapshot();
  JsonWriter json;
  WriteState(json, *snapshot, snapshot->version, AllTables(), arguments_);
  return JsonReply(json.Take());
}

Reply Viewer::TableRoute(const Workspace::Snapshot& snapshot, const Parameters& parameters) {
  const std::string name = parameters.Text("name");
  const TableSpec& spec = name == StandingTable().name ? StandingTable() : FindTable(name);
  const Query query = QueryOf(workspace_->settings(), parameters);
  const Run& run = FindRun(snapshot, parameters.Text("run"), query);
  spec.Check(query);
  CheckSize(run, spec, query);
  const auto key = [&](Words ignored) {
    return fmt::format("{} {}", snapshot.version, parameters.Key(ignored));
  };
  auto table = tables_.Get(key({"offset", "limit", "format", "sort", "search"}), [&] {
    const TableSpec* needed = &spec;
    const Run prepared = workspace_->Prepare(run, {&needed, 1}, query);
    auto built = std::make_shared<Table>(BuildTable(spec, {&prepared, 1}, query));
    built->RemoveColumn(built->IndexOf("run"));
    KeepAskedRows(*built, parameters);
    return built;
  });
  if (!parameters.Text("sort").empty() || !parameters.Text("search").empty())
    table = tables_.Get(key({"offset", "limit", "format"}),
                        [&] { return std::make_shared<Table>(Arranged(*table, parameters)); });
  return PageReply(JsonWriter().Open('{'), *table, parameters, spec.name, spec.if_empty);
}

Reply Viewer::DiffRoute(const Workspace::Snapshot& snapshot, const Parameters& parameters) {
  const Query query = QueryOf(workspace_->settings(), parameters);
  CheckComparison(query, parameters.Text("measure"));
  const TableSpec* totals = &StepTotalsTable();
  const auto prepare = [&](const std::string& side) {
    const Run run = FindSide(snapshot, parameters.Text(side));
    CheckRun(run, query);
    return workspace_->Prepare(run, {&totals, 1}, query);
  };
  const auto comparison = comparisons_.Get(
      fmt::format("{} {}", snapshot.version,
                  parameters.Key({"offset", "limit", "format", "sort", "search"})),
      [&] {
        return std::make_shared<Comparison>(
            Compare(prepare("before"), prepare("after"), query, parameters.Text("measure")));
      });
  JsonWriter json;
  json.Open('{').Member("headline", comparison->Headline());
  for (const auto& [side, times] :
       {std::pair("before", comparison->before), std::pair("after", comparison->after)})
    json.Key(side)
        .Open('{')
        .Member("count", times.count)
        .Member("mean_ns", times.mean)
        .Member("median_ns", times.median)
        .Member("p99_ns", times.p99)
        .Close('}');
  return PageReply(json, Arranged(comparison->rows, parameters), parameters, "diff", "");
}

}  // namespace stepscope
