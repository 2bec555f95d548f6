#include "support.h"

namespace stepscope {
namespace {

TEST(Idle, AGapIsSplitAtTheLaunchAndBlamedOnWhatTheHostWasIn) {
  const TraceText text = TraceText()
                             .Step(1, 1, 200)
                             .Span("python_function", "train.py(3): main", 1, 200)
                             .Span("python_function", "torch/x.py(1): f", 2, 190)
                             .Kernel("a", 2, 10, 10)
                             .Range("enumerate(DataLoader)#x", 25, 30)
                             .Op("slow", 60, 50)
                             .Kernel("b", 100, 104, 10)
                             .Kernel("c", 102, 116, 4);
  EXPECT_THAT(Report("idle", {text}, "cause op line total_ns"),
              ElementsAre("host slow train.py(3): main 40",
                          "data_loading enumerate(DataLoader)#x train.py(3): main 30",
                          "host null train.py(3): main 10", "launch slow train.py(3): main 4",
                          "queued null null 2"));
  EXPECT_THAT(Report("gpu", {text}, "idle_ns"), ElementsAre("86"));
}

TEST(Idle, ASyncIsBlamedOnlyForAsLongAsItBlocked) {
  const TraceText text = TraceText()
                             .Step(1, 1, 200)
                             .Kernel("a", 2, 10, 20)
                             .Op("aten::item", 19, 13)
                             .Call("cudaDeviceSynchronize", 20, 11)
                             .Kernel("b", 80, 80, 5);
  EXPECT_THAT(Report("idle", {text}, "cause total_ns"), ElementsAre("host 39", "sync 11"));
  EXPECT_THAT(Report("syncs", {text}, "name op calls blocked_ns idle_ns"),
              ElementsAre("cudaDeviceSynchronize aten::item 1 11 11"));
}

TEST(Idle, AGapBeforeWorkWithoutALaunchIsUnknown) {
  const TraceText text =
      TraceText()
          .Kernel("a", 1, 10, 5)
          .Span("kernel", "b", 30, 5, R"("device": 0, "stream": 7, "correlation": 99)", 7);
  EXPECT_THAT(Report("idle", {text}, "cause total_ns"), ElementsAre("unknown 15"));
}

TEST(Gpu, EfficiencyCapsOverlappingKernelsAndCountsIdleTimeAsZero) {
  const TraceText text =
      TraceText()
          .Step(1, 1, 100)
          .Kernel("a", 2, 11, 40, 7, R"("blocks per SM": 0.5, "est. achieved occupancy %": 20)")
          .Kernel("nvjet", 4, 41, 10, 8, R"("blocks per SM": 4, "est. achieved occupancy %": 70)");
  EXPECT_THAT(Report("gpu", {text}, "utilization sm_efficiency occupancy matrix_cores_guess"),
              ElementsAre("0.4 0.25 0.3 0.2"));
  EXPECT_THAT(Report("gpu", {TraceText().Kernel("a", 2, 11, 40)}, "sm_efficiency occupancy"),
              ElementsAre("null null"));
}

TEST(Queues, DepthCountsWorkLaunchedButNotStarted) {
  const TraceText text = TraceText()
                             .Kernel("a", 1, 11, 10)
                             .Kernel("b", 3, 21, 10)
                             .Kernel("c", 5, 31, 10)
                             .Kernel("d", 50, 51, 1);
  EXPECT_THAT(Report("launches", {text}, "name delay_ns queue_depth"),
              ElementsAre("a 9 0", "b 17 1", "c 25 2", "d 0 0"));
  EXPECT_THAT(Report("streams", {text}, "busy_ns host_wait_ns latency_ns mean_queue max_queue"),
              ElementsAre("31 9 1 1.1 3"));
}

TEST(Queues, WaitingBehindAnotherStreamIsNamed) {
  const TraceText text =
      TraceText().Kernel("a", 1, 10, 10).Kernel("other", 3, 20, 100, 8).Kernel("b", 5, 122, 200);
  EXPECT_EQ(Report("streams", {text}, "stream stream_wait_ns latency_ns")[0], "7 100 2");
}

TEST(Copies, BandwidthIsBytesOverTime) {
  const TraceText text = TraceText()
                             .Call("cudaMemcpyAsync", 1, 1)
                             .Device("gpu_memcpy", "HtoD", 10, 10, 7, R"("bytes": 1000)")
                             .Call("cudaMemcpyAsync", 3, 1)
                             .Device("gpu_memcpy", "HtoD", 20, 30, 7, R"("bytes": 7000)")
                             .Kernel("k", 5, 40, 50, 8);
  EXPECT_THAT(Report("copies", {text}, "calls bytes exposed_ns bytes_per_s"),
              ElementsAre("2 8000 30 2e+08"));
}

TEST(Sequences, AreCountedByOutermostOperator) {
  TraceText text;
  for (const int at : {10, 110})
    text.Op("outer", at, 20)
        .Op("inner", at + 1, 5)
        .Kernel("a", at + 2, at + 30, 1)
        .Kernel("b", at + 8, at + 32, 2)
        .Kernel("b", at + 10, at + 35, 2);
  EXPECT_THAT(Report("sequences", {text}, "op calls device_ns names"),
              ElementsAre("outer 2 10 a; b ×2"));
}

TEST(Counters, GoToTheOperatorOfTheLaunchInTheSamePlace) {
  const auto counts = [](int fma) {
    return fmt::format(
        R"("smsp__sass_thread_inst_executed_op_ffma_pred_on.sum": {}, "smsp__sass_thread_inst_executed_op_fadd_pred_on.sum": 1)",
        fma);
  };
  const TraceText text = TraceText()
                             .Op("mm", 1, 5)
                             .Call("cudaLaunchKernel", 2, 1)
                             .Op("add", 10, 5)
                             .Call("cudaLaunchKernel", 11, 1)
                             .Span("cuda_profiler_range", "k", 20, 5, counts(100))
                             .Span("cuda_profiler_range", "k", 25, 5, counts(3));
  EXPECT_THAT(Report("counters", {text}, "op name total"),
              testing::IsSupersetOf({"mm flops 201", "add flops 7"}));
}

TEST(CriticalPath, GoesThroughASyncAnotherStreamAndALaunch) {
  const TraceText text = TraceText()
                             .Step(1, 1, 299)
                             .Op("mm", 5, 10)
                             .Kernel("first", 10, 14, 86, 8)
                             .Kernel("aside", 16, 20, 5)
                             .Kernel("second", 18, 102, 98)
                             .Op("aten::item", 30, 180)
                             .Call("cudaDeviceSynchronize", 31, 172);
  EXPECT_THAT(
      Report("critical_path", {text}, "part name duration_ns"),
      ElementsAre("other null 4", "host mm 6", "launch first 3", "compute first 86",
                  "queued second 2", "compute second 98", "host aten::item 10", "other null 90"));
}

TEST(CriticalPath, FollowsAGraphAndTheBackwardThread) {
  const TraceText text = TraceText()
                             .Step(1, 1, 99)
                             .Op("forward", 2, 8)
                             .Op("autograd::engine::evaluate_function: X", 20, 30, "", 2)
                             .Call("cudaGraphLaunch", 60, 5)
                             .Device("kernel", "a", 70, 40)
                             .Device("kernel", "b", 111, 9);
  EXPECT_THAT(Report("bottlenecks", {text}, "part total_ns"),
              ElementsAre("compute 49", "host 43", "other 21", "launch 5", "queued 1"));
}

}  // namespace

}  // namespace stepscope
