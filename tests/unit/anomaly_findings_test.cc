#include "support.h"

namespace stepscope {
namespace {

using testing::AllOf;
using testing::Not;

constexpr int kCheckedSteps = 4;
constexpr const char* kCheckedNode = "autograd::engine::evaluate_function: MmBackward0";

// Steps of 100 ms: 30 forward, and a node of the backward pass that ends with a check of 20.
TraceText CheckedOnHost(std::string_view reduction) {
  TraceText text;
  for (int step = 0; step < kCheckedSteps; ++step) {
    const double at = 1 + 100'000 * step;
    text.Step(step, at, 100'000).Op("aten::mm", at, 30'000).Op(kCheckedNode, at + 30'000, 70'000);
    text.Op("aten::mm", at + 30'001, 49'000)
        .Op("aten::isnan", at + 79'500, 10'000)
        .Op(reduction, at + 89'500, 9000)
        .Op("aten::item", at + 98'500, 1000);
  }
  return text;
}

TEST(AnomalyDetection, CostsItsChecksAndSaysWhatItCannotSee) {
  EXPECT_THAT(Report("findings", {CheckedOnHost("aten::_is_any_true")}, "kind lost_ns message"),
              ElementsAre(AllOf(HasSubstr("anomaly_detection 20000"),
                                HasSubstr("checks 1 gradient"), HasSubstr("not counted"))));
}

TEST(AnomalyDetection, WithStacksItAlsoCostsThoseThatItNotes) {
  TraceText text = CheckedOnHost("aten::_is_any_true");
  for (int step = 0; step < kCheckedSteps; ++step)
    text.Span("python_function", "torch/fx/traceback.py(497): format_stack", 100 + 100'000 * step,
              5000);
  EXPECT_THAT(
      Report("findings", {text}, "kind lost_ns message"),
      ElementsAre(AllOf(HasSubstr("anomaly_detection 25000"), Not(HasSubstr("not counted")))));
}

TEST(AnomalyDetection, IsNotTheJobsOwnHook) {
  EXPECT_THAT(Report("findings", {CheckedOnHost("aten::any")}, "kind"),
              Not(testing::Contains("anomaly_detection")));
}

// Each of ten nodes takes 200 µs to launch a kernel of 600, and 300 more for its check.
TEST(AnomalyDetection, OnAGpuComesBeforeTheSyncsThatItCauses) {
  TraceText text;
  for (int step = 0; step < kCheckedSteps; ++step) {
    text.Step(step, 1 + 11'000 * step, 11'000);
    for (int node = 0; node < 10; ++node) {
      const double at = 1 + 11'000 * step + 1100 * node;
      text.Op(kCheckedNode, at, 1100);
      text.Op("aten::mm", at + 1, 200).Kernel("gemm", at + 195, at + 200, 600);
      text.Op("aten::isnan", at + 210, 20).Kernel("compare", at + 220, at + 800, 140);
      text.Op("aten::_is_any_true", at + 240, 20).Kernel("reduce", at + 250, at + 940, 140);
      text.Op("aten::item", at + 270, 825)
          .Call("cudaMemcpyAsync", at + 275, 5)
          .Device("gpu_memcpy", "Memcpy DtoH (Device -> Pinned)", at + 1080, 5)
          .Call("cudaStreamSynchronize", at + 285, 805);
    }
  }
  EXPECT_THAT(Report("findings", {text}, "kind"),
              ElementsAre("anomaly_detection", "blocking_sync"));
}

}  // namespace
}  // namespace stepscope
