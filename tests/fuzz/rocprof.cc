// rocprofv3's JSON and CSV, from their bytes to the summary and every table.

#include "support.h"
#include "target.h"
#include "traces.h"

namespace stepscope {
namespace {

std::optional<Trace> TryReadRocprof(std::string_view input, std::size_t block_bytes) {
  try {
    return ReadText(std::string(input), {.block_bytes = block_bytes});
  } catch (const UnreadableTrace&) {
    return std::nullopt;
  }
}

void RunRocprof(std::string_view input) {
  const std::optional<Trace> trace = TryReadRocprof(input, 512);
  const std::optional<Trace> whole = TryReadRocprof(input, 32 << 10);
  Check(trace.has_value() == whole.has_value(), "block borders refuse no file");
  if (!trace || !whole) return;
  Check(Dump(*trace) == Dump(*whole), "block borders change no result");
  ReportOn({MakeDigest(*trace, {}, AllParts(), 1)}, {});
}

std::vector<std::string> RocprofSeeds() {
  return {
      R"({"rocprofiler-sdk-tool":[{"metadata":{"pid":7,"node":{"hostname":"h"}},
"agents":[{"id":{"handle":9},"type":2,"cu_count":304,"gfx_target_version":90402,"name":"gfx942"}],
"strings":{"marker_api":[{"key":1,"value":"aten::mm, seq = 1, op_id = 2"}],"buffer_records":[
{"kind":"HIP_RUNTIME_API","operations":["hipLaunchKernel","hipMemcpy"]},
{"kind":"MARKER_CORE_API","operations":["roctxRangePushA"]},
{"kind":"RCCL_API","operations":["ncclAllReduce"]},
{"kind":"MEMORY_COPY","operations":["MEMORY_COPY_HOST_TO_DEVICE"]}]},
"kernel_symbols":[{"kernel_id":1,"formatted_kernel_name":"gemm"}],"buffer_records":{"hip_api":[
{"kind":0,"operation":0,"thread_id":7,"correlation_id":{"internal":2},"start_timestamp":20,"end_timestamp":30}
],"marker_api":[
{"kind":1,"operation":0,"thread_id":7,"correlation_id":{"internal":1},"start_timestamp":10,"end_timestamp":40}
],"rccl_api":[
{"kind":2,"operation":0,"thread_id":7,"start_timestamp":15,"end_timestamp":35}
],"memory_copy":[
{"kind":3,"operation":0,"src_agent_id":{"handle":8},"dst_agent_id":{"handle":9},"bytes":64,"start_timestamp":95,"end_timestamp":99}
],"kernel_dispatch":[
{"correlation_id":{"internal":2},"start_timestamp":50,"end_timestamp":90,"stream_id":{"handle":1},"dispatch_info":{"kernel_id":1,"agent_id":{"handle":9},"grid_size":{"x":8,"y":1,"z":1},"workgroup_size":{"x":4,"y":1,"z":1}}}
]}}]})",
      R"("Agent_Id","Queue_Id","Stream_Id","Kernel_Name","Correlation_Id","Start_Timestamp","End_Timestamp"
"Agent 1",1,2,"gemm<int, 2>",2,50,90
"Domain","Function","Process_Id","Thread_Id","Correlation_Id","Start_Timestamp","End_Timestamp"
"HIP_RUNTIME_API","hipLaunchKernel",7,7,2,20,30
"MARKER_CORE_API","ProfilerStep#1",7,7,1,10,40
"Direction","Source_Agent_Id","Destination_Agent_Id","Correlation_Id","Start_Timestamp","End_Timestamp"
"MEMORY_COPY_DEVICE_TO_DEVICE",1,2,0,95,99
"Logical_Node_Id","Agent_Type","Cu_Count","Product_Name"
1,"GPU",304,"MI300X"
)"};
}

}  // namespace

FuzzTarget RocprofTarget() { return {"rocprof", RunRocprof, RocprofSeeds, MutateJson}; }

}  // namespace stepscope
