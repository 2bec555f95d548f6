#include "support.h"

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

TEST(Findings, TheChoiceOfStepsApplies) {
  EXPECT_THAT(Report("findings", {Steps({10, 10, 10, 10, 10, 40, 10})}, "kind",
                     {.steps = Selection::Parse("1-4")}),
              IsEmpty());
  EXPECT_THAT(Report("findings", {Rank(0, 0), Rank(1, 15)}, "step lost_ns",
                     {.steps = Selection::Parse("2")}),
              ElementsAre("2 15000"));
}

}  // namespace

}  // namespace stepscope
