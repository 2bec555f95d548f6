#include "tables/engine/table_spec.h"
#include "trace/args.h"

namespace stepscope {
namespace {

void GatherTraces(const Facts& facts, Table& table) {
  const Trace& trace = facts.trace;
  const TransferSize size_of(trace);
  std::int64_t linked_kernels = 0;
  Nanos kernel_time = 0;
  std::int64_t copied = 0;
  bool sizes_known = true;
  for (const Work work : trace.work) {
    if (trace.KindOf(work.event) == Kind::kKernel) {
      kernel_time += trace.duration[work.event];
      if (trace.op[work.event] != kNoEvent) ++linked_kernels;
    } else if (trace.KindOf(work.event) == Kind::kMemcpy) {
      const std::optional<std::int64_t> size = size_of(work.event);
      sizes_known = sizes_known && size && !__builtin_add_overflow(copied, *size, &copied);
    }
  }
  const TraceInfo& info = trace.info;
  table.Add({{"file", info.file},
             {"host", TextOrNull(info.host)},
             {"process", TextOrNull(info.process)},
             {"world_size", info.world_size},
             {"start_ns", info.span.start},
             {"duration_ns", info.span.Length()},
             {"operators", info.Count(Kind::kOperator)},
             {"annotations", info.Count(Kind::kAnnotation)},
             {"python_calls", info.Count(Kind::kPythonCall)},
             {"runtime_calls", info.Count(Kind::kRuntimeCall)},
             {"kernels", info.Count(Kind::kKernel)},
             {"memcpys", info.Count(Kind::kMemcpy)},
             {"memsets", info.Count(Kind::kMemset)},
             {"memory_events", info.Count(Kind::kMemory)},
             {"other_events", info.Count(Kind::kOther)},
             {"step_marks", trace.step_marks.size()},
             {"linked_kernels", linked_kernels},
             {"kernel_ns", kernel_time},
             {"memcpy_bytes", sizes_known ? Cell(copied) : Cell()},
             {"gpu_shift_ns", info.gpu_shift}});
}

}  // namespace

TableSpec TracesTable() {
  return {
      .name = "traces",
      .row = "a file, whichever steps are chosen",
      .fields =
          {
              {"file", Unit::kPath, "As found from the path given."},
              Field("host", Unit::kText,
                    "The machine's name; PyTorch 2.10 and older do not record it.")
                  .Detail(),
              Field("process", Unit::kText, "The process id.").Detail(),
              Field("world_size", Unit::kCount, "How many ranks the job had.").Detail(),
              Field("start_ns", Unit::kInstant, "The file's first event.").Detail(),
              {"duration_ns", Unit::kDuration, "From there to the end of its last."},
              {"operators", Unit::kCount,
               "Operator events. In traces from 2021 these include annotations."},
              Field("annotations", Unit::kCount,
                    "record_function ranges on host threads, step marks included.")
                  .Detail(),
              Field("python_calls", Unit::kCount, "Python frames.").Detail(),
              {"runtime_calls", Unit::kCount, "Calls into the GPU's runtime or driver."},
              {"kernels", Unit::kCount, "Kernels with possible times."},
              Field("memcpys", Unit::kCount, "Copies with possible times.").Detail(),
              Field("memsets", Unit::kCount, "Memsets with possible times.").Detail(),
              Field("memory_events", Unit::kCount, "Allocations and frees.").Detail(),
              Field("other_events", Unit::kCount, "Spans of categories that no analysis uses.")
                  .Detail(),
              {"step_marks", Unit::kCount, "ProfilerStep#N ranges on host threads."},
              Field("linked_kernels", Unit::kCount, "Kernels whose launching operator is known.")
                  .Detail(),
              {"kernel_ns", Unit::kDuration, "The kernels' summed durations."},
              Field("memcpy_bytes", Unit::kBytes, "Null if any copy's size is unknown.").Detail(),
              Field("gpu_shift_ns", Unit::kDuration,
                    "Added to device times because causality proved their clock wrong.")
                  .Detail(),
          },
      .gather = GatherTraces,
  };
}

}  // namespace stepscope
