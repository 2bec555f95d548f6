#include <nlohmann/json.hpp>
#include <random>

#include "base/error.h"
#include "memory.h"
#include "read/bytes/source.h"
#include "record/collect/arguments.h"
#include "record/collect/copy_pace.h"
#include "record/collect/due_windows.h"
#include "record/collect/end_request.h"
#include "record/collect/exact_spans.h"
#include "record/collect/history.h"
#include "record/collect/step_times.h"
#include "record/collect/window_cutter.h"
#include "record/cupti/json_object.h"
#include "record/job/interface.h"
#include "support.h"
#include "trace/recorder_marks.h"
#include "write/digits.h"
#include "write/gzip.h"

namespace stepscope {

namespace {

// A tick is a microsecond.
class TestWriter {
 public:
  TestWriter(TestSegment& segment, std::uint32_t thread) : writer_(segment.ring, thread) {}
  TestWriter& Begin(std::string_view name, Word ticks, Word token) {
    if (writer_.Reserve(name.size()))
      writer_.Put(RecordKind::kBegin, writer_.Name(name) | kNoText << 16 | kIsAnnotation << 32,
                  ticks, token);
    return *this;
  }
  TestWriter& End(Word ticks, Word token) { return Put(RecordKind::kEnd, token, ticks); }
  TestWriter& Step(Word number, Word ticks) { return Put(RecordKind::kStep, number, ticks); }
  [[nodiscard]] Word Now() const { return writer_.Now(); }

 private:
  TestWriter& Put(RecordKind kind, Word first, Word ticks) {
    if (writer_.Reserve()) writer_.Put(kind, first, ticks);
    return *this;
  }
  RingWriter writer_;
};

Snapshot All(const TestSegment& segment) {
  return TakeSnapshot(segment.header, segment.chunks, 0, ~Word{0});
}

std::string Json(const TestSegment& segment, const StepRange& steps = {}) {
  std::string text;
  WriteExcerpt({All(segment), TickClock({{0, 0}, {1, 1000}}, 0), steps, 7, "host", 0, 1, 1000},
               [&](std::string_view piece) { text += piece; });
  return text;
}

Strings Spans(const std::string& json) {
  Strings spans;
  const nlohmann::json trace = nlohmann::json::parse(json);
  for (const auto& event : trace["traceEvents"]) {
    if (event["ph"] == "X")
      spans.push_back(fmt::format("{} {}+{}{}", event["name"].get<std::string>(),
                                  event["ts"].get<int>(), event["dur"].get<int>(),
                                  event["args"].contains("finished") ? " open" : ""));
  }
  return spans;
}

TEST(Recorder, ACallMayEndOnAnotherThreadAndItsTokenComeBack) {
  TestSegment segment(16);
  TestWriter a(segment, 1), b(segment, 2);
  a.Begin("first \"one\"\xFF", 10, 5).End(40, 5).Begin("open", 50, 6);
  b.End(20, 5).Begin("second", 30, 5);
  EXPECT_THAT(Spans(Json(segment)),
              ElementsAre("first \"one\"\uFFFD 10+10", "second 30+10", "open 50+950 open"));
}

// Threads of very different paces share few tokens, so ends cross threads and chunks, or are lost.
TEST(Recorder, EndsAreJoinedInTheOrderOfTimeWhateverTheChunks) {
  for (const unsigned seed : {1, 2, 3}) {
    TestSegment segment(64);
    std::array<TestWriter, 3> writers{{{segment, 1}, {segment, 2}, {segment, 3}}};
    std::mt19937 random(seed);
    std::map<Word, Word> expected, open;  // Ends by start, and starts by token.
    for (Word ticks = 1; ticks < 30'000; ++ticks) {
      const bool is_alone = ticks / 7000 % 2 == seed % 2;
      TestWriter& writer = writers[is_alone ? 0 : random() % 500 == 0 ? 2 : random() % 2];
      const Word token = random() % 5;
      const auto earlier = open.extract(token);
      if (random() % 2 == 0) {
        writer.Begin("call", ticks, token);
        if (earlier) expected.erase(earlier.mapped());
        expected[open[token] = ticks] = 0;
      } else {
        writer.End(ticks, token);
        if (earlier) expected[earlier.mapped()] = ticks;
      }
    }
    const std::shared_ptr<const SegmentHeader> lender(&segment.header, [](const auto*) {});
    for (const Snapshot& snapshot : {All(segment), BorrowSnapshot(lender, 64, 0, ~Word{0})}) {
      std::vector<std::pair<Word, Word>> calls;
      const History history = Decode(snapshot);
      for (const History::Call& call : history.calls) calls.emplace_back(call.start, call.end);
      EXPECT_TRUE(calls == decltype(calls)(expected.begin(), expected.end())) << seed;
    }
  }
}

TEST(Recorder, AnotherNameAtTheSameAddressIsNotMistaken) {
  TestSegment segment(16);
  TestWriter writer(segment, 1);
  std::string name;
  name.reserve(64);
  Word ticks = 0;
  for (const char* text : {"aten::add_", "aten::add", "aten::sub", "", "aten::add"}) {
    ticks += 10;
    writer.Begin(name = text, ticks, 1).End(ticks + 1, 1);
  }
  EXPECT_THAT(Spans(Json(segment)), ElementsAre("aten::add_ 10+1", "aten::add 20+1",
                                                "aten::sub 30+1", " 40+1", "aten::add 50+1"));
}

TEST(Recorder, OnlySpansAroundASampledEdgeAreKeptToCutBy) {
  SampledEdges edges({10, 20});
  for (const Interval span : {Interval{5, 11}, {19, 30}, {0, 30}})
    EXPECT_TRUE(edges.HasAnyInside(span)) << span.start;
  for (const Interval span : {Interval{10, 20}, {20, 90}, {0, 10}, {12, 12}, {15, 12}})
    EXPECT_FALSE(edges.HasAnyInside(span)) << span.start;
}

TEST(Recorder, NumbersOfEveryLengthAreWrittenExactly) {
  std::array<char, kDecimalRoom> text{};
  for (Word number = 0; number < ~Word{0} / 2; number += 1 + number / 300) {
    ASSERT_EQ(std::string(text.data(), PutDecimal(text.data(), number)), std::to_string(number));
  }
  for (Word ten = 10; ten < Word{1} << 60; ten *= 10) {
    for (const Word number : {ten - 1, ten})
      EXPECT_EQ(std::string(text.data(), PutDecimal(text.data(), number)), std::to_string(number));
  }
}

std::string Gzipped(std::string_view text, int threads, std::size_t piece) {
  std::string packed;
  Gzip gzip([&](std::string_view bytes) { packed += bytes; }, threads);
  for (std::size_t at = 0; at < text.size(); at += piece) gzip.Write(text.substr(at, piece));
  gzip.Finish();
  return packed;
}

std::string Incompressible(std::size_t size) {
  std::mt19937 random(1);
  std::string text(size, '\0');
  for (char& byte : text) byte = static_cast<char>(random());
  return text;
}

std::string AfterAFile(std::string_view text, int threads) {
  const std::string path = testing::TempDir() + fmt::format("gzip-{}.gz", getpid());
  WriteGzipFile(path, true, threads, [&](const Output& output) { output(text); });
  std::string unpacked(text.size() + 1, '\0');
  unpacked.resize(Decode(OpenFile(path, nullptr)).source->Read(unpacked));
  unlink(path.c_str());
  return unpacked;
}

TEST(Gzip, AnyBytesComeBackAndThreadsChangeNone) {
  std::string text = Incompressible(100'000);
  while (text.size() < 3'000'000) text += text;
  const std::string packed = Gzipped(text, 1, text.size());
  EXPECT_TRUE(Gzipped(text, 3, 9999) == packed);
  EXPECT_EQ(AfterAFile("", 2), "");
  EXPECT_TRUE(AfterAFile(text, 2) == text);
}

TEST(Gzip, AFailedOutputStopsItsThreads) {
  Gzip gzip([](std::string_view) { throw Error("The disk is full."); }, 3);
  EXPECT_THROW(gzip.Write(std::string(9'000'000, 'x')), Error);
}

TEST(Recorder, AWindowThatIsCutOutIsTheSameAndSmaller) {
  TestSegment segment(64);
  TestWriter writer(segment, 1);
  for (Word step = 0; step < 20'000; ++step) {
    if (step == 9001) writer.Begin("long", 10 * step + 1, 2);
    if (step == 15'000) writer.End(10 * step + 1, 2);
    writer.Begin("train", 10 * step + 2, 1).Step(step, 10 * step + 8).End(10 * step + 9, 1);
  }
  const WindowCutter cutter(
      {All(segment), TickClock({{0, 0}, {1, 1000}}, 0), {}, 7, "host", 0, 1, 1000});
  for (const Word first : {0, 1, 9000, 19'997}) {
    std::string text;
    WriteExcerpt(cutter.Cut({first, first + 2}), [&](std::string_view piece) { text += piece; });
    EXPECT_EQ(text, Json(segment, {first, first + 2})) << first;
  }
  EXPECT_GT(All(segment).parts.size(), 10);
  EXPECT_LE(cutter.Cut({5000, 5002}).snapshot.parts.size(), 3);
}

TEST(Recorder, WindowsOfShortStepsWaitForLateRecordsToo) {
  const Schedule schedule{.wait = 197, .active = 3};
  DueWindows windows;
  windows.Note(schedule, 100, 11, 0);
  windows.Note(schedule, 5000, 22, kSettling);
  EXPECT_FALSE(windows.Take(schedule, false));
  windows.Note(schedule, 5198, 33, 2 * kSettling);
  const auto settled = windows.Take(schedule, false).value_or(DueWindows::Range());
  EXPECT_EQ(std::tuple(settled.first, settled.end, settled.from_ticks), std::tuple(0, 25, 11));
  EXPECT_EQ(windows.Take(schedule, true).value_or(DueWindows::Range()).end, 26);
}

TEST(Recorder, CostlyCopiesAreRarer) {
  EXPECT_EQ(PauseBetweenCopies(0, 0), 3 * kSecond);
  EXPECT_EQ(PauseBetweenCopies(3600 * kSecond, 100 * kMillisecond), 30 * kSecond);
  EXPECT_EQ(PauseBetweenCopies(0, 2 * kSecond), 100 * kSecond);
}

TEST(Recorder, ASignalThatTheJobIgnoresLapses) {
  EndRequest request;
  EXPECT_TRUE(request.Note(0));
  EXPECT_FALSE(request.Note(100 * kSecond));
  request.NoteStep(350 * kSecond);
  EXPECT_TRUE(request.stands());
  request.NoteStep(450 * kSecond);
  EXPECT_FALSE(request.stands());
  EXPECT_TRUE(request.Note(500 * kSecond));
}

TEST(Recorder, AWindowHasWholeStepsThatHoldTheirAnnotations) {
  TestSegment segment(16);
  TestWriter writer(segment, 1);
  for (Word step = 0; step < 4; ++step)
    writer.Begin("train", 100 * step + 10, 1).Step(step, 100 * step + 80).End(100 * step + 90, 1);
  EXPECT_THAT(Spans(Json(segment, {1, 2})),
              ElementsAre("ProfilerStep#1 90+100", "ProfilerStep#2 190+100", "train 110+80",
                          "train 210+80"));
}

TEST(Recorder, OldRecordsMakeRoomButAStuckThreadKeepsItsCall) {
  constexpr Word kCalls = 100'000;
  TestSegment segment(16);
  TestWriter stuck(segment, 1), busy(segment, 2);
  stuck.Begin("stuck", stuck.Now(), 1);
  for (Word call = 0; call < kCalls; ++call) busy.Begin("busy", busy.Now(), 2).End(busy.Now(), 2);
  const Snapshot snapshot = All(segment);
  const History history = Decode(snapshot);
  EXPECT_EQ(history.texts[history.calls[0].name], "stuck");
  EXPECT_EQ(history.calls[0].end, 0);
  EXPECT_GT(history.calls.size(), 14 * sizeof(Chunk) / 41);
  EXPECT_NEAR(static_cast<double>(2 * history.calls.size() + snapshot.overwritten), 2 * kCalls, 6);
  EXPECT_THAT(DefectKinds(ReadText(Json(segment, {0, std::nullopt, true}))),
              testing::Contains("records_overwritten"));
}

TEST(Recorder, MoreThreadsThanChunksIsACountedLoss) {
  TestSegment segment(2);
  TestWriter a(segment, 1), b(segment, 2), c(segment, 3);
  for (TestWriter* writer : {&a, &b, &c}) writer->Begin("call", 10, 1).End(20, 1);
  EXPECT_EQ(All(segment).dropped, 2);
  EXPECT_THAT(DefectKinds(ReadText(Json(segment))), testing::Contains("records_dropped"));
}

TEST(Recorder, ShortLivedThreadsPushOutNoHistory) {
  TestSegment segment(16);
  for (std::uint32_t thread = 1; thread <= 2000; ++thread)
    TestWriter(segment, thread).Begin("call", 2 * thread, 1).End(2 * thread + 1, 1);
  const History history = Decode(All(segment));
  ASSERT_EQ(history.calls.size(), 2000);
  EXPECT_EQ(history.calls.back().thread, 2000);
}

TEST(Recorder, DamagedArgumentsAreLeftOut) {
  EXPECT_EQ(ArgumentMembers(R"({"a": 1})"), R"("a": 1)");
  for (const char* damaged : {"{\"a\"}", "{}", "\002float", "\x07\x7E\x02", "\x63"})
    EXPECT_EQ(ArgumentMembers(damaged), "") << damaged;
}

TEST(Recorder, ACollectivesNamesAreEscaped) {
  // Numbers and lengths are doubled by the zigzag.
  const std::string values = {kTextField, kFieldGroup, 6, '"', '\\', '\n'};
  EXPECT_EQ(ArgumentMembers(std::string{kNumberField, kFieldSequence, 8} + values),
            R"("Seq":4,"Process Group Name":"\"\\\u000a")");
  for (std::size_t size = 1; size < values.size(); ++size)
    EXPECT_EQ(ArgumentMembers(values.substr(0, size)), "") << size;
}

TEST(Recorder, RealsAreSpelledAsPyTorchSpellsThem) {
  for (const auto& [value, text] :
       {std::pair(0.0, "0."), {-3.0, "-3."}, {0.5, "0.5"}, {0.1, "0.10000000000000001"}}) {
    const std::string input = static_cast<char>(kRealInput) +
                              std::string(reinterpret_cast<const char*>(&value), sizeof value);
    EXPECT_TRUE(
        ArgumentMembers(input).starts_with(R"("Concrete Inputs":[")" + std::string(text) + '"'))
        << text;
  }
}

TEST(Recorder, TheGpuSourcesTextsAreEscaped) {
  const std::string name = "a \"b\" \\ \n é";
  const std::string members = ArgumentMembers(cupti::JsonObject().Text("name", name).Finish());
  EXPECT_EQ(nlohmann::json::parse('{' + members + '}').at("name"), name);
}

TEST(Recorder, TheScheduleCountsAsPyTorchs) {
  const Schedule schedule{.skip_first = 10, .wait = 5, .warm_up = 1, .active = 3, .repeat = 2};
  EXPECT_EQ(schedule.Window(1).value_or(StepRange()).first, 25);
  EXPECT_EQ(schedule.Window(1).value_or(StepRange()).last, 27);
  EXPECT_FALSE(schedule.Window(2));
}

TEST(Recorder, OnlyALargeExcessOverTheUsualIsSlow) {
  StepTimes times;
  EXPECT_FALSE(times.Add(kSecond, 3));
  for (int step = 0; step < 8; ++step) times.Add(kMillisecond, 3);
  EXPECT_FALSE(times.Add(50 * kMillisecond, 3));
  EXPECT_FALSE(times.Add(kSecond, 0));
  EXPECT_TRUE(times.Add(kSecond, 3));
}

TEST(Hang, AKillIsACrashUnlessItEndsAWaitForOthers) {
  TraceText text = TraceText().Range("ProfilerStep#4", 0, 9e6, R"("finished": false)");
  const auto mark = [&](std::string_view name) {
    text.Raw(
        fmt::format(R"({{"ph": "i", "name": "{}", "pid": 1, "tid": 1, "ts": 9000000}})", name));
  };
  mark(kDiedMark);
  EXPECT_THAT(Report("findings", {text}, "kind"), ElementsAre("crash"));
  mark(kStalledMark);
  EXPECT_THAT(Report("findings", {text}, "kind"), ElementsAre("crash"));
  text.Range("gloo:all_reduce", 10, 9e6 - 10, R"("finished": false)");
  EXPECT_THAT(Report("findings", {text}, "kind"), ElementsAre("hang"));
}

TEST(Hang, OnDevicesTheRankThatAskedForFewestCollectivesIsAbsent) {
  const auto rank = [](int number, bool arrives) {
    TraceText text = TraceText()
                         .Rank(number)
                         .Range("ProfilerStep#4", 0, 9e6, R"("finished": false)")
                         .Range("nccl:broadcast", 10, 5);
    if (arrives) text.Range("nccl:all_reduce", 20, 5);
    text.Op(arrives ? "aten::item" : "aten::load", 1e6, 8e6, R"("finished": false)");
    return text.Raw(fmt::format(R"({{"ph": "i", "name": "{}", "pid": 1, "tid": 1, "ts": 9000000}})",
                                kStalledMark));
  };
  EXPECT_THAT(
      Report("findings", {rank(0, true), rank(1, false), rank(2, true)}, "kind rank message"),
      ElementsAre("hang 1 Step 4 has not ended after 9.00 s. Ranks 0 and 2 wait in "
                  "nccl:all_reduce. Rank 1 never arrived. Rank 1 is in aten::load for 8.00 s."));
}

}  // namespace

}  // namespace stepscope
