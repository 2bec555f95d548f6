#include "facts/device/device_time.h"
#include "tables/engine/table_spec.h"

namespace stepscope {
namespace {

void GpuFromFile(const RunFile& file, const Query& /*query*/, Table& table) {
  for (const DeviceTime& time : file.digest->Get<DeviceTimes>().all) {
    const Nanos span = time.span.Length();
    table.Add({{"device", time.device},
               {"name", TextOrNull(file.info().FindDevice(time.device)->name)},
               {"span_ns", span},
               {"busy_ns", time.busy},
               {"idle_ns", span - time.busy - time.missing},
               {"compute_ns", time.compute},
               {"comm_ns", time.comm},
               {"exposed_comm_ns", time.exposed_comm},
               {"memcpy_ns", time.memcpy},
               {"exposed_memcpy_ns", time.exposed_memcpy},
               {"comm_overlap", RatioOrNull(time.comm - time.exposed_comm, time.comm)},
               {"utilization", time.utilization},
               {"sm_efficiency", time.sm_efficiency},
               {"occupancy", time.occupancy},
               {"matrix_cores_guess", time.matrix_core_share},
               {"missing_ns", time.missing}});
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
              {"idle_ns", Unit::kDuration, "The rest of the span, less missing_ns."},
              {"compute_ns", Unit::kDuration, "A compute kernel or a memset is running."},
              {"comm_ns", Unit::kDuration, "A communication kernel is running."},
              {"exposed_comm_ns", Unit::kDuration,
               "The part of that with no computation beside it."},
              Field("memcpy_ns", Unit::kDuration, "A copy is running.").Detail(),
              Field("exposed_memcpy_ns", Unit::kDuration,
                    "The part of that with nothing else beside it.")
                  .Detail(),
              Field("comm_overlap", Unit::kShare,
                    "The share of communication with computation beside it.")
                  .Detail(),
              {"utilization", Unit::kShare,
               "The share of the time from the first step's start to the last one's end in which a "
               "kernel runs."},
              Field("sm_efficiency", Unit::kShare,
                    "Likewise, with each instant weighted by the share of multiprocessors that "
                    "have a block. Null without launch settings.")
                  .Detail(),
              Field("occupancy", Unit::kShare,
                    "The profiler's estimate, weighted by kernel time. NVIDIA only.")
                  .Detail(),
              Field("matrix_cores_guess", Unit::kShare,
                    "The share of kernel time whose names suggest tensor or matrix cores.")
                  .Detail(),
              Field("missing_ns", Unit::kDuration,
                    "The part of the span in which it ran work that was cut from the file.")
                  .Detail(),
          },
      .if_empty = kNoDeviceWork,
      .from_file = GpuFromFile,
      .needs = {PartSpec::Of<DeviceTimes>()},
  };
}

}  // namespace stepscope
