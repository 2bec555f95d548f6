#include "support.h"

namespace stepscope {
namespace {

std::string Memory(double time, int address, int bytes, int total, int type = 1) {
  return fmt::format(
      R"({{"ph": "i", "name": "[memory]", "pid": 9, "tid": 1, "ts": {}, "args": {{"Device Type": {}, "Device Id": 0, "Addr": {}, "Bytes": {}, "Total Allocated": {}, "Total Reserved": 4096}}}})",
      time, type, address, bytes, total);
}

TraceText Allocating() {
  return TraceText()
      .Span("python_function", "nn.Module: Net_0", 1, 35)
      .Op("aten::mm", 10, 10)
      .Op("aten::empty", 11, 2)
      .Raw(Memory(12, 1, 300, 1300))
      .Op("aten::relu", 40, 10)
      .Raw(Memory(41, 2, 50, 1350))
      .Raw(Memory(60, 1, -300, 1050))
      .Raw(Memory(70, 9, -100, 950))
      .Raw(Memory(80, 1, 8, 8, 0));
}

TEST(Memory, ThePeakIsSharedOutAmongItsOwners) {
  EXPECT_THAT(Report("memory", {Allocating()},
                     "device peak_allocated_bytes peak_reserved_bytes peak_op initial_bytes"),
              ElementsAre("cpu 8 null null 0", "gpu0 1350 4096 aten::relu 1000"));
  EXPECT_THAT(Report("memory_owners", {Allocating()}, "op module at_peak_bytes kept_bytes"),
              ElementsAre("(before recording) null 1000 0", "aten::mm Net_0 300 0",
                          "aten::relu null 50 50", "null null 8 8"));
}

TEST(Memory, AFreeIsPairedWithTheAllocationAtItsAddressOnItsDevice) {
  EXPECT_THAT(Report("allocations", {Allocating()}, "bytes lifetime_ns at_peak"),
              ElementsAre("300 48 1", "100 null 1", "50 null 1", "8 null 1"));
  EXPECT_EQ(Report("memory_curve", {Allocating()}, "change_bytes allocated_bytes").back(),
            "-100 950");
}

TEST(Memory, GrowthIsTheMedianChangeBetweenSteps) {
  TraceText text;
  int total = 0;
  for (const int step : {0, 1, 2, 3})
    text.Step(step, 100 * step + 1, 99)
        .Raw(Memory(100 * step + 5, step, step == 1 ? 900 : 64, total += step == 1 ? 900 : 64));
  EXPECT_THAT(Report("memory", {text}, "growth_bytes"), ElementsAre("64"));
}

TEST(Modules, GetTheTimeOfTheirBackwardOperators) {
  const TraceText text =
      TraceText()
          .Span("python_function", "nn.Module: Net_0", 1, 50)
          .Span("python_function", "nn.Module: Linear_0", 5, 20)
          .Op("aten::mm", 6, 10, R"("Sequence number": 3, "Fwd thread id": 0)")
          .Kernel("forward", 7, 100, 4)
          .Kernel("own", 30, 110, 1)
          .Op("MmBackward0", 60, 15, R"("Sequence number": 3, "Fwd thread id": 1)", 2)
          .Op("aten::mm", 61, 5, "", 2)
          .Call("cudaLaunchKernel", 62, 1, 2)
          .Device("kernel", "backward", 120, 8);
  EXPECT_THAT(Report("modules", {text},
                     "path host_total_ns host_self_ns device_total_ns device_self_ns "
                     "backward_host_ns backward_device_ns"),
              ElementsAre("Net_0 50 30 5 1 15 8", "Net_0/Linear_0 20 20 4 4 15 8"));
}

TEST(Stacks, SumTimeByCallPathWhateverTheObjectsAddress) {
  const TraceText text = TraceText()
                             .Span("python_function", "main", 1, 100)
                             .Span("python_function", "<built-in method f at 0x1>", 10, 30)
                             .Kernel("k", 11, 200, 6)
                             .Span("python_function", "<built-in method f at 0x2>", 50, 30);
  EXPECT_THAT(Report("stacks", {text}, "stack calls host_total_ns host_self_ns device_total_ns"),
              ElementsAre("main;<built-in method f> 2 60 60 6", "main 1 100 40 6"));
}

}  // namespace

}  // namespace stepscope
