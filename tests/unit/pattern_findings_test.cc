#include <fmt/format.h>

#include "support.h"

namespace stepscope {
namespace {

using testing::AllOf;
using testing::Not;
using testing::StartsWith;

// Three steps of 10 ms. Times are microseconds, and `at` is a step's start.
template <typename Fill>
TraceText ThreePatternSteps(Fill fill) {
  TraceText text;
  for (int step = 0; step < 3; ++step) {
    const double at = 1000 + 10'000 * step;
    fill(text.Step(step, at, 10'000), at);
  }
  return text;
}

// Operators of 1 ms on a CPU, one after another.
TraceText OnCpu(const Strings& ops) {
  return ThreePatternSteps([&](TraceText& text, double at) {
    for (const std::string& op : ops) {
      text.Op(op, at, 1000);
      at += 1000;
    }
  });
}

// Kernels of 1 ms that keep the GPU busy, without operators.
TraceText OnGpu(const Strings& kernels) {
  return ThreePatternSteps([&](TraceText& text, double at) {
    for (int index = 0; index < 10; ++index)
      text.Kernel(index < std::ssize(kernels) ? kernels[index] : "rest", at + index,
                  at + 1000 * index, 1000);
    text.Call("cudaDeviceSynchronize", at + 20, 9980);
  });
}

// The saving in microseconds, or -1 without that finding.
double Saving(const TraceText& text, const std::string& kind) {
  for (const std::string& row : Report("findings", {text}, "kind lost_ns")) {
    if (row.starts_with(kind + " ")) return std::stod(row.substr(kind.size()));
  }
  return -1;
}

Strings Said(const TraceText& text) { return Report("findings", {text}, "kind message advice"); }

TEST(UnfusedAttention, LeavesMostOfTheProductsOnACpu) {
  EXPECT_NEAR(
      Saving(OnCpu({"aten::bmm", "aten::mul", "aten::_softmax", "aten::bmm"}), "unfused_attention"),
      4000 - 1400, 30);
}

TEST(UnfusedAttention, CountsTheBackwardPass) {
  EXPECT_NEAR(Saving(OnCpu({"aten::bmm", "aten::_softmax", "aten::bmm", "aten::bmm", "aten::bmm",
                            "aten::_softmax_backward_data", "aten::bmm", "aten::bmm"}),
                     "unfused_attention"),
              1600 + 1500, 50);
}

TEST(UnfusedAttention, IsNoRouterOrClassifier) {
  for (const Strings& ops : {Strings{"aten::mm", "aten::_softmax", "aten::bmm"},
                             Strings{"aten::bmm", "aten::_softmax", "aten::topk", "aten::bmm"},
                             Strings{"aten::bmm", "aten::_softmax"}})
    EXPECT_EQ(Saving(OnCpu(ops), "unfused_attention"), -1);
}

TEST(UnfusedAttention, GoesByKernelNamesUnlessAttentionIsFused) {
  Strings kernels = {"xmma_gemm", "elementwise_kernel", "softmax_warp_forward", "xmma_gemm"};
  EXPECT_NEAR(Saving(OnGpu(kernels), "unfused_attention"), 2000, 30);
  kernels.emplace_back("flash_fwd_kernel");
  EXPECT_EQ(Saving(OnGpu(kernels), "unfused_attention"), -1);
}

TEST(UnfusedAttention, SaysWhyTheMathPathRuns) {
  const TraceText job = ThreePatternSteps([](TraceText& text, double at) {
    text.Op("aten::_scaled_dot_product_attention_math", at, 5000,
            R"("Input Dims": [[8, 64, 32], [8, 64, 32], [8, 64, 32], []])")
        .Op("aten::bmm", at + 10, 1000)
        .Op("aten::_softmax", at + 1010, 2000)
        .Op("aten::bmm", at + 3010, 1000);
  });
  EXPECT_THAT(Said(job),
              testing::Contains(AllOf(StartsWith("unfused_attention "), HasSubstr("math path"),
                                      HasSubstr("four dimensions"))));
}

// 100 operators in 4 ms, and with `launches`, a short kernel for each.
void PatternLoop(TraceText& text, double at, bool launches) {
  for (int index = 0; index < 100; ++index) {
    const double start = at + 40 * index + 36;
    text.Op("aten::addcdiv_", start, 4);
    if (launches) text.Kernel("update", start + 1, start + 2, 1);
  }
}

TEST(UnfusedOptimizer, SavesTheOverheadOfALoop) {
  const TraceText job = ThreePatternSteps([](TraceText& text, double at) {
    PatternLoop(text.Range("Optimizer.step#AdamW.step", at + 5000, 4001), at + 5000, false);
  });
  EXPECT_NEAR(Saving(job, "unfused_optimizer"), 3200, 30);
  EXPECT_THAT(Said(job), testing::Contains(AllOf(StartsWith("unfused_optimizer "),
                                                 HasSubstr("torch.optim.AdamW(..., fused=True)"))));
}

TEST(UnfusedOptimizer, LeavesOutTheModelInAClosure) {
  const TraceText job = ThreePatternSteps([](TraceText& text, double at) {
    PatternLoop(text.Range("Optimizer.step#AdamW.step", at, 9000), at, false);
    text.Op("autograd::engine::evaluate_function: MulBackward0", at + 5000, 1000)
        .Op("aten::_foreach_add_", at + 6000, 1000)
        .Op("aten::_fused_adamw_", at + 7000, 1000);
  });
  EXPECT_EQ(Saving(job, "unfused_optimizer"), -1);
}

TEST(UnfusedOptimizer, SharesIdleTimeWithLaunchBound) {
  const TraceText job = ThreePatternSteps([](TraceText& text, double at) {
    for (int index = 0; index < 100; ++index)
      text.Kernel("small", at + 60 * index, at + 60 * index + 1, 10);
    PatternLoop(text.Range("Optimizer.step#SGD.step", at + 5990, 4001), at + 5990, true);
  });
  EXPECT_NEAR(Saving(job, "unfused_optimizer"), 3200, 100);
  EXPECT_NEAR(Saving(job, "launch_bound"), 9000 - 3200, 200);
}

TEST(GraphBreaks, AreRegionsInsideOthers) {
  const TraceText job = ThreePatternSteps([](TraceText& text, double at) {
    for (const double layer : {at, at + 4000})
      text.Op("Torch-Compiled Region: 1/0", layer, 3000)
          .Op("aten::item", layer + 1000, 10)
          .Op("TorchDynamo Cache Lookup", layer + 1100, 10)
          .Op("Torch-Compiled Region: 2/0", layer + 1200, 1000);
  });
  EXPECT_THAT(Said(job),
              testing::Contains(AllOf(StartsWith("graph_breaks "),
                                      HasSubstr("2 times per step, above all at aten::item."))));
}

TEST(GraphBreaks, AreDifferentRegionsAroundEagerCodeButNotRepeatedLayers) {
  const auto with_frames = [](int second, int third) {
    const auto region = [](int frame) { return fmt::format("Torch-Compiled Region: {}/0", frame); };
    return Said(OnCpu({region(0), "aten::mm", region(second), "aten::mm", region(third)}));
  };
  EXPECT_THAT(with_frames(1, 2), testing::Contains(StartsWith("graph_breaks ")));
  EXPECT_THAT(with_frames(0, 1), Not(testing::Contains(StartsWith("graph_breaks "))));
}

}  // namespace
}  // namespace stepscope
