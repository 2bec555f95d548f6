#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "facts/facts.h"
#include "table/table.h"

namespace stepscope {

// Finds what is behind one row of a table, in one trace. The row is known by some of its cells.
class RowSearch {
 public:
  // An event, a part of one, or a stretch such as an idle gap, which has none.
  struct Match {
    Interval span;
    EventId event = kNoEvent;
  };

  explicit RowSearch(const Trace& trace) : trace_(trace) {}

  // Empty text stands for null. A long text may be given as anything that ends in "…" and the
  // eight hexadecimal digits of its FNV-1a hash. Instants count from the trace's first event.
  void Want(std::string column, std::string text);
  [[nodiscard]] bool Wants(std::string_view column) const { return Find(column) != nullptr; }
  // Columns that are not wanted always fit.
  [[nodiscard]] bool Fits(std::initializer_list<NamedCell> cells) const;
  // For testing what depends only on the form once, and not for every event.
  template <typename Test>
  [[nodiscard]] std::vector<bool> ByForm(Test test) const {
    std::vector<bool> fits;
    fits.reserve(trace_.forms.size());
    for (const Form& form : trace_.forms) fits.push_back(test(form));
    return fits;
  }
  [[nodiscard]] std::vector<bool> FormsNamedBy(std::string_view column) const;
  [[nodiscard]] Nanos Instant(Nanos time) const { return time - trace_.info.span.start; }

  void Add(EventId event);

  std::vector<Match> matches;
  std::size_t replayed = 0;  // Calls inside a replayed graph, which have no time of their own.

 private:
  struct Wanted {
    std::string column;
    std::string text;
    std::optional<std::int64_t> integer;
  };

  [[nodiscard]] const Wanted* Find(std::string_view column) const;

  const Trace& trace_;
  std::vector<Wanted> wanted_;
};

// Heeds the chosen steps and time as the table does, unless the row is a single event. Throws
// UsageError for a table whose rows are not in a timeline.
void SearchRow(std::string_view table, const Facts& facts, RowSearch& search);

// Each is defined beside the rule by which its table sums.
void SearchOps(const Facts& facts, RowSearch& search);
void SearchKernels(const Facts& facts, RowSearch& search);
void SearchRoofline(const Facts& facts, RowSearch& search);
void SearchCopies(const Facts& facts, RowSearch& search);
void SearchSyncs(const Facts& facts, RowSearch& search);
void SearchStacks(const Facts& facts, RowSearch& search);
void SearchIdle(const Facts& facts, RowSearch& search);
void SearchSequences(const Facts& facts, RowSearch& search);
void SearchCounters(const Facts& facts, RowSearch& search);
void SearchBottlenecks(const Facts& facts, RowSearch& search);

// These are in row_search_memory.cc.
void SearchMemoryOwners(const Facts& facts, RowSearch& search);
void SearchAllocations(const Facts& facts, RowSearch& search);
void SearchMemoryRecords(const Facts& facts, RowSearch& search);

}  // namespace stepscope
