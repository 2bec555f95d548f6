#include <fmt/format.h>

#include <cmath>

#include "sampled_text.h"

namespace stepscope {
namespace {

using testing::AllOf;
using testing::Not;

constexpr const char* kFetch = "torch/utils/data/_utils/fetch.py(47): fetch";
constexpr const char* kWorkerLoop = "torch/utils/data/_utils/worker.py(227): _worker_loop";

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

// Steps of 100 ms, each with a fetch and 50 ms in a Python function. Times are in microseconds.
Strings WithSlowPython(double fetch, double worker_busy) {
  TraceText text;
  for (int step = 0; step < 10; ++step) {
    const double at = 1 + step * 100'000;
    text.Step(step, at, 100'000)
        .Range("enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__", at, fetch)
        .Op("aten::mm", at + fetch + 50'000, 50'000 - fetch);
  }
  NameThread(text, 5, "loader worker 0");
  AddSamples(text, 1e6, [&](double now) {
    const double within = std::fmod(now, 100'000) - fetch;
    return within > 0 && within < 50'000 ? Strings{kLoop, "log.py(2): flush"} : Strings{kLoop};
  });
  AddSamples(
      text, 1e6,
      [&](double now) {
        return std::fmod(now, 100'000) < worker_busy
                   ? Strings{kLoop, kWorkerLoop, kFetch, "data.py(7): __getitem__"}
                   : Strings{kLoop, kWorkerLoop, "multiprocessing/queues.py(9): get"};
      },
      5);
  return Report("findings", {text}, "kind lost_ns message");
}

TEST(SampledLoading, BusyWorkersLeaveLittleToOtherCures) {
  EXPECT_THAT(WithSlowPython(30'000, 90'000),
              ElementsAre(HasSubstr("data_loading 30000"),
                          AllOf(HasSubstr("python_overhead"), HasSubstr("for 50.0 ms"),
                                HasSubstr("Until data_loading is cured, at most 10.0 ms"))));
}

TEST(SampledLoading, WorkersThatJustKeepUpAreTheNextLimit) {
  EXPECT_THAT(WithSlowPython(200, 90'000),
              ElementsAre(HasSubstr("Until data_loading is cured, at most 10.0 ms"),
                          HasSubstr("data_loading 200 ")));
  EXPECT_THAT(WithSlowPython(200, 30'000),
              ElementsAre(AllOf(HasSubstr("python_overhead"), Not(HasSubstr("Until")))));
}

TEST(SampledLoading, IdleWorkersAreNot) {
  EXPECT_THAT(WithTwoWorkers(20'000), ElementsAre(AllOf(HasSubstr("busy only 20.0%"),
                                                        HasSubstr("More workers would not help"))));
}

TEST(SampledLoading, WorkersThatRestAreTooFewIfTheirWorkExceedsTheCuredStep) {
  EXPECT_THAT(WithTwoWorkers(50'000),
              ElementsAre(AllOf(HasSubstr("Raise num_workers to 5 "), HasSubstr("prefetch_factor"),
                                Not(HasSubstr("would not help")))));
}

TEST(SampledLoading, HandingOverAReadyBatchMustCostMoreToBeAFinding) {
  const auto kinds = [](double step_length, double fetch) {
    TraceText text;
    for (int step = 0; step < 20; ++step) {
      const double at = 1 + step * step_length;
      text.Step(step, at, step_length)
          .Range("enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__", at, fetch)
          .Op("aten::mm", at + fetch, step_length - fetch);
    }
    NameThread(text, 5, "loader worker 0");
    AddSamples(
        text, 20 * step_length,
        [](double) {
          return Strings{kLoop, kWorkerLoop};
        },
        5);
    return Report("findings", {text}, "kind");
  };
  EXPECT_THAT(kinds(30'000, 2000), IsEmpty());
  EXPECT_THAT(kinds(30'000, 4000), ElementsAre("data_loading"));
  EXPECT_THAT(kinds(300'000, 20'000), ElementsAre("data_loading"));
}

TEST(SampledLoading, NoWorkerHelpsASlowSampler) {
  TraceText text = WaitingForBatches("SingleProcess");
  AddSamples(text, 1e6, [](double now) {
    return std::fmod(now, 100'000) < 80'000
               ? Strings{kLoop, "torch/utils/data/dataloader.py(714): _next_index"}
               : Strings{kLoop};
  });
  EXPECT_THAT(Report("findings", {text}, "message advice"),
              ElementsAre(AllOf(HasSubstr("Its sampler"), HasSubstr("80.0 ms per step."),
                                Not(HasSubstr("num_workers")))));
}

// Every third step starts workers for 60 ms, and then waits 30 ms for their first batch.
TEST(SampledLoading, StartingWorkersForEachEpochIsNoPeriodicWork) {
  TraceText text;
  for (int step = 0; step < 24; ++step) {
    const int epoch = step / 3;
    const double at = 1 + epoch * 210'000 + (step % 3 == 0 ? 0 : 90'000 + step % 3 * 40'000);
    const double wait = step % 3 == 0 ? 90'000 : 0;
    text.Step(step, at, wait + 40'000).Op("aten::mm", at + wait, 40'000);
    if (wait > 0)
      text.Range("enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__", at + 60'000,
                 30'000);
  }
  AddSamples(text, 8 * 210'000, [](double now) {
    return std::fmod(now, 210'000) < 60'000
               ? Strings{kLoop, "torch/utils/data/dataloader.py(433): _get_iterator"}
               : Strings{kLoop};
  });
  EXPECT_THAT(
      Report("findings", {text}, "kind message advice"),
      ElementsAre(AllOf(HasSubstr("data_loading"), HasSubstr("started again for each epoch"),
                        HasSubstr("persistent_workers=True"))));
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

}  // namespace
}  // namespace stepscope
