#include <fmt/format.h>

#include "host_text.h"

namespace stepscope {
namespace {

using testing::AllOf;
using testing::Not;

TEST(GarbageCollection, IsNotTheFaultOfTheFunctionAroundIt) {
  TraceText text = Tokenizing();
  for (int step = 0; step < kHostSteps; ++step)
    text.Span("python_function", "Python GC", kHostStart + kHostStep * step + 5000, 25'000,
              R"("generation": 2)");
  EXPECT_THAT(HostSavings(text), ElementsAre("garbage_collection 25000", "python_overhead 15000"));
  EXPECT_THAT(FirstHostWords(text), AllOf(HasSubstr("in job.py(9): tokenize"),
                                          HasSubstr("full collections"), HasSubstr("gc.freeze()")));
}

// In each step `late_rank` collects for 30 ms before an all-reduce.
template <typename LateRank>
Strings KindsOfCollectingRanks(int count, LateRank late_rank) {
  std::vector<TraceText> ranks(count);
  for (int rank = 0; rank < count; ++rank) {
    ranks[rank].Rank(rank);
    for (int step = 0; step < kHostSteps; ++step) {
      const double at = kHostStart + kHostStep * step;
      const double pause = rank == late_rank(step) ? 30'000 : 0;
      ranks[rank].Step(step, at, kHostStep).Op("aten::mm", at + pause, 69'000);
      if (pause > 0) ranks[rank].Span("python_function", "Python GC", at, pause);
      ranks[rank]
          .Op("c10d::allreduce_", at + pause + 69'000, 10)
          .Range("gloo:all_reduce", at + pause + 69'010, 30'980 - pause, "", 2);
    }
  }
  return Report("findings", ranks, "kind lost_ns");
}

TEST(GarbageCollection, ExplainsRanksThatTakeTurnsButNotOneLateRank) {
  EXPECT_THAT(KindsOfCollectingRanks(20, [](int step) { return step; }),
              ElementsAre("garbage_collection 30000"));
  EXPECT_THAT(KindsOfCollectingRanks(3, [](int) { return 1; }),
              ElementsAre(testing::StartsWith("straggler")));
}

TEST(GilContention, NamesTheHolderAndSparesTheWaitingFunction) {
  TraceText text = Tokenizing();
  for (int step = 0; step < kHostSteps; ++step)
    text.Span("gil", "Waiting for the GIL", kHostStart + kHostStep * step, 40'000,
              R"("holder": 2)");
  text.Span("python_function", "job.py(20): upload", kHostStart, kHostEnd - kHostStart,
            kSampledFrame, 2)
      .Raw(
          R"json({"ph": "M", "name": "thread_name", "pid": 9, "tid": 2, "args": {"name": "thread 2 (logs)"}})json");
  EXPECT_THAT(HostSavings(text), ElementsAre("gil_contention 40000"));
  EXPECT_THAT(FirstHostWords(text), HasSubstr("\"logs\" holds it, in job.py(20): upload"));
  EXPECT_THAT(DefectKinds(text.Read()), IsEmpty());
}

TEST(GilContention, IsInferredFromPausesOfOneSwitchIntervalAfterManyOperators) {
  const auto pausing = [](int operators) {
    TraceText text;
    for (int step = 0; step < kHostSteps; ++step) {
      const double at = kHostStart + kHostStep * step;
      text.Step(step, at, kHostStep);
      for (int op = 0; op < 10; ++op)
        text.Op(fmt::format("lib::op{}", op % operators), at + 10'000 * op, 4900);
    }
    return text;
  };
  EXPECT_THAT(HostSavings(pausing(5)), ElementsAre("gil_contention 51000"));
  EXPECT_THAT(FirstHostWords(pausing(5)), HasSubstr("inferred"));
  EXPECT_THAT(HostSavings(pausing(1)), IsEmpty());
}

// The main thread is queued for this share of the time, and runs in the rest.
TraceText& WithQueue(TraceText& text, double queued, std::string_view processors,
                     double throttled = 0) {
  for (const double at : {kHostStart, kHostStart + 10 * kHostStep, kHostEnd}) {
    HostReading(text, "thread times", at,
                fmt::format(R"("running_ns": {:.0f}, "queued_ns": {:.0f})",
                            at * 1000 * (1 - queued), at * 1000 * queued));
    HostReading(text, "processors", at,
                fmt::format(R"({}, "throttled_ns": {:.0f})", processors, at * 1000 * throttled));
  }
  return text;
}

TraceText Queued(double queued, std::string_view processors, double throttled = 0) {
  TraceText text = StepsAfterPause(0, [](TraceText&, double, int) {});
  return WithQueue(text, queued, processors, throttled);
}

TEST(CpuContention, TellsTheJobsThreadsFromItsQuotaAndFromOthers) {
  const TraceText own =
      Queued(0.6, R"("cores": 2, "job_runnable_threads": 8, "intra_op_threads": 8)");
  EXPECT_THAT(HostSavings(own), ElementsAre("cpu_contention 60000"));
  EXPECT_THAT(FirstHostWords(own),
              AllOf(HasSubstr("too many threads"), HasSubstr("set_num_threads(2)")));
  EXPECT_THAT(FirstHostWords(Queued(0.5, R"("cores": 0.5, "job_runnable_threads": 1)", 0.5)),
              AllOf(HasSubstr("quota of 0.5 cores"), HasSubstr("cpu.max")));
  constexpr std::string_view kModest = R"("cores": 2, "job_runnable_threads": 1)";
  EXPECT_THAT(FirstHostWords(Queued(0.6, kModest)), HasSubstr("other processes"));
  EXPECT_THAT(HostSavings(Queued(0.2, kModest)), IsEmpty());
}

TEST(CpuContention, ThatRisesIsNoDrift) {
  const auto kinds = [](bool is_queued) {
    TraceText text;
    double at = 1;
    for (int step = 0; step <= 16; ++step) {
      const double queued = is_queued ? at - step * 50'000 : 0;
      HostReading(text, "thread times", at,
                  fmt::format(R"("running_ns": {:.0f}, "queued_ns": {:.0f})", (at - queued) * 1000,
                              queued * 1000));
      const double length = 50'000 + step * 10'000;
      if (step < 16) text.Step(step, at, length).Op("aten::mm", at, length);
      at += length;
    }
    return Report("findings", {text}, "kind");
  };
  EXPECT_THAT(kinds(true), ElementsAre("cpu_contention"));
  EXPECT_THAT(kinds(false), ElementsAre("drift"));
}

TEST(CpuContention, FromOthersComesAfterAFunctionWhoseCureSavesItsTimeOnTheClock) {
  TraceText text = Tokenizing();
  WithQueue(text, 0.5, R"("cores": 2, "job_runnable_threads": 1)");
  EXPECT_THAT(HostSavings(text), ElementsAre("python_overhead 40000", "cpu_contention 50000"));
  TraceText crowded = Tokenizing();
  WithQueue(crowded, 0.9, R"("cores": 2, "job_runnable_threads": 1)");
  EXPECT_THAT(HostSavings(crowded), ElementsAre("python_overhead 40000", "cpu_contention 90000"));
}

TEST(ThreadsTable, CoversTheChosenStepsAndIsNullWhereUnknown) {
  TraceText text = Queued(0.25, R"("cores": 2)");
  text.Op("aten::add", kHostStart, 5, "", 2).Span("python_function", "Python GC", kHostStart, 700);
  constexpr std::string_view kColumns = "thread running_ns queued_ns gil_held_ns gc_ns";
  EXPECT_THAT(Report("threads", {text}, kColumns),
              ElementsAre("1 1500000 500000 null 700", "2 null null null 0"));
  EXPECT_THAT(Report("threads", {text}, kColumns, OfSteps("3")).at(0), "1 75000 25000 null 0");
}

TEST(ThreadsTable, IgnoresACounterThatGoesBack) {
  TraceText text = StepsAfterPause(0, [](TraceText&, double, int) {});
  HostReading(text, "thread times", kHostStart, R"("running_ns": 9000000)");
  HostReading(text, "thread times", kHostStart + kHostStep, R"("running_ns": 1000000)");
  HostReading(text, "thread times", kHostEnd, R"("running_ns": 3000000, "queued_ns": "x")");
  EXPECT_THAT(Report("threads", {text}, "running_ns queued_ns"), ElementsAre("2000 null"));
}

TEST(HostEvents, AreNeitherCallsNorFramesAndReadingsDoNotStretchTheTrace) {
  TraceText text = StepsAfterPause(0, [](TraceText& own, double at, int) {
    own.Span("python_function", "Python GC", at, 10)
        .Span("gil", "Waiting for the GIL", at + 20, 10);
  });
  const Trace trace = HostReading(text, "thread times", 5, R"("running_ns": 1)").Read();
  EXPECT_EQ(trace.info.Count(Kind::kPythonCall), 0);
  EXPECT_EQ(trace.info.Count(Kind::kOperator), kHostSteps);
  EXPECT_EQ(trace.info.span.Length(), 2 * kSecond);
  EXPECT_THAT(DefectKinds(trace), IsEmpty());
}

}  // namespace
}  // namespace stepscope
