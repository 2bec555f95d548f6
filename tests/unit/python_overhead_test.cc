#include <fmt/format.h>

#include "host_text.h"

namespace stepscope {
namespace {

using testing::AllOf;
using testing::Not;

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

}  // namespace
}  // namespace stepscope
