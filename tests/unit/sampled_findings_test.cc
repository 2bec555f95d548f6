#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "sampled_text.h"

namespace stepscope {
namespace {

using testing::AllOf;
using testing::Not;

// Each step pauses in `function`, computes for 23 ms, and waits for the rest of its length.
TraceText PausingJob(const char* function, const std::function<double(int)>& pause,
                     const std::function<double(int)>& length, int steps = 24) {
  TraceText text;
  std::vector<double> starts = {1};
  for (int step = 0; step < steps; ++step) {
    const double at = starts.back();
    text.Step(step, at, length(step)).Op("aten::mm", at + pause(step), 23'000);
    if (const double busy = pause(step) + 23'000; busy < length(step))
      text.Range("gloo:all_reduce", at + busy, length(step) - busy, "", 2);
    starts.push_back(at + length(step));
  }
  AddSamples(text, starts.back(), [&](double now) {
    const auto step = static_cast<int>(std::ranges::upper_bound(starts, now) - starts.begin()) - 1;
    return Strings{kLoop, now - starts[step] < pause(step) ? function : "model.py(5): forward"};
  });
  return text;
}

TraceText PausingAlone(const char* function, const std::function<double(int)>& pause) {
  return PausingJob(function, pause, [&](int step) { return pause(step) + 23'000; });
}

std::vector<TraceText> PausingRanks(const std::function<bool(int, int)>& is_late) {
  std::vector<TraceText> ranks;
  ranks.reserve(2);
  for (int rank = 0; rank < 2; ++rank)
    ranks.push_back(PausingJob(
                        "data.py(3): fetch_shard",
                        [&](int step) { return is_late(rank, step) ? 60'000 : 0; },
                        [](int) { return 83'100; })
                        .Rank(rank));
  return ranks;
}

TEST(SampledFindings, StragglersNameTheirFunction) {
  EXPECT_THAT(Report("findings", PausingRanks([](int rank, int) { return rank == 1; }),
                     "kind rank message"),
              ElementsAre(AllOf(HasSubstr("straggler 1"), HasSubstr("in data.py(3): fetch_shard."),
                                Not(HasSubstr("samples")))));
  EXPECT_THAT(Report("findings", PausingRanks([](int rank, int step) { return rank == step % 2; }),
                     "kind message"),
              ElementsAre(AllOf(HasSubstr("rotating_straggler"), HasSubstr("fetch_shard"))));
}

TEST(SampledFindings, PeriodicWorkIsNamedThoughItsFrameBeginsInTheStepBefore) {
  const TraceText job = PausingAlone("train.py(9): save_checkpoint",
                                     [](int step) { return step % 6 == 3 ? 152'000 : 0; });
  EXPECT_THAT(Report("findings", {job}, "kind message"),
              ElementsAre(AllOf(HasSubstr("periodic_work Every 6th step"),
                                HasSubstr("for a checkpoint, in train.py(9): save_checkpoint"))));
}

// The loop is one function, so it takes as long on a rank that waits as on one that saves.
TEST(SampledFindings, ALoopThatIsOneFunctionIsKnownByItsLibraryCalls) {
  constexpr const char* kSave = "torch/serialization.py(944): save";
  const auto rank = [&](int number) {
    TraceText text;
    constexpr double kLength = 83'100;
    const double pause = number == 1 ? 60'000 : 0;
    for (int step = 0; step < 24; ++step) {
      const double at = 1 + kLength * step;
      text.Step(step, at, kLength).Op("aten::mm", at + pause, 23'000);
      text.Range("gloo:all_reduce", at + pause + 23'000, kLength - pause - 23'000, "", 2);
    }
    AddSamples(text, 24 * kLength, [&](double now) {
      return Strings{kLoop,
                     std::fmod(now, kLength) < pause ? kSave : "torch/_tensor.py(5): backward"};
    });
    return text.Rank(number);
  };
  EXPECT_THAT(Report("findings", {rank(0), rank(1)}, "kind rank message"),
              ElementsAre(AllOf(HasSubstr("straggler 1"), HasSubstr(kSave), HasSubstr(kLoop))));
  EXPECT_THAT(Report("findings",
                     {PausingAlone(kSave, [](int step) { return step % 6 == 3 ? 152'000 : 0; })},
                     "message"),
              ElementsAre(HasSubstr(fmt::format("for a checkpoint, in {}", kSave))));
}

TEST(SampledFindings, DriftNamesWhatGrows) {
  const TraceText job = PausingAlone("log.py(2): log_mean", [](int step) { return step * 4000; });
  EXPECT_THAT(Report("findings", {job}, "kind message"),
              testing::Contains(AllOf(HasSubstr("drift"), HasSubstr("in log.py(2): log_mean"))));
}

TEST(SampledFindings, DriftIsNotHiddenByARankThatIsAlwaysLate) {
  const auto kinds = [](double growth_of_rank_0) {
    const auto length = [](int step) { return 83'100.0 + step * 6000; };
    return Report(
        "findings",
        {PausingJob(
             "log.py(2): log_mean", [=](int step) { return step * growth_of_rank_0; }, length)
             .Rank(0),
         PausingJob(
             "log.py(2): log_mean", [](int step) { return 60'000 + step * 6000; }, length)
             .Rank(1)},
        "kind");
  };
  EXPECT_THAT(kinds(6000), testing::IsSupersetOf({"drift", "straggler"}));
  EXPECT_THAT(kinds(0), ElementsAre("straggler"));
}

TEST(SampledFindings, AWaitThatGrowsByHalfIsNoDriftOfTheFunctionAroundIt) {
  const TraceText job = PausingJob(
      kLoop, [](int) { return 0; }, [](int step) { return 23'100 + step * 700; });
  EXPECT_THAT(Report("findings", {job}, "kind"), Not(testing::Contains("drift")));
}

TEST(SampledFindings, ASlowStepSaysOnHowFewSamplesItRests) {
  const auto verdict = [](double pause) {
    return Report(
        "findings",
        {PausingAlone("log.py(2): flush", [&](int step) { return step == 9 ? pause : 0; })},
        "kind message advice");
  };
  EXPECT_THAT(verdict(500'000), testing::Contains(AllOf(HasSubstr("slow_step"), HasSubstr("flush"),
                                                        Not(HasSubstr("only")))));
  EXPECT_THAT(verdict(60'000),
              testing::Contains(AllOf(HasSubstr("flush"), HasSubstr("only 6 samples"))));
  EXPECT_THAT(verdict(24'000),
              testing::Contains(AllOf(HasSubstr("slow_step"), HasSubstr("Too few samples"),
                                      Not(HasSubstr("flush")), Not(HasSubstr("with_stack")))));
}

TEST(SampledFindings, DriftShowsThoughTheMachinesLoadChanges) {
  TraceText text;
  double at = 1;
  for (int step = 0; step < 24; ++step) {
    const double load = step / 6 == 2 ? 1.6 : 1;
    const double growing = load * (1000 + step * 2000);
    text.Step(step, at, growing + load * 20'000)
        .Op("aten::cat", at, growing)
        .Op("aten::mm", at + growing, load * 20'000);
    at += growing + load * 20'000;
  }
  EXPECT_THAT(Report("findings", {text}, "kind message"),
              testing::Contains(AllOf(HasSubstr("drift"), HasSubstr("aten::cat"))));
}

TEST(SampledFindings, DriftShowsThoughTheMachineSpeedsUpAsMuch) {
  TraceText text;
  double at = 1;
  for (int step = 0; step < 24; ++step) {
    const double growing = 1000 + step * 1000;
    text.Step(step, at, 60'000)
        .Op("aten::cat", at, growing)
        .Op("aten::mm", at + growing, 60'000 - growing);
    at += 60'000;
  }
  EXPECT_THAT(Report("findings", {text}, "kind lost_ns message"),
              ElementsAre(AllOf(HasSubstr("drift 12000 One part of the steps grows by 18.0 ms"),
                                HasSubstr("aten::cat"))));
}

TEST(SampledFindings, AStepThatLackedACoreBlamesNoOperator) {
  const auto kinds = [](bool was_queued) {
    TraceText text;
    double at = 1;
    for (int step = 0; step < 24; ++step) {
      const double length = step == 9 ? 60'000 : 20'000;
      const double queued = was_queued && step > 9 ? 40'000 : 0;
      text.Step(step, at, length).Op("aten::mm", at, length);
      if (step % 4 == 0)
        text.Raw(fmt::format(R"({{"ph": "i", "cat": "recorder", "name": "Recorder: thread times", )"
                             R"("pid": 9, "tid": 1, "ts": {}, )"
                             R"("args": {{"running_ns": {:.0f}, "queued_ns": {:.0f}}}}})",
                             at + 1, 1000 * (at - queued), 1000 * queued));
      at += length;
    }
    return Report("findings", {text}, "kind");
  };
  EXPECT_THAT(kinds(false), ElementsAre("slow_step"));
  EXPECT_THAT(kinds(true), IsEmpty());
}

}  // namespace
}  // namespace stepscope
