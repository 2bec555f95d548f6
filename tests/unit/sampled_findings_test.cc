#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "support.h"
#include "trace/recorder_marks.h"

namespace stepscope {
namespace {

using testing::AllOf;
using testing::Not;

constexpr double kTick = 10'000;
constexpr const char* kLoop = "train.py(1): train";
constexpr const char* kFetch = "torch/utils/data/_utils/fetch.py(47): fetch";
constexpr const char* kWorkerLoop = "torch/utils/data/_utils/worker.py(227): _worker_loop";

// Samples `stack_at`, outermost first, as the recorder does. A hung thread's last stack is open.
void AddSamples(TraceText& text, double end, const std::function<Strings(double)>& stack_at,
                int thread = 1, bool is_open = false) {
  struct Frame {
    std::string name;
    double start = 0;
    int samples = 0;
  };
  std::vector<Frame> open;
  const auto close = [&](std::size_t kept, double at, std::string_view more) {
    for (std::size_t depth = kept; depth < open.size(); ++depth)
      text.Span("python_function", open[depth].name, open[depth].start, at - open[depth].start,
                fmt::format(R"("sampled": true, "samples": {}{})", open[depth].samples, more),
                thread);
    open.resize(kept);
  };
  double edge = 1;
  while (edge + kTick <= end + 1) {
    const Strings stack = stack_at(edge + kTick / 2);
    std::size_t same = 0;
    while (same < std::min(open.size(), stack.size()) && open[same].name == stack[same]) ++same;
    close(same, edge, "");
    for (; same < stack.size(); ++same) open.push_back({stack[same], edge});
    for (Frame& frame : open) ++frame.samples;
    edge += kTick;
  }
  close(0, edge, is_open ? R"(, "finished": false, "line": 42)" : "");
}

void NameThread(TraceText& text, int thread, std::string_view name) {
  text.Raw(fmt::format(
      R"({{"ph": "M", "name": "thread_name", "pid": 9, "tid": {}, "args": {{"name": "{}"}}}})",
      thread, name));
}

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

// Steps of 100 ms that wait 80 ms for a batch.
TraceText WaitingForBatches(std::string_view loader) {
  TraceText text;
  for (int step = 0; step < 10; ++step) {
    const double at = 1 + step * 100'000;
    text.Step(step, at, 100'000)
        .Range(fmt::format("enumerate(DataLoader)#_{}DataLoaderIter.__next__", loader), at, 80'000)
        .Op("aten::mm", at + 80'000, 20'000);
  }
  return text;
}

Strings WithTwoWorkers(double busy_for) {
  TraceText text = WaitingForBatches("MultiProcessing");
  for (const int worker : {0, 1}) {
    NameThread(text, 5 + worker, fmt::format("loader worker {}", worker));
    AddSamples(
        text, 1e6,
        [&](double now) {
          const double within = std::fmod(now, 100'000);
          if (within > busy_for)
            return Strings{kLoop, kWorkerLoop, "multiprocessing/queues.py(9): get"};
          Strings stack = {kLoop, kWorkerLoop, kFetch, "data.py(7): __getitem__"};
          if (within > 10'000) stack.emplace_back("data.py(2): decode");
          return stack;
        },
        5 + worker);
  }
  EXPECT_THAT(Report("stacks", {text}, "name"), Not(testing::Contains(kLoop)));
  return Report("findings", {text}, "kind message advice");
}

TEST(SampledLoading, BusyWorkersAreTooFew) {
  EXPECT_THAT(
      WithTwoWorkers(100'000),
      ElementsAre(AllOf(HasSubstr("data_loading"), HasSubstr("2 workers are busy 100"),
                        HasSubstr("90.0% is in data.py(2): decode, under data.py(7): __getitem__"),
                        HasSubstr("Raise num_workers to 10 "))));
}

TEST(SampledLoading, BusyWorkersLeaveLittleToOtherCures) {
  TraceText text;
  for (int step = 0; step < 10; ++step) {
    const double at = 1 + step * 100'000;
    text.Step(step, at, 100'000)
        .Range("enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__", at, 30'000)
        .Op("aten::mm", at + 80'000, 20'000);
  }
  NameThread(text, 5, "loader worker 0");
  AddSamples(text, 1e6, [](double now) {
    const double within = std::fmod(now, 100'000);
    return within > 30'000 && within < 80'000 ? Strings{kLoop, "log.py(2): flush"} : Strings{kLoop};
  });
  AddSamples(
      text, 1e6,
      [](double now) {
        return std::fmod(now, 100'000) < 90'000
                   ? Strings{kLoop, kWorkerLoop, kFetch, "data.py(7): __getitem__"}
                   : Strings{kLoop, kWorkerLoop, "multiprocessing/queues.py(9): get"};
      },
      5);
  EXPECT_THAT(Report("findings", {text}, "kind lost_ns message"),
              ElementsAre(HasSubstr("data_loading 30000"),
                          AllOf(HasSubstr("python_overhead"), HasSubstr("for 50.0 ms"),
                                HasSubstr("Until data_loading is cured, at most 10.0 ms"))));
}

TEST(SampledLoading, IdleWorkersAreNot) {
  EXPECT_THAT(WithTwoWorkers(20'000), ElementsAre(AllOf(HasSubstr("busy only 20.0%"),
                                                        HasSubstr("More workers would not help"))));
}

TEST(SampledLoading, WithoutWorkersTheMainThreadTells) {
  TraceText text = WaitingForBatches("SingleProcess");
  AddSamples(text, 1e6, [](double now) {
    return std::fmod(now, 100'000) < 80'000 ? Strings{kLoop, kFetch, "data.py(7): __getitem__"}
                                            : Strings{kLoop};
  });
  EXPECT_THAT(
      Report("findings", {text}, "message advice"),
      ElementsAre(AllOf(HasSubstr("is in data.py(7): __getitem__."), HasSubstr("num_workers=4,"))));
}

// The samples miss the short operator, which lies within the rough edge of the long one's function.
TraceText ShortAndLongOperator() {
  TraceText text;
  text.Op("aten::item", 101'000, 100).Op("aten::mm", 103'000, 36'000);
  AddSamples(text, 300'000, [](double now) {
    return now > 103'000 && now < 139'000 ? Strings{kLoop, "m.py(1): forward"} : Strings{kLoop};
  });
  return text;
}

TEST(SampledTables, AnOperatorIsNotPutUnderANeighbour) {
  EXPECT_THAT(
      Report("ops", {ShortAndLongOperator()}, "name stack", GroupedBy("stack")),
      ElementsAre("aten::mm train.py(1): train;m.py(1): forward", "aten::item train.py(1): train"));
}

TEST(SampledTables, StacksCountSamplesAndNoCalls) {
  EXPECT_THAT(Report("stacks", {ShortAndLongOperator()}, "name calls samples host_self_ns"),
              ElementsAre("train.py(1): train null 30 260000", "m.py(1): forward null 4 40000"));
  EXPECT_THAT(Report("modules", {ShortAndLongOperator()}, "path"), IsEmpty());
}

TEST(SampledTables, NoStepsAreInferredFromSamples) {
  TraceText text;
  text.Op("aten::mm", 1, 1e6);
  AddSamples(text, 1e6, [](double now) {
    return std::fmod(now, 100'000) < 90'000 ? Strings{kLoop, "train.py(4): training_step"}
                                            : Strings{kLoop};
  });
  EXPECT_EQ(Report("steps", {text}, "step").size(), 1);
}

// Rank 2 reads, while the others wait for it in a collective.
std::vector<TraceText> HungWithStacks() {
  std::vector<TraceText> ranks(4);
  for (int rank = 0; rank < 4; ++rank) {
    TraceText& text = ranks[rank];
    text.Rank(rank).Step(0, 1, 999).Op("aten::mm", 10, 100);
    text.Range("ProfilerStep#1", 1000, 20e6, R"("finished": false)");
    if (rank != 2) text.Range("gloo:all_reduce", 2000, 20e6 - 1000, R"("finished": false)", 2);
    text.Raw(fmt::format(R"({{"ph": "i", "name": "{}", "pid": 9, "tid": 1, "ts": 20001000}})",
                         kStalledMark));
    NameThread(text, 1, "MainThread");
    NameThread(text, 3, "uploader");
    const Strings stack = {kLoop, rank == 2 ? "data.py(3): read" : "torch/_tensor.py(5): backward"};
    AddSamples(
        text, 20e6, [&](double) { return Strings(stack); }, 1, true);
    AddSamples(
        text, 20e6, [](double) { return Strings{"threading.py(7): wait"}; }, 3, true);
  }
  return ranks;
}

TEST(LastStacks, EqualOnesAreGroupedAndTheCulpritsIsFirst) {
  EXPECT_THAT(
      Report("last_stacks", HungWithStacks(), "stack where thread function file line"),
      ElementsAre("1 rank 2 MainThread read data.py 42", "1 rank 2 MainThread train train.py 42",
                  "2 ranks 0-1, 3 MainThread backward torch/_tensor.py 42",
                  "2 ranks 0-1, 3 MainThread train train.py 42",
                  "3 ranks 0-3 uploader wait threading.py 42"));
}

TEST(LastStacks, TheHangNamesTheLineAndNoOtherTool) {
  EXPECT_THAT(
      Report("findings", HungWithStacks(), "kind message advice"),
      testing::Contains(AllOf(HasSubstr("hang"), HasSubstr("Rank 2 is in read (data.py:42)"),
                              Not(HasSubstr("py-spy")))));
}

}  // namespace
}  // namespace stepscope
