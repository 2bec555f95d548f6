#include <fmt/format.h>

#include "support.h"

namespace stepscope {
namespace {

using testing::AllOf;
using testing::Not;

constexpr int kHostSteps = 20;
constexpr double kHostStart = 1'000'000;
constexpr double kHostStep = 100'000;
constexpr double kHostEnd = kHostStart + kHostSteps * kHostStep;
constexpr std::string_view kSampledFrame = R"("sampled": true)";

// Steps of 100 ms, in which an operator follows `pause`. Times are microseconds.
template <typename Fill>
TraceText StepsAfterPause(double pause, Fill fill) {
  TraceText text;
  for (int step = 0; step < kHostSteps; ++step) {
    const double at = kHostStart + kHostStep * step;
    fill(text.Step(step, at, kHostStep).Op("aten::mm", at + pause, kHostStep - pause), at, step);
  }
  return text;
}

TraceText& InSampledMain(TraceText& text) {
  return text.Metadata(R"("sampling": {"interval_ns": 10000000})")
      .Span("python_function", "job.py(1): main", kHostStart, kHostEnd - kHostStart, kSampledFrame);
}

TraceText& HostReading(TraceText& text, std::string_view name, double at, std::string_view args,
                       int thread = 1) {
  return text.Raw(fmt::format(
      R"({{"ph": "i", "cat": "recorder", "name": "Recorder: {}", "pid": 9, "tid": {}, "ts": {}, )"
      R"("args": {{{}}}}})",
      name, thread, at, args));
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

// Its frame's edges are off by 3 ms, as those of samples are.
TraceText Tokenizing() {
  TraceText text = StepsAfterPause(40'000, [](TraceText& own, double at, int) {
    own.Span("python_function", "job.py(9): tokenize", at + 3000, 40'000, kSampledFrame);
  });
  return InSampledMain(text);
}

Strings HostSavings(const TraceText& text) { return Report("findings", {text}, "kind lost_ns"); }
std::string FirstHostWords(const TraceText& text) {
  return Report("findings", {text}, "message advice").at(0);
}

TEST(PythonOverhead, TakesThePausesLengthAndTheSamplesName) {
  EXPECT_THAT(HostSavings(Tokenizing()), ElementsAre("python_overhead 40000"));
  EXPECT_THAT(FirstHostWords(Tokenizing()),
              AllOf(HasSubstr("in job.py(9): tokenize"), HasSubstr("called from job.py(1): main"),
                    Not(HasSubstr("rests on")), Not(HasSubstr("with_stack"))));
}

TEST(PythonOverhead, SharesOutPausesThatAreShorterThanTheInterval) {
  TraceText text;
  for (int step = 0; step < kHostSteps; ++step) {
    const double at = kHostStart + 20'000 * step;
    text.Step(step, at, 20'000).Op("aten::mm", at, 8000).Op("aten::mm", at + 12'000, 8000);
    if (step % 5 < 2)
      text.Span("python_function", "job.py(9): pad", at + 5000, 10'000, kSampledFrame);
  }
  text.Metadata(R"("sampling": {"interval_ns": 10000000})");
  EXPECT_THAT(HostSavings(text), ElementsAre("python_overhead 4000"));
  EXPECT_THAT(FirstHostWords(text), AllOf(HasSubstr("pad"), HasSubstr("only 8 samples")));
}

// A pause of 1 ms in every 2. The frames' edges would put each sample into an operator.
TEST(PythonOverhead, KnowsFromASamplesInstantWhetherItFellInAPause) {
  TraceText text;
  for (int step = 0; step < kHostSteps; ++step) {
    const double at = kHostStart + 20'000 * step;
    text.Step(step, at, 20'000);
    for (int turn = 0; turn < 10; ++turn) text.Op("aten::mm", at + 2000 * turn + 500, 1000);
    text.Span("python_function", "job.py(9): simulate", at, 10'000, kSampledFrame)
        .Span("python_function", "job.py(5): forward", at + 10'000, 10'000, kSampledFrame);
    HostReading(text, "sample", at + 4000, "");
    HostReading(text, "sample", at + 15'000, "");
  }
  text.Metadata(R"("sampling": {"interval_ns": 10000000})");
  EXPECT_THAT(HostSavings(text), ElementsAre("python_overhead 10000"));
  EXPECT_THAT(FirstHostWords(text), AllOf(HasSubstr("simulate"), Not(HasSubstr("forward"))));
}

// The job's function pauses for 40 ms within these calls, the outermost first.
TraceText PausingWithin(const Strings& calls) {
  TraceText text = StepsAfterPause(40'000, [&](TraceText& own, double at, int) {
    own.Span("python_function", "job.py(9): report", at, 40'000, kSampledFrame);
    for (double inset = 1; const std::string& call : calls) {
      own.Span("python_function", call, at + inset, 40'000 - 2 * inset, kSampledFrame);
      ++inset;
    }
  });
  return InSampledMain(text);
}

TEST(PythonOverhead, NamesTheCallerOfALibraryAndNotItsInnards) {
  for (const std::string folder : {"", "/opt/env/lib/python3.12/site-packages/"}) {
    EXPECT_THAT(
        FirstHostWords(PausingWithin({folder + "numpy/_core/fromnumeric.py(9): argsort",
                                      folder + "numpy/_core/fromnumeric.py(4): _wrapfunc"})),
        AllOf(HasSubstr("in job.py(9): report."), HasSubstr("argsort"),
              Not(HasSubstr("_wrapfunc"))));
  }
}

TEST(PythonOverhead, CountsAChoreDeepInPyTorch) {
  const std::string wrapper = "torch/distributed/c10d_logger.py(7): wrapper";
  EXPECT_THAT(HostSavings(PausingWithin({wrapper})), IsEmpty());
  EXPECT_THAT(FirstHostWords(PausingWithin(
                  {wrapper, "torch/distributed/distributed_c10d.py(3): _tensor_to_object"})),
              AllOf(HasSubstr("in job.py(9): report."), HasSubstr("_tensor_to_object")));
}

TEST(PythonOverhead, AChoreIncludesItsOperators) {
  const auto calling = [](std::string_view callee) {
    TraceText text = StepsAfterPause(40'000, [&](TraceText& own, double at, int) {
      own.Span("python_function", callee, at, 40'000, kSampledFrame)
          .Op("aten::uniform_", at, 40'000);
    });
    return InSampledMain(text);
  };
  for (const char* chore : {"torch/nn/modules/linear.py(9): __init__", "copy.py(9): deepcopy"}) {
    EXPECT_THAT(HostSavings(calling(chore)), ElementsAre("python_overhead 40000"));
    EXPECT_THAT(FirstHostWords(calling(chore)),
                AllOf(HasSubstr(chore), HasSubstr("once before the loop")));
  }
  EXPECT_THAT(HostSavings(calling("torch/nn/modules/linear.py(9): forward")), IsEmpty());
  EXPECT_THAT(HostSavings(calling("runs/tensorboard/train.py(9): step")), IsEmpty());
}

TEST(PythonOverhead, AWaitForAnotherThreadIsNotToBeMovedToOne) {
  EXPECT_THAT(FirstHostWords(PausingWithin({"queue.py(177): get", "threading.py(3): wait"})),
              AllOf(HasSubstr("It waits for another thread"), Not(HasSubstr("move it"))));
}

// Each step begins with 400 turns of `if tensor[i]`, 40 ms in all.
TraceText ReadingElements(std::string_view function) {
  TraceText text = StepsAfterPause(40'000, [&](TraceText& own, double at, int) {
    own.Span("python_function", function, at, 40'000, kSampledFrame);
    for (int turn = 0; turn < 400; ++turn)
      own.Op("aten::select", at + 100 * turn, 40).Op("aten::is_nonzero", at + 100 * turn + 50, 49);
  });
  return InSampledMain(text);
}

TEST(PythonOverhead, IncludesALoopOverSingleElements) {
  EXPECT_THAT(HostSavings(ReadingElements("job.py(9): suppress")),
              ElementsAre("python_overhead 39949"));
  EXPECT_THAT(FirstHostWords(ReadingElements("job.py(9): suppress")),
              AllOf(HasSubstr("element by element"), HasSubstr("suppress"), HasSubstr("tolist")));
  EXPECT_THAT(HostSavings(ReadingElements("torch/optim/adam.py(9): step")), IsEmpty());
}

TEST(PythonOverhead, IncludesALoopThatWritesElementsButNotOneThatCopiesRows) {
  const auto savings = [](std::string_view before, int turns) {
    TraceText text = StepsAfterPause(40'000, [&](TraceText& own, double at, int) {
      own.Span("python_function", "job.py(9): fill", at, 40'000, kSampledFrame);
      const double each = 40'000.0 / turns;
      for (int turn = 0; turn < turns; ++turn)
        own.Op(before, at + each * turn, 4).Op("aten::copy_", at + each * turn + 5, each - 6);
    });
    return HostSavings(InSampledMain(text));
  };
  EXPECT_THAT(savings("aten::select", 1000), ElementsAre("python_overhead 39994"));
  EXPECT_THAT(savings("aten::select", 400), IsEmpty());
  EXPECT_THAT(savings("aten::view", 1000), IsEmpty());
}

// For 40 ms an operator calls only a product of 10 ms, and the stack ends in `function`.
TraceText InOperator(std::string_view op, std::string_view args,
                     std::string_view function = "job.py(9): smooth") {
  TraceText text = StepsAfterPause(40'000, [&](TraceText& own, double at, int) {
    own.Span("python_function", function, at, 40'000, kSampledFrame);
    own.Op(op, at, 40'000, args).Op("aten::mm", at + 30'000, 10'000);
  });
  return InSampledMain(text);
}

TEST(PythonOverhead, SeesIntoAutogradsFunctionsAndHooks) {
  constexpr std::string_view kNumbered = R"("Sequence number": 7)";
  constexpr std::string_view kHooked = "autograd::engine::evaluate_function: AccumulateGrad";
  for (const TraceText& text : {InOperator("Smooth", kNumbered), InOperator(kHooked, "")}) {
    EXPECT_THAT(HostSavings(text), ElementsAre("python_overhead 30000"));
    EXPECT_THAT(FirstHostWords(text), AllOf(HasSubstr("inside an autograd Function or hook"),
                                            HasSubstr("smooth"), Not(HasSubstr("DataLoader"))));
  }
  EXPECT_THAT(HostSavings(InOperator(kHooked, "", "torch/_tensor.py(5): backward")), IsEmpty());
  EXPECT_THAT(HostSavings(InOperator("aten::conv2d", kNumbered)), IsEmpty());
  EXPECT_THAT(HostSavings(InOperator("CompiledFunction", kNumbered)), IsEmpty());
  EXPECT_THAT(HostSavings(InOperator("scripted_forward", "")), IsEmpty());
}

TEST(PythonOverhead, LeavesOutPyTorchAndWhatFewStepsDo) {
  EXPECT_THAT(HostSavings(StepsAfterPause(40'000,
                                          [](TraceText& text, double at, int step) {
                                            text.Span("python_function",
                                                      fmt::format("job.py(1): part{}", step % 4),
                                                      at, 40'000);
                                          })),
              IsEmpty());
  EXPECT_THAT(HostSavings(StepsAfterPause(
                  40'000,
                  [](TraceText& text, double at, int) {
                    text.Span("python_function", "job.py(1): train", at, 40'000)
                        .Span("python_function", "torch/_tensor.py(5): backward", at + 1, 39'999);
                  })),
              IsEmpty());
}

TEST(PythonOverhead, AllowsForTheTracersOwnTime) {
  const TraceText text = StepsAfterPause(12'000, [](TraceText& own, double at, int step) {
    own.Span("python_function", "job.py(9): tokenize", at, 12'000);
    for (int call = 1; call < 2000; ++call)
      own.Span("python_function", "<built-in function len>", at + 5 * call + step % 2, 1);
  });
  EXPECT_THAT(HostSavings(text), ElementsAre("python_overhead 11000"));
  EXPECT_THAT(FirstHostWords(text), HasSubstr("with_stack=True slows"));
}

TEST(PythonOverhead, IsNotLaunchBoundBeforeTheFirstLaunch) {
  const TraceText text = StepsAfterPause(40'000, [](TraceText& own, double at, int) {
    own.Range("prepare", at, 40'000).Kernel("gemm", at + 40'001, at + 40'005, 59'990);
    own.Call("cudaDeviceSynchronize", at + 40'010, 59'986);
  });
  EXPECT_THAT(Report("findings", {text}, "kind"),
              AllOf(testing::Contains("python_overhead"), Not(testing::Contains("launch_bound"))));
  EXPECT_THAT(FirstHostWords(text), AllOf(HasSubstr("in prepare"), HasSubstr("stepscope record")));
}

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
