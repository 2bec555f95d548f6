#include <random>
#include <sstream>

#include "facts/steps/step.h"
#include "support.h"

namespace stepscope {
namespace {

std::string Times(int count, const std::string& words) {
  std::string all;
  for (int i = 0; i < count; ++i) all += words + " ";
  return all;
}

// A call every 10 µs for each word: an operator, "embedding=2,8" with the shape of its indices,
// "^kernel" with its launch, "backward" on a thread of its own, "load" or "sync".
TraceText Program(const std::string& words) {
  TraceText text;
  std::istringstream stream(words);
  double at = 0;
  for (std::string word; stream >> word; at += 10) {
    if (word[0] == '^') {
      text.Kernel(word.substr(1), at, at + 2, 5);
    } else if (word == "sync") {
      text.Call("cudaDeviceSynchronize", at, 8);
    } else if (word == "load") {
      text.Range("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", at, 8);
    } else if (word == "backward") {
      text.Op("autograd::engine::evaluate_function: MmBackward0", at, 8, "", 2);
    } else if (const std::size_t shape = word.find('='); shape != std::string::npos) {
      text.Op("aten::" + word.substr(0, shape), at, 8,
              fmt::format(R"("Input Dims": [[99, 4], [{}]])", word.substr(shape + 1)));
    } else {
      text.Op("aten::" + word, at, 8);
    }
  }
  return text;
}

// As in "3-7 decode", by the indices of the first word and the one after the last.
Strings StepsOf(const TraceText& text) {
  const Trace trace = text.Read();
  Strings lines;
  for (const Step& step : InferSteps(trace, "").steps) {
    const auto word = [&](Nanos time) { return (time - trace.info.span.start + 9'999) / 10'000; };
    std::string line = fmt::format("{}-{}", word(step.host.start), word(step.host.end));
    if (step.phase != Phase::kUnknown) line += fmt::format(" {}", NameOf(step.phase));
    if (step.tokens) line += fmt::format(" {}/{}", *step.tokens, step.requests.value_or(0));
    lines.push_back(step.is_cut ? line + " cut" : line);
  }
  return lines;
}
Strings StepsOf(const std::string& words) { return StepsOf(Program(words)); }

constexpr const char* kLayer = "layer_norm mm scaled_dot_product_attention mm add";

std::string Token(const std::string& shape) { return "embedding=" + shape + " mm mm argmax cat "; }

TEST(Repetition, ShapesTellPrefillFromDecodeAndSetUpIsNoStep) {
  EXPECT_THAT(StepsOf("ones " + Token("2,8") + Times(2, Token("2,1")) + "ones " + Token("1,5") +
                      Token("1,1")),
              ElementsAre("1-6 prefill 16/2", "6-11 decode 2/2", "11-16 decode 2/2",
                          "17-22 prefill 5/1", "22-27 decode 1/1"));
}

TEST(Repetition, WithoutACacheEachDecodeStepTakesOneMoreToken) {
  EXPECT_THAT(StepsOf(Token("1,8") + Token("1,9") + Token("1,10")),
              ElementsAre("0-5 prefill 8/1", "5-10 decode 9/1", "10-15 decode 10/1"));
}

TEST(Repetition, WithoutShapesThePrefillHasOtherOperators) {
  const std::string request = "embedding mm mm argmax " + Times(2, "embedding mm cat mm argmax");
  EXPECT_THAT(StepsOf(Times(2, request)),
              ElementsAre("0-4 prefill", "4-9 decode", "9-14 decode", "14-18 prefill",
                          "18-23 decode", "23-28 decode"));
}

TEST(Repetition, TokensThatRecordingJoinedOrLeftAreCut) {
  EXPECT_THAT(StepsOf("mm multinomial " + Times(2, "embedding mm mm multinomial") + "embedding mm"),
              ElementsAre("0-2 cut", "2-6 decode", "6-10 decode", "10-12 decode cut"));
}

TEST(Repetition, ALoopOverElementsDoesNotHideTheRequestsAroundIt) {
  std::string words;
  for (int request = 0; request < 10; ++request)
    words += "convolution relu convolution relu mean addmm " +
             Times(60 + 7 * request, "select gt is_nonzero");
  EXPECT_EQ(StepsOf(words).size(), 10);
}

TEST(Repetition, AClassifierGeneratesNothing) {
  EXPECT_THAT(StepsOf(Times(3, "load " + Token("4,16"))), ElementsAre("0-6", "6-12", "12-18"));
}

TEST(Repetition, TokensReplaceAnAnnotationAroundEachRequestButNotOneAroundEachToken) {
  const std::string words = Times(2, Token("1,8") + Times(2, Token("1,1")));
  EXPECT_EQ(StepsOf(Program(words).Range("request", 0, 149).Range("request", 150, 149)).size(), 6);
  TraceText text = Program(words);
  for (int i = 0; i < 6; ++i) text.Range("token", 50 * i, 49);
  EXPECT_EQ(InferSteps(text.Read(), "").inferred_from, "token");
}

TEST(Repetition, TheLayersOfOnePassAreNoSteps) {
  for (const std::string& words :
       {"embedding " + Times(24, kLayer) + "layer_norm mm argmax", Times(24, kLayer),
        "randn " + Times(30, "addmm relu"), Times(12, kLayer) + Times(40, "backward"),
        "convolution " + Times(12, "mm gelu mm") + "mean mm",
        "^gather " + Times(24, "^rms_norm ^gemm ^flash_fwd ^gemm")})
    EXPECT_THAT(StepsOf(words), IsEmpty()) << words;
}

TEST(Repetition, UnrelatedWorkIsNoLoop) {
  for (const std::string& words :
       {Times(500, "select add_"), Times(50, "mm") + Times(20, "to"), Times(3, "mm"),
        Times(20, "mm=4,4") + Times(10, "mm=8,8"), std::string("sync"), std::string("mm")})
    EXPECT_THAT(StepsOf(words), IsEmpty()) << words;
}

TEST(Repetition, ABenchmarkHasAStepForEachTurn) {
  EXPECT_EQ(StepsOf("randn randn " + Times(10, "mm") + "sync").size(), 10);
  EXPECT_EQ(StepsOf(Times(10, "mm=4,4 relu mm=8,8 relu")).size(), 10);
  EXPECT_THAT(StepsOf(Times(3, "^embedding " + Times(9, "^rms_norm ^gemm ^gemm") + "^copy")),
              ElementsAre("0-29", "29-58", "58-87"));
}

TEST(Repetition, ReplaysOfAWholeModelAreSteps) {
  TraceText text;
  for (int i = 0; i < 4; ++i) {
    text.Call("cudaGraphLaunch", 100 * i, 5);
    for (int k = 0; k < 40; ++k)
      text.Device("kernel", k % 2 == 0 ? "gemm" : "rms_norm", 100 * i + 10 + 2 * k, 1);
  }
  EXPECT_THAT(StepsOf(text), ElementsAre("0-10", "10-20", "20-30", "30-31"));
}

TEST(Repetition, StacksTellAModelThatIsCalledAgainFromItsLayers) {
  const auto with_modules = [](const Strings& names, double length, const char* head = "") {
    TraceText text = Program(Times(3, kLayer) + head);
    for (double at = 0; const std::string& name : names)
      text.Span("python_function", "nn.Module: " + name, std::exchange(at, at + length),
                length - 1);
    return StepsOf(text);
  };
  EXPECT_THAT(with_modules({"Net_0", "Net_0", "Net_0"}, 50), ElementsAre("0-5", "5-10", "10-15"));
  EXPECT_THAT(with_modules({"Block_0", "Block_1", "Block_2"}, 50), IsEmpty());
  EXPECT_THAT(with_modules({"Cell_0", "Cell_0", "Cell_0"}, 50, "stack mm"), IsEmpty());
  EXPECT_THAT(with_modules({"Net_0"}, 150), IsEmpty());
}

TEST(Repetition, DenoisingLeavesOutTheDecoder) {
  const std::string image = "randn " + Times(3, "exp sin convolution sub") + "convolution clamp ";
  EXPECT_THAT(StepsOf(Times(2, image)),
              ElementsAre("1-5 denoise", "5-9 denoise", "9-13 denoise", "16-20 denoise",
                          "20-24 denoise", "24-28 denoise"));
}

TEST(Repetition, WorkInEveryFourthStepDoesNotMakeFourOne) {
  const Strings steps = StepsOf(Times(4, Times(4, "load mm mm backward backward add_") + "item"));
  ASSERT_EQ(steps.size(), 16);
  EXPECT_EQ(steps[3], "18-25 train");
}

TEST(Repetition, AnyWindowOnATrainingLoopGivesItsSteps) {
  const Strings ops = {"mm", "relu", "add", "view", "layer_norm", "mul", "convolution"};
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    const auto draw = [&](std::size_t count) { return random() % count; };
    Strings layer = {"mm"};
    for (std::size_t i = draw(6); i > 0; --i) layer.push_back(ops[draw(ops.size())]);
    Strings turn = {"load"};
    for (std::size_t i = 1 + draw(8); i > 0; --i)
      turn.insert(turn.end(), layer.begin(), layer.end());
    turn.insert(turn.end(), 4 + draw(8), "backward");
    turn.insert(turn.end(), 1 + draw(8), "add_");

    const std::size_t length = turn.size();
    const std::size_t skipped = draw(length);
    const std::size_t count = (4 + draw(5)) * length + draw(length);
    std::string words;
    Strings whole;
    for (std::size_t at = 0; at < count; ++at) {
      words += turn[(skipped + at) % length] + " ";
      if ((skipped + at) % length == 0 && at + length <= count)
        whole.push_back(fmt::format("{}-{} train", at, at + length));
    }
    Strings found = StepsOf(words);
    std::erase_if(found, [](const std::string& step) { return step.ends_with("cut"); });
    EXPECT_EQ(found, whole) << "seed " << seed;
  }
}

}  // namespace
}  // namespace stepscope
