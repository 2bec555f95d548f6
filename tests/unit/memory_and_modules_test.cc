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

TEST(Memory, AnOwnersModuleHoldsMemoryAtThePeak) {
  const auto owners = [](std::string_view holder) {
    const TraceText text = TraceText()
                               .Span("python_function", "nn.Module: Busy_0", 1, 30)
                               .Op("aten::mm", 2, 20)
                               .Raw(Memory(3, 1, 300, 300))
                               .Raw(Memory(4, 1, -300, 0))
                               .Raw(Memory(5, 1, 300, 300))
                               .Raw(Memory(6, 1, -300, 0))
                               .Op("aten::add", 25, 4)
                               .Raw(Memory(26, 1, 8, 8))
                               .Raw(Memory(27, 1, -8, 0))
                               .Span("python_function", std::string(holder), 40, 20)
                               .Op("aten::mm", 41, 10)
                               .Raw(Memory(42, 1, 400, 400));
    return Report("memory_owners", {text}, "op module at_peak_bytes");
  };
  EXPECT_THAT(owners("nn.Module: Holder_0"),
              ElementsAre("aten::mm Holder_0 400", "aten::add Busy_0 0"));
  EXPECT_THAT(owners("loss"), ElementsAre("aten::mm null 400", "aten::add Busy_0 0"));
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

// On a GPU, autograd's thread recomputes.
TEST(Modules, RecomputationIsNeitherBackwardTimeNorARoot) {
  const TraceText text =
      TraceText()
          .Span("python_function", "nn.Module: Net_0", 1, 50)
          .Span("python_function", "torch/utils/checkpoint.py(343): checkpoint", 2, 40)
          .Span("python_function", "nn.Module: ReLU_0", 5, 20)
          .Op("aten::relu", 6, 10, R"("Sequence number": 3, "Fwd thread id": 0)")
          .Op("ReluBackward0", 100, 60, R"("Sequence number": 3, "Fwd thread id": 1)", 2)
          .Span("python_function", "torch/utils/checkpoint.py(1111): unpack_hook", 102, 48, "", 2)
          .Span("python_function", "torch/utils/checkpoint.py(1500): recompute_fn", 104, 40, "", 2)
          .Call("cudaLaunchKernel", 106, 1, 2)
          .Device("kernel", "outside_the_modules", 200, 2)
          .Span("python_function", "nn.Module: ReLU_0", 110, 30, "", 2)
          .Call("cudaLaunchKernel", 112, 1, 2)
          .Device("kernel", "relu", 210, 4)
          .Call("cudaLaunchKernel", 155, 1, 2)
          .Device("kernel", "relu_backward", 220, 8);
  EXPECT_THAT(Report("modules", {text},
                     "path calls host_total_ns device_total_ns backward_host_ns "
                     "backward_device_ns recompute_host_ns recompute_device_ns"),
              ElementsAre("Net_0 1 50 0 12 8 48 6", "Net_0/ReLU_0 1 20 0 12 8 30 4"));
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
