#include <map>
#include <tuple>

#include "facts/device/categories.h"
#include "facts/device/launch_settings.h"
#include "tables/engine/table_spec.h"
#include "tables/row_search.h"
#include "trace/ancestor_search.h"

namespace stepscope {
namespace {

struct KernelsSum {
  // Kernels share a sum if they share their form and these.
  FormId launch_form;
  StringId op_name;
  StringId annotation;
  Work example;
  std::int64_t calls = 0;
  Nanos total = 0;
  Nanos min = 0;
  Nanos max = 0;
};

void AddKernelRow(const Facts& facts, const KernelsSum& sum, Table& table) {
  const Trace& trace = facts.trace;
  const EventId kernel = sum.example.event;
  const LaunchSettings settings = LaunchSettings::Of(trace, kernel);
  const auto weighted = [&](std::optional<double> value) {
    return value.value_or(0) * static_cast<double>(sum.total);
  };
  const bool is_comm = sum.example.work_class == WorkClass::kComm;
  table.Add({{"name", trace.Name(kernel)},
             {"calls", sum.calls},
             {"total_ns", sum.total},
             {"min_ns", sum.min},
             {"max_ns", sum.max},
             {"category", NameOf(facts.Shared<Categories>().Of(kernel))},
             {"op", trace.NameIfAny(trace.op[kernel])},
             {"annotation", TextOrNull(trace.strings[sum.annotation])},
             {"is_comm", is_comm},
             {"matrix_cores_guess", !is_comm && trace.FormOf(kernel).Has(Trait::kMatrixCores)},
             {"grid", settings.grid},
             {"block", settings.block},
             {"registers", settings.registers},
             {"shared_memory_bytes", settings.shared_memory},
             {"weighted_blocks", weighted(settings.blocks_per_sm)},
             {"time_with_blocks", settings.blocks_per_sm ? sum.total : 0},
             {"weighted_occupancy", weighted(settings.occupancy)},
             {"time_with_occupancy", settings.occupancy ? sum.total : 0}});
}

// The innermost around a launch, other than the step's mark.
StringId AnnotationAround(const Trace& trace, const AncestorSearch& search, EventId launch) {
  const EventId call = search.From(launch, trace.parent, [&](EventId e) {
    return trace.KindOf(e) == Kind::kAnnotation && trace.RoleOf(e) != Role::kStepMark;
  });
  return call == kNoEvent ? 0 : trace.FormOf(call).name;
}

void GatherKernels(const Facts& facts, Table& table) {
  const bool by_annotation = facts.rows.GroupsBy("annotation");
  const AncestorSearch annotations;
  const Trace& trace = facts.trace;
  std::map<std::tuple<FormId, FormId, StringId, StringId, WorkClass>, KernelsSum> sums;
  std::vector<KernelsSum*> latest(trace.forms.size());  // Spares nearly every lookup.
  for (const Work work : trace.work) {
    const EventId kernel = work.event;
    if (trace.KindOf(kernel) != Kind::kKernel || !facts.IsChosen(kernel)) continue;
    const FormId launch_form =
        trace.parent[kernel] == kNoEvent ? kNoEvent : trace.form[trace.parent[kernel]];
    const StringId op_name =
        trace.op[kernel] == kNoEvent ? kNoEvent : trace.FormOf(trace.op[kernel]).name;
    const StringId annotation =
        by_annotation ? AnnotationAround(trace, annotations, trace.parent[kernel]) : 0;
    const Nanos duration = trace.duration[kernel];
    KernelsSum*& sum = latest[trace.form[kernel]];
    if (sum == nullptr || sum->launch_form != launch_form || sum->op_name != op_name ||
        sum->annotation != annotation || sum->example.work_class != work.work_class) {
      sum = &sums.try_emplace(
                     {trace.form[kernel], launch_form, op_name, annotation, work.work_class},
                     KernelsSum{launch_form, op_name, annotation, work, 0, 0, duration, duration})
                 .first->second;
    }
    ++sum->calls;
    sum->total += duration;
    sum->min = std::min(sum->min, duration);
    sum->max = std::max(sum->max, duration);
  }
  for (const auto& [key, sum] : sums) AddKernelRow(facts, sum, table);
}

}  // namespace

void SearchKernels(const Facts& facts, RowSearch& search) {
  const Trace& trace = facts.trace;
  const std::vector<bool> named = search.FormsNamedBy("name");
  const AncestorSearch annotations;
  const auto has_settings = [&](EventId kernel) {
    const LaunchSettings settings = LaunchSettings::Of(trace, kernel);
    return search.Fits({{"grid", settings.grid},
                        {"block", settings.block},
                        {"registers", settings.registers},
                        {"shared_memory_bytes", settings.shared_memory}});
  };
  for (const Work work : trace.work) {
    const EventId kernel = work.event;
    if (!named[trace.form[kernel]] || trace.KindOf(kernel) != Kind::kKernel ||
        !facts.IsChosen(kernel))
      continue;
    const StringId annotation = AnnotationAround(trace, annotations, trace.parent[kernel]);
    if (search.Fits({{"op", trace.NameIfAny(trace.op[kernel])},
                     {"category", NameOf(facts.Shared<Categories>().Of(kernel))},
                     {"annotation", trace.strings[annotation]}}) &&
        (!search.Wants("grid") || has_settings(kernel)))
      search.Add(kernel);
  }
}

TableSpec KernelsTable() {
  return {
      .name = "kernels",
      .row = "a kernel name",
      .rows = Rows::kMerged,
      .fields =
          {
              {"name", Unit::kName, "The whole name; text output shortens it."},
              {"calls", Unit::kCount, "Runs of the kernel, with or without a launch in the trace.",
               Merge::kSum},
              {"total_ns", Unit::kDuration,
               "Summed durations. Kernels on different streams overlap.", Merge::kSum},
              Field("share", Unit::kShare, "Of all kernel time in the run.").ShareOf("total_ns"),
              {"min_ns", Unit::kDuration, "The shortest run.", Merge::kMin},
              Field("mean_ns", Unit::kDuration, "The mean run.").Ratio("total_ns", "calls"),
              {"max_ns", Unit::kDuration, "The longest run.", Merge::kMax},
              Field("category", Unit::kText,
                    "What it does for most of its time, such as matmul or copy: by its operator, "
                    "or else its name. Group by category to see each.")
                  .Heaviest("total_ns")
                  .By("category"),
              Field("op", Unit::kText,
                    "The operator that launched most of its time. Group by op to see each.")
                  .Heaviest("total_ns")
                  .By("op"),
              Field("annotation", Unit::kText,
                    "Only when grouped by annotation: the innermost around the launch.")
                  .By("annotation"),
              Field("is_comm", Unit::kFlag,
                    "Whether it is communication: by its arguments, its name, or the collective "
                    "that launched it.",
                    Merge::kMax)
                  .Detail(),
              Field(
                  "matrix_cores_guess", Unit::kFlag,
                  "Whether the name suggests tensor or matrix cores. A guess: no trace records it.",
                  Merge::kMax)
                  .Detail(),
              Field("grid", Unit::kText,
                    "Null if unknown or if runs differ; group by launch to see each.",
                    Merge::kCommon)
                  .By("launch")
                  .Detail(),
              Field("block", Unit::kText, "Threads per block, likewise.", Merge::kCommon)
                  .By("launch")
                  .Detail(),
              Field("registers", Unit::kCount, "Per thread, likewise.", Merge::kCommon)
                  .By("launch")
                  .Detail(),
              Field("shared_memory_bytes", Unit::kBytes, "Per block, likewise.", Merge::kCommon)
                  .By("launch")
                  .Detail(),
              Field("weighted_blocks", Unit::kNumber, "", Merge::kSum).Internal(),
              Field("time_with_blocks", Unit::kDuration, "", Merge::kSum).Internal(),
              Field("weighted_occupancy", Unit::kNumber, "", Merge::kSum).Internal(),
              Field("time_with_occupancy", Unit::kDuration, "", Merge::kSum).Internal(),
              Field("blocks_per_sm", Unit::kNumber,
                    "Blocks per multiprocessor, weighted by time. Under 1 leaves some unused.")
                  .Ratio("weighted_blocks", "time_with_blocks")
                  .Detail(),
              Field("occupancy", Unit::kShare,
                    "The profiler's estimate from the launch settings, weighted by time. NVIDIA "
                    "only.")
                  .Ratio("weighted_occupancy", "time_with_occupancy"),
          },
      .order = {"total_ns"},
      .if_empty = kNoDeviceWork,
      .gather = GatherKernels,
  };
}

}  // namespace stepscope
