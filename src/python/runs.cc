#include <fmt/format.h>

#include <filesystem>

#include "base/parallel.h"
#include "digest/digest_bytes.h"
#include "export/export.h"
#include "python/bindings.h"
#include "python/interruptible.h"
#include "python/path.h"
#include "python/store.h"
#include "sql/statement.h"
#include "tables/catalogue.h"
#include "workspace/capture_files.h"
#include "workspace/comparison.h"
#include "workspace/summary.h"
#include "workspace/workspace.h"

namespace stepscope {
namespace {

using Names = std::vector<std::string>;
using Paths = std::vector<Path>;
using Listed = std::tuple<Path, Path, std::uint64_t, bool, std::int64_t>;
// A file, and those that hold the graphs which it replays.
using Reading = std::pair<Listed, std::vector<Listed>>;
// The failure has a path in it.
using Done = std::tuple<std::vector<nb::bytes>, Path, bool>;
// A path and the message about it.
using Passed = std::pair<Path, Path>;

Candidate CandidateOf(const Listed& file) {
  const auto& [path, run, size, was_named, changed_at] = file;
  return {path.bytes, run.bytes, size, was_named, changed_at};
}

Listed ListedOf(const Candidate& file) {
  return {Path{file.path}, Path{file.run}, file.size, file.was_named, file.changed_at};
}

std::vector<Candidate> CandidatesOf(const std::vector<Listed>& files) {
  std::vector<Candidate> candidates;
  std::ranges::transform(files, std::back_inserter(candidates), CandidateOf);
  return candidates;
}

Done DoneOf(const Outcome& outcome) {
  std::vector<nb::bytes> digests;
  for (const DigestPtr& digest : outcome.digests) {
    const std::string bytes = DigestToBytes(*digest, AllParts());
    digests.emplace_back(bytes.data(), bytes.size());
  }
  return {std::move(digests), Path{outcome.failure}, outcome.is_foreign};
}

std::vector<Outcome> OutcomesOf(const std::vector<Listed>& files, const std::vector<Done>& done) {
  if (files.size() != done.size()) throw UsageError("Every file needs its outcome.");
  std::vector<Outcome> outcomes;
  for (const auto& [digests, failure, is_foreign] : done) {
    Outcome& outcome =
        outcomes.emplace_back(Outcome{.failure = failure.bytes, .is_foreign = is_foreign});
    for (const nb::bytes& bytes : digests)
      outcome.digests.push_back(DigestFromBytes({bytes.c_str(), bytes.size()}, AllParts()));
  }
  return outcomes;
}

std::unique_ptr<Store> StoreOf(const Paths& paths, nb::object remote) {
  return remote.is_none() ? std::make_unique<Store>(BytesOf(paths))
                          : PythonStore(BytesOf(paths), std::move(remote));
}

int ThreadsOr(int threads) { return threads > 0 ? threads : AvailableCores(); }

Names NamesOf(const std::vector<const TableSpec*>& tables) {
  Names names;
  for (const TableSpec* table : tables) names.emplace_back(table->name);
  return names;
}

Paths PathsOf(const Names& texts) {
  Paths paths;
  for (const std::string& text : texts) paths.push_back({text});
  return paths;
}

nb::list MessagesOf(const Loaded& loaded, bool only_named) {
  nb::list list;
  for (const Warning& warning : loaded.warnings) {
    if (warning.was_named || !only_named) list.append(Mended(Printable(warning.message)));
  }
  return list;
}

void BindLoaded(nb::module_& module) {
  nb::class_<Loaded>(module, "Loaded")
      .def_prop_ro("lost_files", &Loaded::HasLostTraces)
      .def("warnings", [](const Loaded& loaded) { return MessagesOf(loaded, false); })
      .def("losses",
           [](const Loaded& loaded, const Query& query) {
             return Mended(Printable(DescribeLosses(loaded, query)));
           })
      .def("failures_of_named_files", [](const Loaded& loaded) { return MessagesOf(loaded, true); })
      .def(
          "table",
          [](const Loaded& loaded, const std::string& name, const Query& query) {
            return BuildTable(FindLoadable(name), loaded.runs, query);
          },
          nb::call_guard<nb::gil_scoped_release>())
      .def("summary", [](const Loaded& loaded, const Query& query, std::size_t width, bool color) {
        Terminal terminal;
        if (width > 0) terminal.width = width;
        terminal.color = color;
        return Mended(Interruptible(
            [&](Progress& /*progress*/) { return Summarize(loaded.runs, query, terminal); }));
      });
  module.attr("summary_tables") = NamesOf(UsualTables());
  module.attr("diff_tables") = NamesOf({&StepTotalsTable()});
}

void BindAnalyses(nb::module_& module) {
  nb::class_<Comparison>(module, "Comparison")
      .def_ro("rows", &Comparison::rows)
      .def("headline", [](const Comparison& comparison) { return Mended(comparison.Headline()); })
      .def("grew_over", &Comparison::GrewOver);
  module.def("empty_comparison", [](const Query& query, const std::string& measure) {
    CheckComparison(query, measure);
    return Table(ComparisonColumns());
  });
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
          [](Workspace* self, const Paths& paths, nb::object remote, const Query& settings,
             int threads) {
            new (self) Workspace(StoreOf(paths, std::move(remote)), settings.settings,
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
      .def("export", [](Workspace& workspace, const std::string& to, const Path& output, bool force,
                        const Query& query) {
        return PathsOf(Interruptible([&](Progress& progress) {
          return Export(workspace, {to, output.bytes, force}, query, &progress);
        }));
      });
}

// The stages of a load, for running the middle one elsewhere.
void BindStages(nb::module_& module) {
  module.def(
      "list_files",
      [](const Paths& paths, nb::object remote) {
        std::vector<Warning> warnings;
        std::vector<Listed> files;
        const std::unique_ptr<Store> store = StoreOf(paths, std::move(remote));
        for (const Candidate& file :
             Interruptible([&](Progress& /*progress*/) { return store->List(warnings); }))
          files.push_back(ListedOf(file));
        std::vector<Passed> passed;
        passed.reserve(warnings.size());
        for (const Warning& warning : warnings)
          passed.emplace_back(Path{warning.path}, Path{warning.message});
        return std::pair(files, passed);
      },
      nb::arg(), nb::arg().none());

  module.def("batches", [](const std::vector<Listed>& files) {
    const std::vector<Candidate> candidates = CandidatesOf(files);
    return Interruptible([&](Progress& /*progress*/) { return ReadingBatches(candidates); });
  });

  module.def(
      "digest",
      [](const std::vector<Reading>& batch, nb::object remote, const Path& folder,
         const Query& query, const Names& tables, int threads) {
        const std::unique_ptr<Store> store =
            remote.is_none() ? nullptr : PythonStore({}, std::move(remote));
        CaptureLibrary library([&](const std::string& path, const ReadOptions& options) {
          return store ? store->Read(path, options) : ReadTraces(path, options, folder.bytes);
        });
        std::vector<Done> done;
        for (const Reading& reading : batch) {
          const Candidate file = CandidateOf(reading.first);
          done.push_back(DoneOf(Interruptible([&](Progress& progress) {
            const ReadOptions options{.threads = ThreadsOr(threads), .progress = &progress};
            return OutcomeOf(file, [&] {
              return MakeDigests(library.ReadLinked(file, CandidatesOf(reading.second), options),
                                 query, PartsFor(SpecsOf(tables)), options.threads);
            });
          })));
        }
        return done;
      },
      nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg());

  module.def("captures", [](const std::vector<Listed>& files, const std::vector<Done>& done) {
    std::vector<std::pair<std::size_t, std::vector<Listed>>> found;
    for (const auto& [index, captures] :
         FindCaptureFiles(CandidatesOf(files), OutcomesOf(files, done))) {
      found.emplace_back(index, std::vector<Listed>());
      std::ranges::transform(captures, std::back_inserter(found.back().second), ListedOf);
    }
    return found;
  });

  module.def("assemble",
             [](const Paths& paths, const std::vector<Listed>& files, const std::vector<Done>& done,
                const std::vector<Passed>& passed, const Query& query) {
               const std::vector<Candidate> candidates = CandidatesOf(files);
               std::vector<Outcome> outcomes = OutcomesOf(files, done);
               std::vector<Warning> warnings;
               warnings.reserve(passed.size());
               for (const auto& [path, message] : passed)
                 warnings.push_back({path.bytes, message.bytes});
               const nb::gil_scoped_release released;
               Loaded loaded = Assemble(candidates, std::move(outcomes), std::move(warnings));
               CheckLoaded(loaded, BytesOf(paths), query);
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
