#include <fmt/format.h>

#include <utility>

#include "support.h"
#include "workspace/summary.h"

namespace stepscope {
namespace {

using testing::AllOf;

constexpr const char* kEager = "void at::native::vectorized_elementwise_kernel<4>(int)";

struct Call {
  const char* op;
  const char* kernel;
  double time;
};

// Two steps in which the device runs `calls` back to back, with `idle` after them. The host takes
// `host` for each.
TraceText FusionJob(const std::vector<Call>& calls, double host = 5, double idle = 0) {
  TraceText text;
  double at = 1;
  for (int step = 0; step < 2; ++step) {
    double launch = at;
    double end = at + 10;
    for (const auto& [op, kernel, time] : calls) {
      end = std::max(end, launch + 10);
      text.Op(op, launch, host).Kernel(kernel, launch + 1, end, time);
      launch += host;
      end += time + 1;
    }
    end = std::max(end, launch);
    text.Call("cudaDeviceSynchronize", launch, end - launch).Step(step, at, end + idle - at);
    at = end + idle;
  }
  return text;
}

std::vector<Call> NormAndProduct(const char* kernel) {
  return {{"aten::pow", kernel, 1000},
          {"aten::mean", kernel, 500},
          {"aten::rsqrt", kernel, 500},
          {"aten::mul", kernel, 2000},
          {"aten::mm", "gemm", 6000}};
}

TEST(UnfusedKernels, NamesThePatternAndKeepsOnePass) {
  EXPECT_THAT(
      Report("findings", {FusionJob(NormAndProduct(kEager))}, "kind lost_ns message advice"),
      ElementsAre(AllOf(HasSubstr("unfused_kernels 2000"), HasSubstr("RMS norm (aten::pow"),
                        HasSubstr("estimate"), HasSubstr("torch.compile"))));
}

TEST(UnfusedKernels, AGateIsOneChainAcrossItsSecondProduct) {
  const TraceText job = FusionJob({{"aten::silu", kEager, 2000},
                                   {"aten::mm", "gemm", 3000},
                                   {"aten::mul", kEager, 3000},
                                   {"aten::mm", "gemm", 2000}});
  EXPECT_THAT(Report("findings", {job}, "kind lost_ns message"),
              ElementsAre(AllOf(HasSubstr("unfused_kernels 2000"), HasSubstr("SwiGLU"))));
}

TEST(UnfusedKernels, KernelsThatAreFusedAlreadyOrWorkOnOtherTensorsAreNone) {
  EXPECT_THAT(Report("findings", {FusionJob(NormAndProduct("triton_poi_fused_mul_0"))}, "kind"),
              IsEmpty());
  EXPECT_THAT(
      Report("findings", {FusionJob(std::vector<Call>(4, {"aten::copy_", kEager, 2000}))}, "kind"),
      IsEmpty());
}

// Four operators of `each` µs that start 1 ms apart, and then a product.
TraceText FormulaOnHost(const char* third, double each) {
  TraceText text;
  for (int step = 0; step < 2; ++step) {
    double at = 1 + step * 10'000;
    text.Step(step, at, 10'000).Op("aten::mm", at + 4000, 6000);
    for (const char* op : {"aten::add", "aten::mul", third, "aten::div"})
      text.Op(op, std::exchange(at, at + 1000), each);
  }
  return text;
}

TEST(UnfusedKernels, AFormulaOnTheHostMayRepeatAnOperator) {
  EXPECT_THAT(Report("findings", {FormulaOnHost("aten::mul", 1000)}, "kind lost_ns"),
              ElementsAre("unfused_kernels 3000"));
}

TEST(UnfusedKernels, OnTheHostSavesThePythonBetweenTheOperators) {
  EXPECT_THAT(Report("findings", {FormulaOnHost("aten::pow", 900)}, "kind lost_ns"),
              ElementsAre("unfused_kernels 3000"));
}

TEST(Budget, AddsUpToTheStepWithEachFinding) {
  const TraceText job = FusionJob(NormAndProduct(kEager));
  EXPECT_THAT(Report("budget", {job}, "part mean_ns"),
              ElementsAre("computation 8000", "unfused_kernels 2000", "unexplained 15"));
  EXPECT_THAT(Report("runs", {job}, "step_ns"), ElementsAre("10015"));
}

TEST(Budget, SaysWhatToRecordWhenMuchIsUnexplained) {
  TraceText job;
  for (int step = 0; step < 3; ++step)
    job.Step(step, 1 + 10'000 * step, 10'000).Op("aten::mm", 1 + 10'000 * step, 6000);
  EXPECT_THAT(Report("budget", {job}, "part share note"),
              ElementsAre(HasSubstr("computation 0.6"),
                          AllOf(HasSubstr("unexplained 0.4"), HasSubstr("with_stack=True"))));
  const std::vector<stepscope::Run> runs = {
      {"job", {MakeDigest(job.Read(), {}, PartsFor(SummaryTables()), 1)}}};
  EXPECT_THAT(Summarize(runs, {}, {}), AllOf(HasSubstr("40.0% of the time is unexplained"),
                                             testing::Not(HasSubstr("nothing stands out"))));
}

}  // namespace
}  // namespace stepscope
