#include <fmt/format.h>

#include <cmath>

#include "sampled_text.h"
#include "trace/recorder_marks.h"

namespace stepscope {
namespace {

using testing::AllOf;
using testing::Not;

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
