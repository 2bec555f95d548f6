#include "support.h"

namespace stepscope {
namespace {

using testing::Not;

Strings IsComm(const char* kernel) {
  return Report("kernels", {TraceText().Kernel(kernel, 1, 5, 10)}, "is_comm");
}

TEST(Communication, ExpertParallelKernelsCountInAnyNamespace) {
  for (const char* kernel :
       {"void dpsk::ep::internode::dispatch_ll<true, 3>(void*)", "void acme::cached_notify<8>(int)",
        "void acme::combine<float>(int4*)", "void (anonymous namespace)::dispatchKernel<10>(int*)",
        "void mori::moe::EpCombineIntraNodeKernel<half>(Args<half>)", "moeA2ADispatchKernel",
        "_ZN4mori3moe25EpDispatchInterNodeKernelIfEEvv", "barrier_kernel(unsigned int**, int)",
        "c10d::wait_signal_kernel(unsigned int**)", "void multimem_broadcast_kernel<16>(char*)"})
    EXPECT_EQ(IsComm(kernel), IsComm("ncclDevKernel_AllReduce")) << kernel;
}

TEST(Communication, LocalCombiningAndDispatchingDoNot) {
  EXPECT_NE(IsComm("gemm"), IsComm("ncclDevKernel_AllReduce"));
  for (const char* kernel :
       {"void flash_fwd_splitkv_combine_kernel<float>(float*)", "_combined_routing_compute",
        "void flash::combine_kernel<64>(Params)", "_combine_kernel",
        "void moe_combine_weights(int)",
        "void cub::DeviceReduceByKeyKernel<cub::DispatchReduceByKey<long*>>(long*)",
        "void gemm<cutlass::arch::ClusterBarrier>(int)", "void signal_filter(float*)",
        "void ep::get_dispatch_layout<256>(long*)"})
    EXPECT_EQ(IsComm(kernel), IsComm("gemm")) << kernel;
}

TraceText CopyingIn(const char* op, const char* copy) {
  TraceText text;
  text.Step(1, 1, 500).Op(op, 2, 40);
  for (const int peer : {0, 1}) {
    text.Op("aten::copy_", 5 + 10 * peer, 8)
        .Call("cudaMemcpyAsync", 6 + 10 * peer, 2)
        .Device("gpu_memcpy", copy, 100 + 100 * peer, 100, 20, R"("bytes": 1000)");
  }
  return text;
}

TEST(Communication, PeerCopiesOfOneRequestAreOneCollective) {
  for (const char* op :
       {"symm_mem::_low_contention_all_gather", "symm_mem::fused_all_gather_matmul"})
    EXPECT_THAT(Report("collectives", {CopyingIn(op, "Memcpy PtoP (Device -> Device)")},
                       "name duration_ns exposed_ns"),
                ElementsAre("all_gather 200 200"));
  EXPECT_THAT(Report("gpu", {CopyingIn("aten::to", "Memcpy PtoP (Device -> Device)")}, "comm_ns"),
              ElementsAre("0"));
  EXPECT_THAT(
      Report("gpu", {CopyingIn("c10d::allgather_", "Memcpy DtoD (Device -> Device)")}, "comm_ns"),
      ElementsAre("0"));
}

TEST(Communication, GatherAndScatterMoveAllButTheRootsShare) {
  const auto rates = [](const char* name, int in, int out) {
    const std::string args = fmt::format(
        R"("Collective name": "{}", "In msg nelems": {}, "Out msg nelems": {}, "dtype": "Float", "Group size": 4)",
        name, in, out);
    return Report("collectives", {TraceText().Kernel("ncclDevKernel_SendRecv", 1, 5, 4, 20, args)},
                  "bytes algorithm_bytes_per_s bus_bytes_per_s");
  };
  EXPECT_THAT(rates("gather", 250, 1000), ElementsAre("4000 1e+09 7.5e+08"));
  EXPECT_THAT(rates("scatter", 1000, 250), ElementsAre("4000 1e+09 7.5e+08"));
}

TEST(Communication, IsHiddenOnlyByItsOwnGpu) {
  const TraceText text = TraceText()
                             .Step(1, 1, 300)
                             .Kernel("ncclDevKernel_AllReduce", 2, 100, 100, 20)
                             .Kernel("gemm", 4, 100, 30)
                             .Span("kernel", "gemm", 100, 100, R"("device": 1, "stream": 7)", 7);
  EXPECT_THAT(Report("ranks", {text}, "exposed_comm_ns"), ElementsAre("70"));
  EXPECT_THAT(Report("collectives", {text}, "exposed_ns"), ElementsAre("70"));
}

TEST(DependentLaunch, WorkRunsOnceItsStreamIsFree) {
  const Trace trace = TraceText()
                          .Kernel("first", 1, 10, 100)
                          .Kernel("beside", 3, 20, 10)
                          .Kernel("second", 5, 40, 90)
                          .Kernel("third", 7, 50, 100)
                          .Kernel("elsewhere", 9, 60, 100, 8)
                          .Read();
  Strings runs;
  for (const Work work : trace.work)
    runs.push_back(
        fmt::format("{} {}", trace.Name(work.event), trace.RunStart(work.event) / kMicrosecond));
  EXPECT_THAT(runs,
              ElementsAre("first 10", "beside 20", "elsewhere 60", "second 110", "third 130"));
}

TEST(DependentLaunch, TheWaitIsNotComputation) {
  const TraceText text = TraceText()
                             .Step(1, 1, 10)
                             .Kernel("ncclDevKernel_AllReduce", 2, 10, 1000)
                             .Kernel("norm", 4, 12, 1008, 7, R"("blocks per SM": 0.1)");
  EXPECT_THAT(Report("steps", {text}, "compute_ns comm_ns"), ElementsAre("10 1000"));
  EXPECT_THAT(Report("gpu", {text}, "compute_ns exposed_comm_ns"), ElementsAre("10 1000"));
  EXPECT_THAT(Report("critical_path", {text}, "part duration_ns"), testing::Contains("comm 1000"));
  EXPECT_THAT(Report("findings", {text}, "kind"), ElementsAre("exposed_comm"));
  EXPECT_THAT(Report("kernels", {text}, "name total_ns"), testing::Contains("norm 1008"));
}

TEST(Copies, TakeTheirDirectionFromArgumentsAndGroupByRoute) {
  const char* peer = "Memcpy PtoP (Device -> Device)";
  const TraceText text =
      TraceText()
          .Device("gpu_memcpy", "Memcpy", 10, 30, 7,
                  R"("copy kind": "HtoD", "src kind": "pageable", "dst kind": "device_static")")
          .Device("gpu_memcpy", peer, 50, 20, 7, R"("fromDevice": 0, "toDevice": 1)")
          .Device("gpu_memcpy", peer, 80, 15, 7, R"("fromDevice": 2, "toDevice": 0)")
          .Device("gpu_memcpy", peer, 100, 5);
  EXPECT_THAT(Report("copies", {text}, "name calls"),
              ElementsAre(peer + std::string(" 3"), "Memcpy HtoD (Pageable -> Device Static) 1"));
  EXPECT_THAT(Report("copies", {text}, "route total_ns", GroupedBy("route")),
              ElementsAre("host -> GPU 0 30", "GPU 0 -> GPU 1 20", "GPU 2 -> GPU 0 15", "null 5"));
}

// Six steps of one kernel, in the fourth of which the launch takes 10 ms.
TraceText StalledBy(const char* overhead) {
  TraceText text;
  double now = 1;
  for (int step = 0; step < 6; ++step) {
    const double stall = step == 3 ? 10'000 : 0;
    text.Step(step, now, stall + 2010)
        .Call("cudaLaunchKernel", now + 1, stall + 4)
        .Device("kernel", "gemm", now + stall + 8, 2000);
    if (stall > 0) text.Span("overhead", overhead, now + 2, stall, "", 0);
    now += stall + 2010;
  }
  return text;
}

TEST(ProfilerOverhead, IsNotTheJobs) {
  const TraceText text = StalledBy("Activity Buffer Request");
  EXPECT_THAT(Report("findings", {text}, "kind"), IsEmpty());
  EXPECT_THAT(Report("idle", {text}, "cause total_ns"), testing::Contains("profiler 10000"));
  EXPECT_THAT(DefectKinds(text.Read()), testing::Contains("profiler_overhead"));
  EXPECT_THAT(DefectKinds(text.Read()), Not(testing::Contains("unknown_categories")));
}

TEST(ProfilerOverhead, LoadingCodeIsStillTheJobs) {
  EXPECT_THAT(Report("findings", {StalledBy("Lazy Function Loading")}, "kind"),
              ElementsAre("startup"));
}

TEST(ProfilerOverhead, ExplainsNothingWhileTheJobMakesCalls) {
  const TraceText text = StalledBy("Buffer Flush").Op("aten::add", 11'000, 5);
  EXPECT_THAT(Report("idle", {text}, "cause"), Not(testing::Contains("profiler")));
}

}  // namespace
}  // namespace stepscope
