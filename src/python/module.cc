#include <fmt/format.h>

#include <algorithm>

#include "analysis/catalogue.h"
#include "analysis/roofline/peaks.h"
#include "base/error.h"
#include "base/utf8.h"
#include "base/version.h"
#include "export/export.h"
#include "python/bindings.h"
#include "table/terminal.h"

namespace stepscope {

std::vector<const TableSpec*> SpecsOf(const std::vector<std::string>& names) {
  std::vector<const TableSpec*> specs;
  specs.reserve(names.size());
  for (const std::string& name : names) specs.push_back(&FindLoadable(name));
  return specs;
}

nb::str Mended(std::string text) {
  MendUtf8(text);
  return nb::str(text.data(), text.size());
}

namespace {

// The library's messages name the command line's flags.
std::string WithKeywords(std::string message) {
  for (const std::string_view flag : {"--force", "--group-by", "--measure", "--output",
                                      "--peak-gbps", "--peak-tflops", "--port"}) {
    std::string keyword = fmt::format("`{}{}`", flag.substr(2), flag == "--force" ? "=True" : "");
    std::ranges::replace(keyword, '-', '_');
    // The space spares a path that has a flag in its name.
    if (const std::size_t at = message.rfind(fmt::format(" {}", flag)); at != std::string::npos)
      message.replace(at + 1, flag.size(), keyword);
  }
  return message;
}

// Messages quote files and traces, whose bytes could be anything.
template <typename Exception>
nb::handle BindError(nb::module_& module, const char* name, const char* doc, nb::handle base) {
  const nb::handle type = PyErr_NewExceptionWithDoc(fmt::format("stepscope.{}", name).c_str(), doc,
                                                    base.ptr(), nullptr);
  module.attr(name) = type;
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* raised) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Exception& error) {
          PyErr_SetObject(static_cast<PyObject*>(raised),
                          Mended(WithKeywords(Printable(error.what()))).ptr());
        }
      },
      type.ptr());
  return type;
}

void BindQuery(nb::module_& module) {
  using nb::literals::operator""_a;
  using Text = const std::string&;
  nb::class_<Query>(module, "Query")
      .def(
          "__init__",
          [](Query* self, Text ranks, Text steps, std::vector<std::string> group_by, Text range,
             Text step_marker, Text gpu, std::optional<double> peak_tflops,
             std::optional<double> peak_gbps, bool omits_args) {
            Query query{Selection::Parse(ranks), Selection::Parse(steps), std::move(group_by),
                        step_marker};
            SetPeaks(query, gpu, peak_tflops, peak_gbps);
            if (!range.empty()) query.within = ParseTimeRange(range);
            query.omits_args = omits_args;
            new (self) Query(std::move(query));
          },
          "ranks"_a = "", "steps"_a = "", "group_by"_a = std::vector<std::string>(), "range"_a = "",
          "step_marker"_a = "", "gpu"_a = "", "peak_tflops"_a = nb::none(),
          "peak_gbps"_a = nb::none(), "omits_args"_a = false)
      .def_ro("omits_args", &Query::omits_args);
}

}  // namespace
}  // namespace stepscope

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param): the macro's signature.
  using namespace stepscope;
  const nb::handle error = BindError<Error>(
      module, "Error", "A failure. The message names the cause and the way out.", PyExc_Exception);
  BindError<UsageError>(module, "UsageError", "A request that is wrong whatever the traces hold.",
                        error);
  module.attr("version") = Version();
  // A viewer may well be open until the interpreter exits.
  nb::set_leak_warnings(false);
  BindQuery(module);
  BindTables(module);
  BindRuns(module);
  BindViewer(module);
}
