#include "support.h"
#include "symptoms/evidence.h"
#include "trace/recorder_marks.h"

namespace stepscope {
namespace {

// CPU steps of the given milliseconds: 5 in an operator and the rest in `extra`.
TraceText Steps(const std::vector<int>& lengths, std::string_view extra = "checkpoint") {
  TraceText text;
  double at = 1;
  int number = 0;
  for (const int length : lengths) {
    text.Step(number++, at, length * 1000)
        .Op("aten::mm", at, 5000)
        .Op(extra, at + 5000, (length - 5) * 1000);
    at += length * 1000;
  }
  return text;
}

TEST(Findings, ASlowStepIsNamedWithWhatGrewInIt) {
  EXPECT_THAT(Report("findings", {Steps({10, 10, 40, 10, 10})}, "kind step lost_ns message"),
              ElementsAre(testing::AllOf(HasSubstr("slow_step 2 6000"),
                                         HasSubstr("30.0 ms more in \"checkpoint\""))));
}

TEST(Findings, NoiseAndASlowFirstOrCutLastStepAreNone) {
  EXPECT_THAT(Report("findings", {Steps({90, 10, 12, 9, 11, 10})}, "kind"), IsEmpty());
  EXPECT_THAT(
      Report(
          "findings",
          {Steps({10, 10, 10, 10}).Range("ProfilerStep#4", 40001, 90000, R"("finished": false)")},
          "kind"),
      IsEmpty());
}

TEST(Findings, ASecondStepThatIsStillWarmingUpIsNone) {
  EXPECT_THAT(Report("findings", {Steps({400, 60, 10, 10, 10, 10})}, "kind"), IsEmpty());
  EXPECT_THAT(Report("findings", {Steps({10, 60, 10, 10, 10, 10})}, "kind"),
              ElementsAre("slow_step"));
}

TEST(Findings, OnTheHostAFewStepsOfAnUnsteadyMachineAreNone) {
  // Two of forty steps take so many times as long in each of their two operators.
  const auto kinds = [](double product, double other) {
    TraceText text;
    double at = 1;
    for (int step = 0; step < 40; ++step) {
      const bool is_slow = step == 11 || step == 27;
      const double first = 9000 * (is_slow ? product : 1);
      const double second = 1000 * (is_slow ? other : 1);
      text.Step(step, at, first + second).Op("aten::mm", at, first).Op("flush", at + first, second);
      at += first + second;
    }
    return Report("findings", {text}, "kind");
  };
  EXPECT_THAT(kinds(2.5, 2.5), IsEmpty());
  EXPECT_THAT(kinds(1, 9), IsEmpty());
  EXPECT_THAT(kinds(1, 16), ElementsAre("slow_step"));
  EXPECT_THAT(kinds(4, 4), ElementsAre("slow_step"));
}

TEST(Findings, AShortStepIsSlowOnlyByMilliseconds) {
  const auto with_one_of = [](int microseconds) {
    TraceText text;
    double at = 1;
    int number = 0;
    for (const int length : {1000, 1000, microseconds, 1000, 1000}) {
      text.Step(number++, at, length).Op("aten::mm", at, length);
      at += length;
    }
    return text;
  };
  EXPECT_THAT(Report("findings", {with_one_of(2400)}, "kind"), IsEmpty());
  EXPECT_THAT(Report("findings", {with_one_of(3500)}, "kind"), ElementsAre("slow_step"));
}

TEST(Findings, CompilingIsOneOnlyAfterTheFirstStep) {
  const auto compiling = [](double start, const std::vector<int>& lengths) {
    return Steps(lengths).Op("entire_frame_compile", start + 5001, 29000);
  };
  EXPECT_THAT(Report("findings", {compiling(1, {40, 10, 10, 10, 10})}, "kind"), IsEmpty());
  EXPECT_THAT(Report("findings", {compiling(20001, {10, 10, 40, 10, 10})}, "kind lost_ns"),
              ElementsAre("recompilation 5800"));
}

TEST(Findings, AFunctionsFirstCompilationIsNoneInAnyStep) {
  const auto running = [](std::string_view region) {
    return Report("findings",
                  {Steps({10, 10, 40, 10, 10})
                       .Op("entire_frame_compile", 25'002, 29'000)
                       .Op(region, 55'000, 100)},
                  "kind");
  };
  EXPECT_THAT(running("Torch-Compiled Region: 0/0"), ElementsAre("startup"));
  EXPECT_THAT(running("Torch-Compiled Region: 0/1"), ElementsAre("recompilation"));
}

// Each step loads for `loading` milliseconds, computes for 5, and ends at 21 with an all-reduce.
TraceText Rank(int rank, int loading) {
  TraceText text = TraceText().Rank(rank);
  for (int step = 0; step < 4; ++step) {
    const double at = 1 + 21'000 * step;
    text.Step(step, at, 21'000)
        .Range("enumerate(DataLoader)#x", at, loading * 1000)
        .Op("aten::mm", at + loading * 1000, 5000)
        .Range("gloo:all_reduce", at + loading * 1000 + 5000, (16 - loading) * 1000, "", 2);
  }
  return text;
}

TEST(Findings, WaitingForAStragglerIsCountedOnce) {
  EXPECT_THAT(
      Report("findings", {Rank(0, 0), Rank(1, 15), Rank(2, 0)}, "kind rank lost_ns message"),
      ElementsAre(testing::AllOf(HasSubstr("straggler 1 15000"), HasSubstr("data loader"))));
}

TEST(Findings, WhatAllRanksShareIsNoStraggler) {
  EXPECT_THAT(Report("findings", {Rank(0, 15), Rank(1, 15)}, "kind ranks lost_ns"),
              ElementsAre("data_loading 2 15000"));
  EXPECT_THAT(Report("findings", {Rank(0, 0), Rank(1, 0)}, "kind lost_ns"),
              ElementsAre("exposed_comm 16000"));
}

TEST(Findings, AShareIsOfTheStepsThatLostTheTime) {
  EXPECT_THAT(Report("findings",
                     {Steps({20, 20, 20}, "enumerate(DataLoader)#x").Rank(0),
                      Steps({6, 6, 6}).Rank(1), Steps({6, 6, 6}).Rank(2)},
                     "kind share message"),
              ElementsAre(testing::AllOf(HasSubstr("data_loading 0.75"), HasSubstr("(75.0%)"))));
}

TEST(Findings, ARankThatIsALittleLateOrALittleExposedIsNone) {
  const auto rank = [](int number, double work, double length) {
    TraceText text = TraceText().Rank(number);
    for (int step = 0; step < 4; ++step) {
      const double at = 1 + length * step;
      text.Step(step, at, length)
          .Op("aten::mm", at, 8800)
          .Op("aten::sort", at + 8800, work - 8800)
          .Range("gloo:all_reduce", at + work, length - work, "", 2);
    }
    return text;
  };
  EXPECT_THAT(Report("findings", {rank(0, 9300, 10'000), rank(1, 9900, 10'000)}, "kind lost_ns"),
              ElementsAre("straggler 600"));
  EXPECT_THAT(Report("findings", {rank(0, 9500, 10'000), rank(1, 9900, 10'000)}, "kind"),
              IsEmpty());
  EXPECT_THAT(Report("findings", {rank(0, 8900, 10'600), rank(1, 8900, 10'600)}, "kind lost_ns"),
              ElementsAre("exposed_comm 1700"));
  EXPECT_THAT(Report("findings", {rank(0, 8900, 10'000), rank(1, 8900, 10'000)}, "kind"),
              IsEmpty());
  EXPECT_THAT(Report("findings", {rank(0, 9100, 10'000), rank(1, 9100, 10'000)}, "kind"),
              IsEmpty());
}

// A rank whose second step, from 1 ms on, is still in `call` when the recorder writes at 3 s.
TraceText Stopped(int rank, std::string_view call, std::string_view mark) {
  constexpr std::string_view kOpen = R"("finished": false)";
  return TraceText()
      .Rank(rank)
      .Step(0, 1, 999)
      .Range("ProfilerStep#1", 1000, 3e6, kOpen)
      .Range(call, 1000, 3e6, kOpen)
      .Raw(fmt::format(R"({{"ph": "i", "name": "{}", "pid": 9, "tid": 1, "ts": 3001000}})", mark));
}

TEST(Findings, AHangNamesTheRankThatNeverCame) {
  EXPECT_THAT(
      Report("findings",
             {Stopped(0, "gloo:all_reduce", kStalledMark), Stopped(1, "load", kStalledMark)},
             "kind rank message"),
      ElementsAre("hang 1 Step 1 has not ended after 3.00 s. Rank 0 waits in gloo:all_reduce. Rank "
                  "1 never arrived. Rank 1 is in \"load\" for 3.00 s."));
  EXPECT_THAT(Report("findings",
                     {Stopped(0, "gloo:all_reduce", "saved"), Stopped(1, "load", "saved")}, "kind"),
              IsEmpty());
}

TEST(Findings, ACrashIsNoOrderlyExit) {
  EXPECT_THAT(
      Report("findings", {Stopped(0, "load", kDiedMark)}, "kind message"),
      ElementsAre("crash In step 1, rank 0 crashed or was killed. It was in \"load\" for 3.00 s."));
  EXPECT_THAT(Report("findings", {Stopped(0, "load", kExitedMark)}, "kind"), IsEmpty());
}

// Two steps of 20 ms from `first` on, which each load for `loading` milliseconds.
TraceText Window(int rank, int first, int loading) {
  TraceText text = TraceText().Rank(rank);
  for (int step = first; step < first + 2; ++step)
    text.Step(step, 1 + 20'000 * step, 20'000)
        .Range("enumerate(DataLoader)#x", 1 + 20'000 * step, loading * 1000);
  return text;
}

TEST(Evidence, MergesAcrossWindowsAndPointsAtTheWorst) {
  EXPECT_THAT(
      Report("findings", {Window(0, 0, 1), Window(0, 10, 11)}, "window step lost_ns message"),
      ElementsAre(testing::AllOf(HasSubstr("1 11 6000"), HasSubstr("takes up to 11.0 ms"))));
}

TEST(Evidence, MergesAcrossRanks) {
  const std::vector<TraceText> ranks = {Window(0, 0, 4), Window(1, 0, 9)};
  EXPECT_THAT(Report("findings", ranks, "rank ranks lost_ns"), ElementsAre("1 2 9000"));
  EXPECT_THAT(Report("evidence", ranks, "kind key value unit"),
              testing::Contains("data_loading slowest_fetch_ns 9e+06 duration"));
}

TEST(Evidence, CombinesEachMeasureByItsRule) {
  constexpr Measure kMean{"mean", Unit::kCount, Combine::kPerStep};
  constexpr Measure kLeast{"least", Unit::kCount, Combine::kMin};
  constexpr Measure kOwn{"own"};
  const auto evidence = [&](int steps, int value) {
    Evidence made(steps);
    for (const Measure& measure : {kMean, kLeast, kOwn}) made.Add(measure, value);
    return made;
  };
  Evidence merged = evidence(1, 30);
  merged.Merge(evidence(3, 10));
  EXPECT_EQ(std::tuple(merged.Integer(kMean), merged.Integer(kLeast), merged.Integer(kOwn)),
            std::tuple(10, 10, 30));
}

TEST(Findings, TheChoiceOfStepsApplies) {
  EXPECT_THAT(Report("findings", {Steps({10, 10, 10, 10, 10, 40, 10})}, "kind", OfSteps("1-4")),
              IsEmpty());
  EXPECT_THAT(Report("findings", {Rank(0, 0), Rank(1, 15)}, "step lost_ns", OfSteps("2")),
              ElementsAre("2 15000"));
}

}  // namespace

}  // namespace stepscope
