#include "base/error.h"
#include "export/cut.h"
#include "facts/steps/carried_steps.h"
#include "support.h"
#include "workspace/choice.h"
#include "workspace/summary.h"
#include "write/kineto.h"

namespace stepscope {
namespace {

using testing::ContainsRegex;
using testing::Not;

stepscope::Run RunOf(const std::vector<TraceText>& ranks, const Query& query = {}) {
  std::vector<DigestPtr> digests;
  digests.reserve(ranks.size());
  for (const TraceText& text : ranks)
    digests.push_back(MakeDigest(text.Read(), query, PartsFor(SummaryTables()), 1));
  return {"run", std::move(digests)};
}

std::string SummaryOf(const TraceText& text, const Query& query = {}) {
  const stepscope::Run run = RunOf({text}, query);
  Terminal terminal;
  terminal.width = 100;
  return Summarize({&run, 1}, query, terminal);
}

// Start-up, a first step of the given length, and three of 100 with a kernel of 40 each.
TraceText WithFirstStep(double length) {
  TraceText text;
  text.Op("start_up", 1, 900).Kernel("fill", 2, 5, 800);
  text.Step(0, 1000, length).Op("tune", 1001, 90).Kernel("trial", 1002, 1005, 80);
  for (int step = 1; step < 4; ++step) {
    const double start = 900 + length + 100 * step;
    text.Step(step, start, 100).Op("mm", start + 1, 9).Kernel("gemm", start + 2, start + 5, 40);
  }
  return text;
}

TEST(Headlines, CoverTheSteadyStepsAlone) {
  EXPECT_THAT(Report("runs", {WithFirstStep(5000)}, "steps warm_up_steps step_ns gpu_utilization"),
              ElementsAre("3 1 100 0.4"));
  const std::string summary = SummaryOf(WithFirstStep(5000));
  EXPECT_THAT(summary, HasSubstr("busy 40.0%"));
  EXPECT_THAT(summary, ContainsRegex("  mm +40.0 µs +100.0% +1 call"));
  EXPECT_THAT(summary, ContainsRegex("  gemm +40.0 µs +100.0% +1 call"));
}

TEST(Headlines, AWarmUpThatIsChosenAloneIsShownButNotJudged) {
  const std::string summary = SummaryOf(WithFirstStep(5000), OfSteps("0"));
  EXPECT_THAT(summary, ContainsRegex("  trial +80.0 µs +100.0%"));
  EXPECT_THAT(summary, Not(HasSubstr("nothing stands out")));
}

TEST(Headlines, AJobWhoseKernelsAreAllLostIsNotCalledWell) {
  TraceText text;
  for (int step = 0; step < 3; ++step) {
    const double at = 1 + 100 * step;
    text.Step(step, at, 100).Op("aten::mm", at, 100).Call("cudaLaunchKernel", at + 1, 5);
  }
  EXPECT_THAT(SummaryOf(text), HasSubstr("none, since the kernels that the job launched"));
}

TEST(Headlines, OneRanksWarmUpIsEveryRanks) {
  EXPECT_THAT(
      Report("ranks", {WithFirstStep(125).Rank(0), WithFirstStep(115).Rank(1)}, "steps step_ns"),
      ElementsAre("3 100", "3 100"));
}

TEST(Headlines, UtilizationIsOfTheStepAndBusyOfTheDevicesSpan) {
  const TraceText text =
      TraceText().Step(1, 1, 1000).Kernel("a", 2, 10, 8).Kernel("b", 4, 12, 8, 8);
  EXPECT_THAT(Report("runs", {text}, "gpu_busy gpu_utilization"), ElementsAre("1 0.01"));
}

TEST(Headlines, RangesThatStraddleShareTheirTime) {
  const TraceText text =
      TraceText().Range("all", 10, 100).Range("a", 20, 60).Range("b", 30, 70).Op("mm", 40, 10);
  EXPECT_THAT(Report("ops", {text}, "name host_self_ns"),
              ElementsAre("b 60", "all 20", "a 10", "mm 10"));
}

TEST(Headlines, CollectivesGoByTheirNames) {
  TraceText text = TraceText().Step(1, 1, 200);
  text.Op("record_param_comms", 2, 5, R"("Collective name": "allreduce")")
      .Kernel("ncclDevKernel_Generic", 3, 10, 30);
  text.Op("record_param_comms", 50, 9)
      .Range("nccl:all_gather", 51, 5)
      .Kernel("ncclDevKernel_Generic", 52, 60, 10);
  const std::string summary = SummaryOf(text);
  EXPECT_THAT(summary, ContainsRegex("  all_reduce +30.0 µs +75.0%"));
  EXPECT_THAT(summary, ContainsRegex("  all_gather +10.0 µs +25.0%"));
  EXPECT_THAT(summary, Not(HasSubstr("record_param_comms")));
}

TEST(CutSteps, AFirstInferredOneThatLacksThePythonBeforeItsCallsIsCut) {
  for (const int python : {15, 80}) {
    TraceText text;
    for (int i = 1; i < 5; ++i)
      text.Op("a", 100 * i + python, 2)
          .Op("b", 100 * i + 90, 2)
          .Range("Optimizer.step#SGD.step", 100 * i + 95, 5);
    EXPECT_THAT(Report("steps", {text}, "is_cut"), ElementsAre("1", "0", "0", "0")) << python;
  }
}

// A side stream runs at once, while the main one stands still for 5 ms.
TraceText& AddQueuedWork(TraceText& text) {
  return text.Step(1, 10, 30)
      .Kernel("side", 11, 15, 5, 8)
      .Kernel("a", 20, 5020, 50)
      .Kernel("b", 25, 5080, 40);
}

TEST(MissingWork, IsNeitherIdleNorTheSteps) {
  TraceText text;
  AddQueuedWork(text);
  EXPECT_THAT(Report("runs", {text}, "step_ns gpu_utilization"), ElementsAre("100 0.9"));
  EXPECT_THAT(Report("gpu", {text}, "idle_ns missing_ns"), ElementsAre("10 5000"));
  EXPECT_THAT(Report("idle", {text}, "total_ns"), ElementsAre("10"));
  EXPECT_THAT(Report("defects", {text}, "kind"), testing::Contains("queued_behind_missing_work"));
  EXPECT_THAT(SummaryOf(text), HasSubstr("5.01 ms queued behind"));
}

TEST(MissingWork, IsNotAssumedOfADeviceThatWasSeenToDrain) {
  TraceText text = TraceText().Call("cudaDeviceSynchronize", 1, 2);
  EXPECT_THAT(Report("steps", {AddQueuedWork(text)}, "duration_ns"), ElementsAre("5110"));
}

TEST(MissingWork, IsNotAssumedOfALateLaunchOrALateClock) {
  const TraceText late_launch = TraceText().Step(1, 1, 20000).Kernel("a", 9000, 12000, 5);
  EXPECT_THAT(Report("steps", {late_launch}, "duration_ns"), ElementsAre("20000"));
  TraceText late_clock = TraceText().Step(1, 1, 20000).Kernel("a", 10, 3010, 5);
  late_clock.Call("cudaDeviceSynchronize", 5000, 2).Kernel("b", 6000, 9000, 5);
  EXPECT_THAT(Report("steps", {late_clock}, "duration_ns"), ElementsAre("20000"));
}

std::vector<Step> ReadBack(const TraceText& text, const Extent& extent) {
  const Trace trace = text.Read();
  const Facts facts(trace, {}, 1);
  const std::vector<bool> kept = Cut(facts, extent);
  std::string json;
  WriteKineto(
      trace, kept, [&](std::string_view bytes) { json += bytes; },
      std::pair(std::string(kCarriedStepsKey), CarrySteps(facts, extent, kept)));
  return FindSteps(ReadText(json), "").steps;
}

TEST(ExportedSteps, ReadBackWithTheirNumbersAndTimes) {
  for (const bool has_marks : {true, false}) {
    // The device falls behind by 50 in each step.
    TraceText text;
    for (int i = 0; i < 5; ++i) {
      if (has_marks) text.Step(i, 100 * i + 1, 100);
      text.Op("mm", 100 * i + 2, 9)
          .Kernel("gemm", 100 * i + 3, 150 * i + 5, 150)
          .Op("add", 100 * i + 20, 5);
      text.Range("Optimizer.step#SGD.step", 100 * i + 95, 5);
    }
    Strings steps;
    for (const Step& step : ReadBack(text, OfSteps("2,4").extent))
      steps.push_back(fmt::format("{} {} {}", step.number, step.span.Length(), step.is_cut));
    EXPECT_THAT(steps, ElementsAre("2 150000 false", "4 150000 false")) << has_marks;
  }
}

TEST(ExportedSteps, OfOnePhaseKeepItAndTheirBatches) {
  TraceText text;
  for (int i = 0; i < 4; ++i) {
    text.Range(i % 2 == 0 ? "step[EXTEND bs=1 toks=9]" : "step[DECODE bs=3]", 100 * i, 50)
        .Op(i % 2 == 0 ? "of_prefill" : "of_decode", 100 * i + 60, 5);
  }
  const Extent decodes{.phase = Phase::kDecode};
  Strings steps;
  for (const Step& step : ReadBack(text, decodes)) {
    steps.push_back(fmt::format("{} {} {} {} {}", step.number, step.span.Length(),
                                NameOf(step.phase), step.requests.value_or(0),
                                step.tokens.value_or(0)));
  }
  EXPECT_THAT(steps, ElementsAre("1 100000 decode 3 3", "3 65000 decode 3 3"));
  const Trace trace = text.Read();
  const std::vector<bool> kept = Cut(Facts(trace, {}, 1), decodes);
  EXPECT_TRUE(kept[Named(trace, "of_decode")]);
  EXPECT_FALSE(kept[Named(trace, "of_prefill")]);
}

TEST(ExportedSteps, FromBeforePhasesStillOpen) {
  const TraceText text =
      TraceText()
          .Op("mm", 1, 1)
          .Metadata(
              R"("stepscopeSteps": {"marker": "", "inferred_from": "", "calls": 1, "steps": [{"number": 7,
      "source": "mark", "thread": "1", "host_start_ns": 0, "host_end_ns": 5000, "is_cut": false,
      "missing_from_ns": 0, "missing_until_ns": 0, "is_warm_up": false}]})");
  EXPECT_THAT(Report("steps", {text}, "step phase tokens"), ElementsAre("7 null null"));
}

TEST(JobSteps, PairAServersRanksThoughOneBeganRecordingLater) {
  std::vector<TraceText> ranks = {TraceText().Rank(0), TraceText().Rank(1)};
  for (int rank = 0; rank < 2; ++rank) {
    for (int i = rank; i < 4; ++i) {
      const int start = 1000 * i + 20 * rank;
      ranks[rank].Range("step[DECODE bs=3]", start, 50).Kernel("mm", start + 1, start + 5, 900);
    }
  }
  EXPECT_EQ(RunOf(ranks).job_steps, 4);
}

TEST(ExportedSteps, AreCutIfARangeHoldsOnlyAPart) {
  const std::vector<Step> steps =
      ReadBack(WithFirstStep(100), {.range = Interval{1'150'000, 1'300'000}});
  ASSERT_EQ(steps.size(), 2);
  EXPECT_TRUE(steps[0].is_cut);
  EXPECT_FALSE(steps[1].is_cut);
}

TEST(Choice, EachRankAndStepMustExist) {
  const stepscope::Run run = RunOf({WithFirstStep(100).Rank(0), WithFirstStep(100).Rank(1)});
  const auto check = [&](const char* ranks, const char* steps) {
    CheckChoice({&run, 1}, {.files = {.ranks = Selection::Parse(ranks)},
                            .extent = {.steps = Selection::Parse(steps)}});
  };
  EXPECT_NO_THROW(check("0,1", "0,2-99"));
  EXPECT_THROW(check("0,2", ""), Error);
  EXPECT_THROW(check("", "1,4"), Error);
  EXPECT_THROW(check("", "1,5-9"), Error);
}

}  // namespace
}  // namespace stepscope
