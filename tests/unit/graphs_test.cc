#include "base/text.h"
#include "read/graphs/link_graphs.h"
#include "support.h"

namespace stepscope {
namespace {

using testing::IsSupersetOf;
using testing::Not;

// Writes captures and replays one after the other.
class GraphJob {
 public:
  // Each word is "op:kernel", or only "op" for a launch that does not name its kernel.
  GraphJob& Capture(std::string_view launches, int rows = 8, std::string_view module = "") {
    text_.Call("cudaStreamBeginCapture", now_++, 1);
    const double begin = now_++;
    for (const std::string_view launch : Split(launches, ' ')) {
      const auto names = Split(launch, ':');
      text_.Op(fmt::format("aten::{}", names[0]), now_, 3,
               fmt::format(R"("Input Dims": [[{}, 4], [4, 4]], "Input type": ["float", "float"])",
                           rows));
      text_.Span("cuda_runtime", names[0] == "copy_" ? "cudaMemcpyAsync" : "cudaLaunchKernel",
                 now_ + 1, 1, names.size() > 1 ? fmt::format(R"("kernel": "{}")", names[1]) : "");
      now_ += 4;
    }
    if (!module.empty())
      text_.Span("python_function", fmt::format("nn.Module: {}", module), begin, now_ - begin);
    text_.Call("cudaStreamEndCapture", now_++, 1);
    return *this;
  }

  // Each word is "kernel", "kernel:stream" or "kernel:stream:node". The nth takes n microseconds.
  GraphJob& Replay(std::string_view kernels) {
    text_.Call("cudaGraphLaunch", now_++, 1);
    double length = 0;
    for (const std::string_view kernel : Split(kernels, ' ')) {
      const auto parts = Split(kernel, ':');
      text_.Device(
          parts[0] == "Memcpy" ? "gpu_memcpy" : "kernel", parts[0], now_, ++length,
          parts.size() > 1 ? parts[1][0] - '0' : 7,
          parts.size() > 2 ? fmt::format(R"("graph id": 2, "graph node id": {})", parts[2]) : "");
      now_ += length;
    }
    return *this;
  }

  // Puts a range around all since the last one.
  GraphJob& In(std::string_view name) {
    text_.Range(name, range_, now_ - range_);
    range_ = now_++;
    return *this;
  }

  [[nodiscard]] const TraceText& text() const { return text_; }
  [[nodiscard]] Strings Defects() const { return DefectKinds(text_.Read()); }

 private:
  TraceText text_;
  double range_ = 1;
  double now_ = 2;
};

std::string Operators(const Trace& trace) {
  Strings names;
  for (const Work work : trace.work)
    names.emplace_back(trace.NameIfAny(trace.op[work.event]).value_or("aten::-").substr(6));
  return Join(names, " ");
}
std::string Operators(const GraphJob& job) { return Operators(job.text().Read()); }

Strings Products(const GraphJob& job) {
  return Report("roofline", {job.text()}, "shape calls", GroupedBy("shape"));
}

TEST(Graphs, GiveOperatorsTheirDeviceTimeAndNoHostTime) {
  const GraphJob job = GraphJob().Capture("mm:a relu:b").Replay("a b").Replay("a b");
  EXPECT_THAT(
      Report("ops", {job.text()}, "name calls host_total_ns device_total_ns device_self_ns"),
      IsSupersetOf({"aten::mm 3 3 2 2", "aten::relu 3 3 4 4", "cudaGraphLaunch 2 2 6 0"}));
  EXPECT_THAT(job.Defects(), ElementsAre("graphs_linked", "graph_capture"));
}

TEST(Graphs, AreLinkedToACaptureInAnotherTraceOnce) {
  const Captures captures(GraphJob().Capture("mm:a relu:b").text().Read());
  Trace trace = GraphJob().Replay("a b").text().Read();
  EXPECT_EQ(Operators(trace), "- -");
  const std::vector others = {&captures};
  LinkGraphs(trace, others);
  EXPECT_EQ(Operators(trace), "mm relu");
  const Strings once = Dump(trace);
  LinkGraphs(trace, others);
  EXPECT_EQ(Dump(trace), once);
}

TEST(Graphs, CannotBeReplayedBeforeTheirCapture) {
  EXPECT_EQ(Operators(GraphJob().Replay("a").Capture("mm:a").Replay("a")), "- mm");
}

TEST(Graphs, WithUnnamedLaunchesGoByNumberAndKindAndSaySo) {
  const GraphJob job = GraphJob().Capture("mm copy_ relu").Replay("a Memcpy b");
  EXPECT_EQ(Operators(job), "mm copy_ relu");
  EXPECT_THAT(job.Defects(), testing::Contains("graph_order_unchecked"));
  EXPECT_EQ(Operators(GraphJob().Capture("mm copy_ relu").Replay("a b Memcpy")), "- - -");
  EXPECT_EQ(Operators(GraphJob().Capture("mm add relu").Replay("a b")), "- -");
  EXPECT_EQ(Operators(GraphJob().Capture("mm relu").Replay("a:1 b:2")), "- -");
}

TEST(Graphs, GoByNodeIdAcrossStreamsAndLostKernels) {
  EXPECT_EQ(
      Operators(
          GraphJob().Capture("mm add relu").Replay("c:1:2 a:2:0 b:2:1").Replay("c:1:2 b:2:1")),
      "relu mm add relu add");
}

TEST(Graphs, GoByNameAcrossStreams) {
  EXPECT_EQ(Operators(GraphJob().Capture("mm:a add:b addmm:a").Replay("b:1 a:2 a:2")),
            "add mm addmm");
}

TEST(Graphs, LeaveOutWhatIsNotCertain) {
  const auto capture = [] { return GraphJob().Capture("add:x mm:a addmm:a relu:y mul:z"); };
  EXPECT_EQ(Operators(capture().Replay("x a y z")), "add - relu mul");
  const GraphJob other = capture().Replay("x a a y other");
  EXPECT_EQ(Operators(other), "add mm addmm relu -");
  EXPECT_THAT(other.Defects(), IsSupersetOf({"unlinked_graph_work", "graph_shapes_unknown"}));
  EXPECT_THAT(Report("ops", {other.text()}, "name device_self_ns"),
              testing::Contains("cudaGraphLaunch 5"));
  EXPECT_EQ(Operators(capture().Replay("x p q r z")), "- - - - -");
  EXPECT_EQ(Operators(GraphJob().Capture("mm add").Capture("mm relu").Replay("a b")), "mm -");
}

TEST(Graphs, OfTheSmallestSizeThatHoldsTheBatchAreChosen) {
  const auto sizes = [] {
    return GraphJob()
        .Capture("mm:a", 32)
        .In("capture_32_FULL")
        .Capture("mm:a", 8)
        .In("capture_8_FULL");
  };
  EXPECT_THAT(Products(sizes().Replay("a").In("step[DECODE bs=5]")),
              ElementsAre("[[8, 4], [4, 4]] 1"));
  EXPECT_THAT(Products(sizes().Replay("a").In("execute_context_1(6)_generation_3(3)")),
              ElementsAre("[[32, 4], [4, 4]] 1"));
  for (const char* mark : {"no size", "step[DECODE bs=33]"}) {
    const GraphJob job = sizes().Replay("a").In(mark);
    EXPECT_EQ(Operators(job), "mm");
    EXPECT_THAT(Products(job), IsEmpty());
    EXPECT_THAT(job.Defects(), testing::Contains("graph_shapes_unknown"));
  }
}

TEST(Graphs, InPiecesAreToldApartByTheirOrder) {
  GraphJob job;
  job.Capture("mm:a", 8, "Layer_0").Capture("mm:a", 8, "Layer_1").Capture("mm:a add:big");
  job.In("capture_8_PIECEWISE");
  job.Capture("mm:a", 4, "Layer_0").Capture("mm:a", 4, "Layer_1").Capture("mm:a add:small", 4);
  job.In("capture_4_PIECEWISE");
  // The trace begins in the middle of a pass.
  job.Replay("a").Replay("a small").Replay("a").Replay("a").Replay("a small");
  EXPECT_THAT(Report("modules", {job.text()}, "path device_total_ns"),
              ElementsAre("Layer_1 2", "Layer_0 1"));
  EXPECT_THAT(Products(job), testing::Contains("[[4, 4], [4, 4]] 5"));
  EXPECT_THAT(job.Defects(), Not(testing::Contains("graph_modules_unknown")));
}

TEST(Graphs, ThatDifferOnlyInTheirModulesGiveNone) {
  const GraphJob job =
      GraphJob().Capture("mm:a", 8, "One_0").Capture("mm:a", 8, "Other_0").Replay("a");
  EXPECT_EQ(Operators(job), "mm");
  EXPECT_THAT(Report("modules", {job.text()}, "device_total_ns"), ElementsAre("0", "0"));
  EXPECT_THAT(job.Defects(), testing::Contains("graph_modules_unknown"));
}

}  // namespace
}  // namespace stepscope
