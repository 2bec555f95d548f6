#include "traces.h"

#include <filesystem>
#include <set>

#include "base/text.h"
#include "support.h"
#include "table/write.h"
#include "target.h"
#include "trace/recorder_marks.h"
#include "workspace/summary.h"

namespace stepscope {
namespace {

TraceText Steps(int count, void (*fill)(TraceText& text, double at)) {
  TraceText text;
  text.Metadata(R"("distributedInfo": {"rank": 0, "world_size": 2}, "baseTimeNanoseconds": 17)")
      .Metadata(R"("deviceProperties": [{"id": 0, "name": "NVIDIA H100 80GB HBM3", "numSms": 132,
"totalGlobalMem": 9000, "computeMajor": 9, "computeMinor": 0}])");
  for (int step = 1; step <= count; ++step)
    fill(text.Step(step, step * 1e4, step == 5 ? 5e4 : 1e4), step * 1e4);
  return text;
}

void Compute(TraceText& text, double at) {
  text.Span("python_function", "nn.Module: Linear_0", at + 1, 900, R"("Python module id": 0)")
      .Span("python_function", "model.py(12): forward", at + 2, 800)
      .Op("aten::mm", at + 10, 90,
          R"("Input Dims": [[64, 32], [32, 16]], "Input type": ["float", "float"], "flops": 99)")
      .Kernel("sgemm", at + 20, at + 30, 5000, 7,
              R"("grid": [4, 2, 1], "block": [128, 1, 1], "registers per thread": 32, )"
              R"("shared memory": 512, "blocks per SM": 0.5, "est. achieved occupancy %": 3)")
      .Op("aten::conv2d", at + 110, 50,
          R"("Input Dims": [[2, 3, 8, 8], [4, 3, 3, 3], [], [], [], [], []], )"
          R"("Input type": ["float", "float", "", "", "", "", ""], )"
          R"("Concrete Inputs": ["", "", "", "[1, 1]", "[0, 0]", "[1, 1]", "1"])")
      .Op("aten::add", at + 170, 20,
          R"("Input Dims": [[8, 4], [4]], "Input type": ["int", "int"])");
}

void Communicate(TraceText& text, double at) {
  text.Op("record_param_comms", at + 10, 90,
          R"("Collective name": "allreduce", "In msg nelems": 256, "Out msg nelems": 256, )"
          R"("Group size": 2, "dtype": "Float", "Process Group Name": "0", )"
          R"("Process Group Ranks": "[0, 1]")")
      .Kernel("ncclDevKernel_AllReduce_Sum_f32", at + 20, at + 30, 6000, 8)
      .Range("gloo:broadcast", at + 7000, 900, R"("Input Dims": [[9]], "Input type": ["int"])", 2);
}

void Stall(TraceText& text, double at) {
  text.Range("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", at + 1, 3000)
      .Op("aten::item", at + 4000, 4000)
      .Call("cudaMemcpyAsync", at + 4010, 2000)
      .Device("gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", at + 4020, 1900, 7,
              R"("bytes": 4096)")
      .Call("cudaStreamSynchronize", at + 6100, 1000);
}

void Allocate(TraceText& text, double at) {
  text.Op("aten::empty", at + 1, 9);
  for (const int bytes : {512, -512, 1024}) {
    text.Raw(fmt::format(
        R"({{"ph": "i", "name": "[memory]", "pid": 9, "tid": 1, "ts": {0}, "args": {{"Bytes": {1}, )"
        R"("Addr": {2}, "Total Allocated": {0}, "Total Reserved": 8000, "Device Type": 1, )"
        R"("Device Id": 0}}}})",
        ++at, bytes, std::abs(bytes)));
  }
  text.Raw(
      fmt::format(R"({{"ph": "C", "name": "loss", "pid": 9, "ts": {}, "args": {{"v": 2}}}})", at));
}

void Sample(TraceText& text, double at) {
  text.Range("execute_context_0(0)_generation_4(4)", at + 1, 9000)
      .Span("python_function", "train.py(1): main", at + 2, 8000,
            R"("sampled": true, "samples": 40, "line": 3)")
      .Span("python_function", "Python GC", at + 100, 3000, R"("generation": 2)")
      .Span("gil", "Waiting for the GIL", at + 4000, 3000, R"("holder": 2)")
      .Op("record_param_comms", at + 8100, 9, R"("Collective name": "send", "Dst Rank": 1)")
      .Kernel("ncclDevKernel_SendRecv", at + 8101, at + 8110, 500)
      .Raw(fmt::format(
          R"({{"ph": "i", "cat": "recorder", "name": "Recorder: thread times", "pid": 9, "tid": 1, "ts": {0}, )"
          R"("args": {{"running_ns": {0}00, "queued_ns": {0}00, "gil_held_ns": {0}, "gil_wait_ns": {0}}}}})",
          at));
}

std::string Unfinished(std::string_view mark) {
  return Steps(1, Communicate)
      .Range("ProfilerStep#2", 2e4, 9e6, R"("finished": false)")
      .Range("gloo:all_reduce", 3e4, 8e6, R"("finished": false)")
      .Raw(fmt::format(R"({{"ph": "i", "name": "{}", "pid": 9, "tid": 1, "ts": 9020000}})", mark))
      .Text();
}

}  // namespace

std::vector<std::string> SeedTraces() {
  std::vector<std::string> seeds = {Steps(2, Compute).Text(), Steps(5, Communicate).Text(),
                                    Steps(3, Stall).Text(),   Steps(4, Allocate).Text(),
                                    Unfinished(kStalledMark), Unfinished(kDiedMark),
                                    Steps(3, Sample).Text()};
  std::set<std::string> files;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(STEPSCOPE_TEST_DATA "/damaged")) {
    if (Contains(entry.path().string(), "job.pt.trace.json"))
      files.insert(entry.path().lexically_relative(STEPSCOPE_TEST_DATA).string());
  }
  for (const std::string& file : files) seeds.push_back(ReadDataFile(file));
  return seeds;
}

void ReportOn(std::vector<DigestPtr> digests, const Query& query) {
  const Run run("run", std::move(digests));

  for (const TableSpec* spec : AllTables()) {
    Table table = BuildTable(*spec, {&run, 1}, query);
    if (spec->name != "findings" && spec->name != "defects") continue;
    std::string json;
    WriteJson(table, [&](std::string_view piece) { json += piece; });
    CheckJson(json);
  }
  static_cast<void>(Summarize({&run, 1}, query, {}));
}

}  // namespace stepscope
