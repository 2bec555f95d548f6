#include <map>
#include <tuple>

#include "facts/roofline/modelled_calls.h"
#include "tables/engine/table_spec.h"
#include "tables/row_search.h"
#include "trace/args.h"

namespace stepscope {
namespace {

struct RooflineSum {
  WorkModel work;
  std::optional<double> compute_seconds;
  std::optional<double> memory_seconds;
  std::int64_t calls = 0;
  Nanos time = 0;
};

void GatherRoofline(const Facts& facts, Table& table) {
  const Trace& trace = facts.trace;
  // A form's work can differ by call, as attention's does with a server's batch.
  std::map<std::tuple<FormId, std::optional<double>, double, double>, RooflineSum> sums;
  ForEachModelledCall(facts, [&](const ModelledCall& call) {
    if (!facts.IsChosen(call.call)) return;
    RooflineSum& sum =
        sums[{trace.form[call.call], call.compute_seconds, call.work->flops, call.work->bytes}];
    sum = {*call.work, call.compute_seconds, call.memory_seconds, sum.calls + 1,
           sum.time + call.time};
  });
  for (const auto& [key, sum] : sums) {
    const Form& form = trace.forms[std::get<0>(key)];
    const auto calls = static_cast<double>(sum.calls);
    const bool has_roof = sum.compute_seconds && sum.memory_seconds;
    table.Add(
        {{"name", trace.strings[form.name]},
         {"category", sum.work.category},
         {"shape", SharedText(trace, form, arg::kInputDims)},
         {"dtype", sum.work.dtype},
         {"calls", sum.calls},
         {"total_ns", sum.time},
         {"flops", sum.work.flops * calls},
         {"bytes", WholeBytes(sum.work.bytes * calls)},
         {"bound", has_roof ? Cell(sum.compute_seconds > sum.memory_seconds ? "compute" : "memory")
                            : Cell()},
         {"least_time",
          has_roof ? Cell(std::max(*sum.compute_seconds, *sum.memory_seconds) * calls * kSecond)
                   : Cell()}});
  }
}

}  // namespace

void SearchRoofline(const Facts& facts, RowSearch& search) {
  const Trace& trace = facts.trace;
  const std::vector<bool> fits = search.ByForm([&](const Form& form) {
    return search.Fits({{"name", trace.strings[form.name]}}) &&
           search.Fits({{"shape", SharedText(trace, form, arg::kInputDims)}});
  });
  ForEachModelledCall(facts, [&](const ModelledCall& call) {
    if (fits[trace.form[call.call]] && facts.IsChosen(call.call) &&
        search.Fits({{"category", call.work->category}, {"dtype", call.work->dtype}}))
      search.Add(call.call);
  });
}

TableSpec RooflineTable() {
  return {
      .name = "roofline",
      .row = "an operator whose work is known from its shapes",
      .rows = Rows::kMerged,
      .fields =
          {
              {"name", Unit::kText, "The operator."},
              Field(
                  "category", Unit::kText,
                  "matmul, convolution, attention, normalization, elementwise, reduction or copy.")
                  .Detail(),
              Field("shape", Unit::kText, "Only when grouped by shape: the inputs' dimensions.")
                  .By("shape"),
              {"dtype", Unit::kText, "The type that it computes in."},
              {"calls", Unit::kCount, "Those whose work is in the trace.", Merge::kSum},
              {"total_ns", Unit::kDuration,
               "Time in which their kernels run, or host time if the trace has no device work.",
               Merge::kSum},
              Field("flops", Unit::kFlops, "Floating-point operations, by the work model.",
                    Merge::kSum)
                  .Detail(),
              Field("bytes", Unit::kBytes, "One pass over each operand.", Merge::kSum).Detail(),
              Field("flops_per_s", Unit::kFlopRate, "Total work over total time.")
                  .Ratio("flops", "total_ns", kSecond),
              Field("bytes_per_s", Unit::kByteRate, "Likewise.")
                  .Ratio("bytes", "total_ns", kSecond),
              Field("intensity", Unit::kNumber, "Operations per byte.").Ratio("flops", "bytes"),
              Field("bound", Unit::kText,
                    "compute or memory: which peak limits most of its time. Null if the peaks are "
                    "unknown.")
                  .Heaviest("total_ns"),
              Field("least_time", Unit::kNumber, "", Merge::kSum).Internal(),
              Field("efficiency", Unit::kShare,
                    "The least time that the peaks allow, over its time. Above 1 if operands stay "
                    "in the cache.")
                  .Ratio("least_time", "total_ns"),
          },
      .order = {"total_ns"},
      .if_empty = kNoShapes,
      .gather = GatherRoofline,
  };
}

}  // namespace stepscope
