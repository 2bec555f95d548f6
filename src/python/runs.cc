#include "analysis/catalogue.h"
#include "analysis/diff/comparison.h"
#include "analysis/digest_bytes.h"
#include "analysis/summary.h"
#include "analysis/workspace.h"
#include "base/parallel.h"
#include "export/export.h"
#include "python/bindings.h"
#include "python/interruptible.h"
#include "python/store.h"
#include "sql/statement.h"

namespace stepscope {
namespace {

using Names = std::vector<std::string>;
using Listed = std::tuple<std::string, std::string, std::uint64_t, bool, std::int64_t>;
using Done = std::pair<std::optional<nb::bytes>, std::string>;

Candidate CandidateOf(const Listed& file) {
  return std::apply([](const auto&... members) { return Candidate{members...}; }, file);
}

std::unique_ptr<Store> StoreOf(Names paths, nb::object remote) {
  return remote.is_none() ? std::make_unique<Store>(std::move(paths))
                          : PythonStore(std::move(paths), std::move(remote));
}

int ThreadsOr(int threads) { return threads > 0 ? threads : AvailableCores(); }

Names NamesOf(const std::vector<const TableSpec*>& tables) {
  Names names;
  for (const TableSpec* table : tables) names.emplace_back(table->name);
  return names;
}

nb::list MendedList(const Names& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(Mended(text));
  return list;
}

void BindLoaded(nb::module_& module) {
  nb::class_<Loaded>(module, "Loaded")
      .def("warnings",
           [](const Loaded& loaded, const Query& query) {
             Names warnings = loaded.warnings;
             if (std::string losses = DescribeLosses(loaded, query); !losses.empty())
               warnings.push_back(std::move(losses));
             return MendedList(warnings);
           })
      .def(
          "table",
          [](const Loaded& loaded, const std::string& name, const Query& query) {
            return BuildTable(FindTable(name), loaded.runs, query);
          },
          nb::call_guard<nb::gil_scoped_release>())
      .def("summary", [](const Loaded& loaded, const Query& query, std::size_t width) {
        return Mended(Summarize(loaded.runs, query, {.width = width}));
      });
  module.attr("summary_tables") = NamesOf(SummaryTables());
  module.attr("diff_tables") = NamesOf({&StepTotalsTable()});
}

void BindAnalyses(nb::module_& module) {
  nb::class_<Comparison>(module, "Comparison")
      .def_ro("rows", &Comparison::rows)
      .def("headline", &Comparison::Headline)
      .def("grew_over", &Comparison::GrewOver);
  module.def("check_comparison", CheckComparison);
  module.def("compare", [](const Loaded& before, const Loaded& after, const Query& query,
                           const std::string& measure) {
    return Compare(OnlyRun(before), OnlyRun(after), query, measure);
  });

  nb::class_<SqlStatement>(module, "SqlStatement")
      .def("__init__", [](SqlStatement* self, const std::string& text,
                          const Query& query) { new (self) SqlStatement(text, query); })
      .def("tables",
           [](const SqlStatement& statement) {
             CheckGroupings(statement.tables(), statement.query());
             return NamesOf(statement.tables());
           })
      .def("query", &SqlStatement::query, nb::rv_policy::copy)
      .def("execute", [](SqlStatement& statement, const Loaded& loaded) {
        return Interruptible([&](Progress& progress) {
          return statement.Execute(loaded.runs, [&] { return progress.is_cancelled.load(); });
        });
      });
}

void BindWorkspace(nb::module_& module) {
  nb::class_<Workspace>(module, "Workspace")
      .def(
          "__init__",
          [](Workspace* self, Names paths, nb::object remote, const Query& settings, int threads) {
            new (self) Workspace(StoreOf(std::move(paths), std::move(remote)), settings,
                                 {.threads = ThreadsOr(threads)}, Workspace::DefaultBudget());
          },
          nb::arg(), nb::arg().none(), nb::arg(), nb::arg())
      .def("refresh",
           [](Workspace& workspace) {
             Interruptible([&](Progress& progress) { workspace.Refresh(&progress); });
           })
      .def("load",
           [](Workspace& workspace, const Query& query, const Names& tables) {
             return Interruptible([&](Progress& progress) {
               return workspace.Load(query, SpecsOf(tables), &progress);
             });
           })
      .def("export", [](Workspace& workspace, const std::string& to, const std::string& output,
                        bool force, const Query& query) {
        return MendedList(Interruptible([&](Progress& progress) {
          return Export(workspace, {to, output, force}, query, &progress);
        }));
      });
}

// The stages of a load, for running the middle one elsewhere.
void BindStages(nb::module_& module) {
  module.def(
      "list_files",
      [](Names paths, nb::object remote) {
        Names warnings;
        std::vector<Listed> files;
        for (const Candidate& file : StoreOf(std::move(paths), std::move(remote))->List(warnings))
          files.emplace_back(file.path, file.run, file.size, file.was_named, file.changed_at);
        return std::pair(files, warnings);
      },
      nb::arg(), nb::arg().none());

  module.def(
      "digest",
      [](const Listed& file, nb::object remote, const Query& query, const Names& tables,
         int threads) -> Done {
        const Candidate candidate = CandidateOf(file);
        const std::unique_ptr<Store> store = StoreOf({}, std::move(remote));
        const Outcome outcome = Interruptible([&](Progress& progress) {
          const ReadOptions options{.threads = ThreadsOr(threads), .progress = &progress};
          return OutcomeOf(candidate, [&] {
            return MakeDigest(store->Read(candidate.path, options), query, SpecsOf(tables),
                              options.threads);
          });
        });
        if (!outcome.digest) return {std::nullopt, outcome.failure};
        const std::string bytes = DigestToBytes(*outcome.digest);
        return {nb::bytes(bytes.data(), bytes.size()), ""};
      },
      nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg());

  module.def("assemble", [](const Names& paths, const std::vector<Listed>& files,
                            const std::vector<Done>& done, Names warnings, const Query& query) {
    if (files.size() != done.size()) throw UsageError("Every file needs its outcome.");
    std::vector<Candidate> candidates;
    std::vector<Outcome> outcomes;
    for (std::size_t index = 0; index < files.size(); ++index) {
      candidates.push_back(CandidateOf(files[index]));
      const auto& [bytes, failure] = done[index];
      outcomes.push_back(
          {bytes ? std::optional(DigestFromBytes({bytes->c_str(), bytes->size()})) : std::nullopt,
           failure});
    }
    const nb::gil_scoped_release released;
    Loaded loaded = Assemble(candidates, std::move(outcomes), std::move(warnings));
    CheckLoaded(loaded, paths, query);
    return loaded;
  });
}

}  // namespace

void BindRuns(nb::module_& module) {
  BindLoaded(module);
  BindAnalyses(module);
  BindWorkspace(module);
  BindStages(module);
}

}  // namespace stepscope
