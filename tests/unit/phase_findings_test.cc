#include <fmt/format.h>

#include <functional>

#include "support.h"

namespace stepscope {
namespace {

using testing::AllOf;
using testing::Not;

constexpr std::string_view kBackwardOp = "autograd::engine::evaluate_function: MmBackward0";

// Steps back to back. `fill` adds one's events from `at` and returns its length in microseconds.
TraceText PhasedLoop(int steps, const std::function<double(TraceText&, int, double)>& fill) {
  TraceText text;
  double at = 1;
  for (int step = 0; step < steps; ++step) {
    const double length = fill(text, step, at);
    text.Step(step, at, length);
    at += length;
  }
  return text;
}

double Train(TraceText& text, double at) {
  text.Op("aten::mm", at, 4000).Op(kBackwardOp, at + 4000, 6000);
  return 10'000;
}

TEST(PeriodicWork, NamesThePeriodAndTheFunction) {
  const TraceText job = PhasedLoop(18, [](TraceText& text, int step, double at) {
    if (step % 6 != 5) return Train(text, at);
    text.Span("python_function", "job.py(9): save_state", at + Train(text, at), 30'000);
    return 40'000.0;
  });
  EXPECT_THAT(Report("findings", {job}, "kind lost_ns message advice"),
              ElementsAre(AllOf(HasSubstr("periodic_work 5000 Every 6th step"),
                                HasSubstr("checkpoint, in job.py(9): save_state"),
                                HasSubstr("async_save"))));
}

TEST(PeriodicWork, KnowsEvaluationByItsForwardPasses) {
  const TraceText job = PhasedLoop(12, [](TraceText& text, int step, double at) {
    double length = Train(text, at);
    for (int batch = 0; step % 4 == 3 && batch < 5; ++batch, length += 4000)
      text.Op("aten::mm", at + length, 4000);
    return length;
  });
  EXPECT_THAT(Report("findings", {job}, "kind lost_ns message"),
              ElementsAre(AllOf(HasSubstr("periodic_work 5000"), HasSubstr("for evaluation"))));
}

TEST(PeriodicWork, SlowStepsAtNoFixedIntervalAreNone) {
  const TraceText job = PhasedLoop(20, [](TraceText& text, int step, double at) {
    return Train(text, at) + (step == 3 || step == 7 || step == 16 ? 20'000 : 0);
  });
  EXPECT_THAT(Report("findings", {job}, "kind"), ElementsAre("slow_step"));
}

TEST(PeriodicWork, IsFoundThoughOneOfManyIsMissing) {
  const TraceText job = PhasedLoop(36, [](TraceText& text, int step, double at) {
    return Train(text, at) + (step % 6 == 5 && step != 17 ? 20'000 : 0);
  });
  EXPECT_THAT(Report("findings", {job}, "kind message"),
              ElementsAre(HasSubstr("periodic_work Every 6th step")));
}

TEST(PeriodicWork, IsFoundOnAMachineThatChangesItsPace) {
  const auto findings = [](double checkpoint) {
    const TraceText job = PhasedLoop(26, [=](TraceText& text, int step, double at) {
      const double work = std::array{50'000, 100'000, 75'000, 100'000, 50'000}[step / 6];
      text.Op("aten::mm", at, work / 2).Op(kBackwardOp, at + work / 2, work / 2);
      if (step % 6 != 3) return work;
      text.Span("python_function", "job.py(9): save_state", at + work, checkpoint);
      return work + checkpoint;
    });
    return Report("findings", {job}, "kind message");
  };
  EXPECT_THAT(findings(120'000), ElementsAre(AllOf(HasSubstr("periodic_work Every 6th step"),
                                                   HasSubstr("save_state"))));
  EXPECT_THAT(findings(100), IsEmpty());
}

TEST(PeriodicWork, TakesNothingFromTheSavingOfWhatEveryStepLoses) {
  const TraceText job = PhasedLoop(12, [](TraceText& text, int step, double at) {
    text.Range("enumerate(DataLoader)#x", at, 8000);
    return 8000 + Train(text, at + 8000) + (step % 4 == 3 ? 20'000 : 0);
  });
  EXPECT_THAT(Report("findings", {job}, "kind lost_ns"),
              ElementsAre("data_loading 8000", "periodic_work 5000"));
}

TEST(Drift, NamesTheOperatorThatGrows) {
  const TraceText job = PhasedLoop(12, [](TraceText& text, int step, double at) {
    text.Op("aten::cat", at + Train(text, at), 1 + 1000 * step);
    return 10'001.0 + 1000 * step;
  });
  EXPECT_THAT(Report("findings", {job}, "kind lost_ns message"),
              ElementsAre(AllOf(HasSubstr("drift 5500"), HasSubstr("aten::cat"))));
}

TEST(Drift, DoesNotAlsoSaveTheTimeOfRecompilations) {
  const TraceText job = PhasedLoop(24, [](TraceText& text, int step, double at) {
    const double length = Train(text, at) + 1 + 1000 * step;
    text.Op("aten::cat", at + 10'000, 1 + 1000 * step);
    if (step != 10 && step != 13) return length;
    text.Range("_compile.compile_inner (dynamo_timed)", at + length, 120'000);
    return length + 120'000;
  });
  EXPECT_THAT(Report("findings", {job}, "kind lost_ns"),
              ElementsAre("drift 11500", "recompilation 10000"));
}

TEST(Drift, AStepTimeThatTriplesAndStaysIsOne) {
  const TraceText job = PhasedLoop(16, [](TraceText& text, int step, double at) {
    return Train(text, at) + (step >= 11 ? 20'000 : 0);
  });
  EXPECT_THAT(Report("findings", {job}, "kind lost_ns"), ElementsAre("drift 6250"));
}

TEST(Drift, AHostThatSlowsEverythingALittleIsNone) {
  const TraceText job = PhasedLoop(12, [](TraceText& text, int step, double at) {
    const double slower = 1 + 0.05 * step;
    text.Op("aten::mm", at, 4000 * slower).Op(kBackwardOp, at + 4000 * slower, 6000 * slower);
    return 10'000 * slower;
  });
  EXPECT_THAT(Report("findings", {job}, "kind"), IsEmpty());
}

TEST(Drift, ACallToAnotherRankIsNoCauseOfOne) {
  const auto slowing = [](std::string_view op) {
    const TraceText job = PhasedLoop(12, [=](TraceText& text, int step, double at) {
      const double length = step < 6 ? 100 : 4500;
      text.Op(op, at + Train(text, at), length);
      return 10'000 + length;
    });
    return Report("findings", {job}, "kind");
  };
  EXPECT_THAT(slowing("aten::cat"), ElementsAre("drift"));
  EXPECT_THAT(slowing("c10d::recv_"), IsEmpty());
}

TEST(Drift, RunningTheWholeSequenceAgainIsToldToUseACache) {
  const auto generating = [](bool has_cache) {
    return PhasedLoop(8, [=](TraceText& text, int step, double at) {
      text.Op(
          "aten::linear", at, 5000,
          fmt::format(R"("Input Dims": [[1, {}, 64], [32, 64]], "Input type": ["float", "float"])",
                      has_cache ? 1 : 100 + step));
      return 5000;
    });
  };
  EXPECT_THAT(Report("findings", {generating(false)}, "kind message advice"),
              ElementsAre(AllOf(HasSubstr("100 rows at first and 107"), HasSubstr("KV cache"))));
  EXPECT_THAT(Report("findings", {generating(true)}, "kind"), IsEmpty());
}

TEST(Drift, ProductsThatGrowEvenlyInDecodingShowAMissingCacheWithoutShapes) {
  const auto generating = [](std::string_view op, bool in_one_jump) {
    TraceText text;
    double at = 1;
    for (int step = 0; step < 24; ++step) {
      const double growth = in_one_jump ? (step < 12 ? 0 : 7000) : 400 * step;
      text.Step(step, at, 12'000 + growth)
          .Op(op, at, 10'000 + growth)
          .Op("aten::gelu", at + 10'000 + growth, 2000);
      at += 12'000 + growth;
    }
    return Report("findings", {text}, "kind advice");
  };
  EXPECT_THAT(generating("aten::addmm", false), ElementsAre(HasSubstr("drift Use a KV cache")));
  EXPECT_THAT(generating("aten::addmm", true), IsEmpty());
  EXPECT_THAT(generating("aten::bmm", false), IsEmpty());
}

TEST(Startup, IsNamedAndKeptOutOfOtherFindings) {
  TraceText text;
  text.Op("aten::mm", 1, 900'000)
      .Call("cudaFree", 10, 800'000)
      .Kernel("gemm", 899'990, 900'000, 1000);
  for (int call = 0; call < 3; ++call)
    text.Op("aten::mm", 900'010 + 20 * call, 10)
        .Kernel("gemm", 900'012 + 20 * call, 901'000 + 1000 * call, 1000);
  EXPECT_THAT(Report("findings", {text}, "kind message"),
              ElementsAre(AllOf(HasSubstr("startup "), HasSubstr("800 ms for the driver"),
                                HasSubstr("above all aten::mm"))));
}

TEST(Advice, AboutGradientsIsOnlyForJobsThatHaveThem) {
  const auto advice = [](std::string_view second_op) {
    const TraceText job = PhasedLoop(3, [=](TraceText& text, int, double at) {
      text.Op("aten::mm", at, 1000)
          .Op(second_op, at + 1000, 1000)
          .Range("gloo:all_reduce", at + 2000, 3000, "", 2);
      return 5000;
    });
    return Report("findings", {job}, "advice").at(0);
  };
  EXPECT_THAT(advice("aten::relu"), Not(HasSubstr("gradients")));
  EXPECT_THAT(advice(kBackwardOp), AllOf(HasSubstr("gradients"), Not(HasSubstr("bucket_cap_mb"))));
  EXPECT_THAT(advice("torch::distributed::reducer::mul_out"), HasSubstr("bucket_cap_mb"));
}

}  // namespace
}  // namespace stepscope
