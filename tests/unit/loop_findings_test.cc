#include <fmt/format.h>

#include <string_view>

#include "support.h"

namespace stepscope {
namespace {

using testing::AllOf;

struct LoopedJob {
  int turns = 40;
  std::string_view op = "aten::linear";
  double op_time = 10;  // In microseconds.
  int weights = 2;
  bool is_frozen = false;  // The backward pass does not reach the loop.
  bool communicates = false;
  bool updates_weights = false;  // In each turn.
};

// Each turn has `op` and a ReLU of 10 µs, back to back. One backward pass follows, with 10 µs for
// each `op` and each weight, and then 100 µs of other work.
std::vector<std::string> LoopFindings(const LoopedJob& job) {
  constexpr std::string_view kEngine = "autograd::engine::evaluate_function: ";
  TraceText text;
  double at = 1;
  for (int step = 0; step < 4; ++step) {
    const double start = at;
    const auto call = [&](std::string_view name, double time, std::string_view args = "") {
      text.Op(name, std::exchange(at, at + time), time, args);
    };
    const auto link = [&](int turn, int thread) {
      return fmt::format(R"("Sequence number": {}, "Fwd thread id": {})", 1000 * step + turn,
                         thread);
    };
    for (int turn = 0; turn < job.turns; ++turn) {
      call(job.op, job.op_time, link(turn, 0));
      call(job.communicates ? "c10d::send" : "aten::relu", 10);
      if (job.updates_weights) text.Range("Optimizer.step#SGD.step", std::exchange(at, at + 1), 1);
    }
    text.Span("python_function", "job.py(7): each_sample", start, at - start);
    for (int turn = job.turns - 1; turn >= 0 && !job.is_frozen; --turn)
      call(fmt::format("{}MmBackward0", kEngine), 10, link(turn, 1));
    for (int weight = 0; weight < job.weights; ++weight)
      call(fmt::format("{}torch::autograd::AccumulateGrad", kEngine), 10);
    call("aten::sort", 100);
    text.Step(step, start, at - start);
  }
  std::vector<std::string> rows = Report("findings", {text}, "kind lost_ns message advice");
  std::erase_if(rows, [](const std::string& row) { return !row.starts_with("unbatched_loop"); });
  return rows;
}

TEST(UnbatchedLoop, SavesTheCallsOfBothPassesAndNamesTheFunction) {
  EXPECT_THAT(LoopFindings({}),
              ElementsAre(AllOf(HasSubstr("unbatched_loop 1200 "), HasSubstr("40 turns of 2"),
                                HasSubstr("job.py(7): each_sample"), HasSubstr("whole batch"))));
}

TEST(UnbatchedLoop, LeavesEachOperatorItsWork) {
  EXPECT_THAT(LoopFindings({.op_time = 50}), ElementsAre(HasSubstr("unbatched_loop 1200 ")));
  EXPECT_THAT(LoopFindings({.op_time = 500}), IsEmpty());
}

TEST(UnbatchedLoop, IsNoStackOfLayersWhetherTrainedOrFrozen) {
  EXPECT_THAT(LoopFindings({.weights = 80}), IsEmpty());
  EXPECT_THAT(LoopFindings({.is_frozen = true}), IsEmpty());
  EXPECT_THAT(LoopFindings({.op = "quantized::linear_dynamic", .is_frozen = true}), IsEmpty());
  EXPECT_THAT(LoopFindings({.weights = 0, .is_frozen = true}), IsEmpty());
}

TEST(UnbatchedLoop, NeedsNoBackwardPassIfItHasNoWeights) {
  EXPECT_THAT(LoopFindings({.op = "aten::mean", .weights = 80, .is_frozen = true}),
              ElementsAre(AllOf(HasSubstr("unbatched_loop 800 "), HasSubstr("whole tensors"))));
}

TEST(UnbatchedLoop, IsNoShortLoopAndNoneThatCommunicatesOrUpdatesWeights) {
  EXPECT_THAT(LoopFindings({.turns = 12}), testing::SizeIs(1));
  EXPECT_THAT(LoopFindings({.turns = 11}), IsEmpty());
  EXPECT_THAT(LoopFindings({.communicates = true}), IsEmpty());
  EXPECT_THAT(LoopFindings({.updates_weights = true}), IsEmpty());
}

}  // namespace
}  // namespace stepscope
