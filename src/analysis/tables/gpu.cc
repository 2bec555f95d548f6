#include "analysis/table_spec.h"

namespace stepscope {
namespace {

void FromDigest(const Digest& digest, Table& table) {
  for (const DeviceTime& time : digest.devices) {
    const Nanos span = time.span.Length();
    table.AddRow({time.device, TextOrNull(digest.info.FindDevice(time.device)->name), span,
                  time.busy, span - time.busy, time.compute, time.comm, time.exposed_comm,
                  time.memcpy, time.exposed_memcpy});
  }
}

}  // namespace

TableSpec GpuTable() {
  return {
      .name = "gpu",
      .row = "a device in a file",
      .fields =
          {
              {"device", Unit::kId, "As its events number it."},
              {"name", Unit::kText, "The model."},
              {"span_ns", Unit::kDuration,
               "From its first kernel, copy or memset to the end of its last."},
              {"busy_ns", Unit::kDuration,
               "Any of them is running, whether or not its launch is in the trace."},
              {"idle_ns", Unit::kDuration, "The rest of the span."},
              {"compute_ns", Unit::kDuration, "A compute kernel or a memset is running."},
              {"comm_ns", Unit::kDuration, "A communication kernel is running."},
              {"exposed_comm_ns", Unit::kDuration,
               "The part of that with no computation beside it."},
              Field("memcpy_ns", Unit::kDuration, "A copy is running.").Detail(),
              Field("exposed_memcpy_ns", Unit::kDuration,
                    "The part of that with nothing else beside it.")
                  .Detail(),
          },
      .if_empty =
          "No device work was recorded. For a GPU job, add ProfilerActivity.CUDA or XPU to the "
          "profiler's activities.",
      .from_digest = FromDigest,
  };
}

}  // namespace stepscope
