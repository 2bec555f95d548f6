#include <memory>
#include <mutex>

#include "base/json_writer.h"
#include "base/text.h"
#include "facts/host/call_times.h"
#include "facts/host/shown_names.h"
#include "read/dialect/kernel_name.h"
#include "serve/scope.h"
#include "serve/timeline/routes.h"
#include "tables/row_search.h"
#include "trace/grafts.h"

namespace stepscope {
namespace {

// Every name under which a screen shows the events of a form.
std::vector<std::string> NamesShownFor(const Trace& trace, const Form& form) {
  const std::string_view name = trace.strings[form.name];
  std::vector<std::string> names = {std::string(name), WithoutAddress(name),
                                    std::string(TableName(trace, form))};
  if (form.kind == Kind::kKernel || form.kind == Kind::kCounterRange)
    names.push_back(ShortKernelName(name));
  if (form.collective != CollectiveOp::kUnknown) names.emplace_back(NameOf(form.collective));
  return names;
}

void SearchNames(const Trace& trace, const Parameters& parameters, RowSearch& search) {
  const std::string text = parameters.Text("text");
  const std::string part = Lowercase(Trim(text));
  const bool is_exact = !parameters.Text("exact").empty();
  const auto fits = [&](std::string_view name) {
    return is_exact ? name == text : Contains(Lowercase(name), part);
  };
  const std::vector<bool> named = search.ByForm([&](const Form& form) {
    return IsListed(form.kind) && std::ranges::any_of(NamesShownFor(trace, form), fits);
  });
  for (const EventId event : EventRange{0, RecordedEvents(trace)}) {
    if (named[trace.form[event]] ||
        (IsCall(trace.KindOf(event)) && WrappedCollective(trace, event) &&
         fits(ShownName(trace, event))))
      search.Add(event);
  }
}

void SearchCells(const Timeline& timeline, const Parameters& parameters, RowSearch& search) {
  for (const std::string& column : parameters.List("columns"))
    search.Want(column, parameters.Text("cell." + column));
  const Facts& whole = timeline.facts;
  const Query query = QueryOf(whole.settings, parameters).OnOwnClock(timeline.shift);
  std::optional<Facts> chosen;
  if (!query.extent.is_all() || query.rows.memory_at) chosen.emplace(whole.trace, query, 1);
  SearchRow(parameters.Text("table"), chosen ? *chosen : whole, search);
}

// Stepping through the matches asks for the same ones again and again.
class LatestSearch {
 public:
  explicit LatestSearch(const Trace& trace) : trace_(trace) {}

  [[nodiscard]] std::shared_ptr<const RowSearch> Get(const Timeline& timeline,
                                                     const Parameters& parameters) const {
    std::string key = std::to_string(timeline.shift) + " " + parameters.Key({"index", "after"});
    const std::lock_guard lock(mutex_);
    if (key == key_) return search_;
    auto search = std::make_shared<RowSearch>(trace_);
    if (parameters.Text("table").empty()) {
      SearchNames(trace_, parameters, *search);
    } else {
      SearchCells(timeline, parameters, *search);
    }
    std::ranges::sort(search->matches, {}, [](const RowSearch::Match& match) {
      return std::pair(match.span.start, match.event);
    });
    key_ = std::move(key);
    return search_ = search;
  }

 private:
  const Trace& trace_;
  mutable std::mutex mutex_;
  mutable std::string key_;
  mutable std::shared_ptr<const RowSearch> search_;
};

}  // namespace

std::string SearchRoute(const Timeline& timeline, const Parameters& parameters) {
  const auto search = timeline.facts.Shared<LatestSearch>().Get(timeline, parameters);
  const std::vector<RowSearch::Match>& matches = search->matches;
  const std::optional<Nanos> after = parameters.Instant("after");
  const std::int64_t before =
      std::ranges::partition_point(matches,
                                   [&](const RowSearch::Match& match) {
                                     return after && match.span.start + timeline.shift < *after;
                                   }) -
      matches.begin();
  const std::int64_t count = std::ssize(matches);
  const std::int64_t index =
      count == 0 ? 0 : (parameters.Instant("index").value_or(before) % count + count) % count;

  JsonWriter json;
  json.Open('{').Member("count", count).Member("index", index).Member("replayed", search->replayed);
  if (count == 0) return json.Key("match").Raw("null").Close('}').Take();
  const RowSearch::Match& match = matches[index];
  json.Key("match").Open('{');
  json.Member("start_ns", match.span.start + timeline.shift)
      .Member("duration_ns", match.span.Length())
      .Member("id", match.event == kNoEvent ? std::nullopt : std::optional(match.event));
  return json.Close('}').Close('}').Take();
}

}  // namespace stepscope
