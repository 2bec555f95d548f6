#include "support.h"
#include "trace/args.h"

namespace stepscope {
namespace {

TraceText Between(std::string event) {
  return TraceText().Op("before", 1, 1).Raw(std::move(event)).Op("after", 9, 1);
}

Trace WithOp(std::string_view name, std::string_view args = "") {
  return TraceText().Op("before", 1, 1).Op(name, 5, 1, args).Op("after", 9, 1).Read();
}

TEST(Mending, KeepsUnescapedQuotesInNames) {
  for (const char* name : {R"(load "train" split)", R"(width 3")", R"(")", R"("")", R"("a", "b")",
                           R"({"name": "x", "id": 2}(7): run)", R"(f({"a": "b"}))", R"(a"}b)",
                           R"(["x", "y"])", R"(a": "b)"}) {
    const Trace trace = WithOp(name);
    ASSERT_EQ(trace.size(), 3) << name;
    EXPECT_EQ(trace.Name(1), name);
    EXPECT_THAT(DefectKinds(trace), ElementsAre("unescaped_quotes")) << name;
  }
}

TEST(Mending, TurnsArgumentsIntoValidJson) {
  const std::pair<const char*, const char*> cases[] = {
      {R"~("stack": "pick("a", "b");g", "n": 1)~",
       R"~({"stack": "pick(\"a\", \"b\");g", "n": 1})~"},
      {R"("cfg": "{"a": "b", "c": 2}", "n": 1)", R"({"cfg": "{\"a\": \"b\", \"c\": 2}", "n": 1})"},
      {R"("list": "["a", "b"]")", R"({"list": "[\"a\", \"b\"]"})"},
      {R"("is "hot"": 1)", R"({"is \"hot\"": 1})"},
      {R"("dir": "C:\temp\")", R"({"dir": "C:\\temp\\"})"},
      {R"("a": nan, "b": [1, -inf], "c": N/A)", R"({"a": "nan", "b": [1, "-inf"], "c": "N/A"})"},
      {R"("a": , "b": )", R"({"a": null, "b": null})"},
      {R"(, "a": 1"b": "x" "c": [1 2,],,)", R"({"a": 1, "b": "x", "c": [1, 2]})"},
      {R"("a": "\ud83d")", "{\"a\": \"\uFFFD\"}"},
  };
  for (const auto& [written, mended] : cases) {
    const Trace trace = WithOp("op", written);
    ASSERT_EQ(trace.size(), 3) << written;
    EXPECT_EQ(ArgsAsJson(trace, 1), mended);
    EXPECT_EQ(trace.info.defects[0].severity, Severity::kRepaired) << written;
  }
}

TEST(Mending, LeavesValidJsonAlone) {
  const Trace trace =
      WithOp(R"(a\"b\\\u00e9\ud835\udefc)",
             R"("o": {"ph": [{"name": "},{"}]}, "big": 18446744073709551615, "x": 1.50)");
  EXPECT_EQ(trace.Name(1), "a\"b\\é𝛼");
  EXPECT_EQ(ArgsAsJson(trace, 1),
            R"({"o": {"ph": [{"name": "},{"}]}, "big": 18446744073709551615, "x": 1.50})");
  EXPECT_THAT(DefectKinds(trace), IsEmpty());
}

TEST(Mending, OneBadEventNeverCostsItsNeighbours) {
  for (const std::string& event :
       Strings{R"({"ph": "X", "name": "no end)",
               R"({"ph": "X", "ts": 5, "dur": 1, "args": {"dims": [[1, )",
               R"({"ph": "X", "ts": "soon", "dur": 1})", R"({"ph": "X", "ts": 5, "dur": )",
               R"(]"ph": "X"})", "garbage", "17", "{}", std::string(40, '\0') + "x",
               R"({"ph": "X", "ts": 5, "dur": 1, "args": {"a": )" + std::string(5000, '[')}) {
    const Trace trace = Between(event).Read();
    ASSERT_EQ(trace.size(), 2) << event;
    EXPECT_EQ(trace.Name(1), "after");
    EXPECT_THAT(DefectKinds(trace), testing::Contains("unreadable_events")) << event;
  }
}

TEST(Mending, BadMetadataCostsNeitherTheRankNorTheEvents) {
  for (const char* member :
       {R"("m": "say "hi"")", R"("m": {"a": "x /"y/" z"})", R"("m": {'a': 1, 'b': True})",
        R"("m": )", R"("m": NaN)", R"("m": some words)", R"("m": "open)", R"("m": [1, 2)",
        R"("k"ey": 1)"}) {
    const Trace trace = TraceText().Metadata(member).Rank(3).Op("op", 1, 1).Read();
    EXPECT_EQ(trace.info.rank, 3) << member;
    EXPECT_EQ(trace.size(), 1) << member;
    EXPECT_EQ(trace.info.defects[0].severity, Severity::kRepaired) << member;
  }
}

TEST(Mending, SaysWhenASecondTraceFollows) {
  const std::string text = TraceText().Op("op", 1, 1).Text();
  EXPECT_THAT(DefectKinds(ReadText(text + text)), ElementsAre("trailing_data"));
}

TEST(Refusing, NamesTheFileAndTheCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "is empty"},
      {"loss: 0.3", "is in no format that Stepscope reads"},
      {R"({"lr": 3})", "no \"traceEvents\""},
      {"[1, 2]", "not a list of trace events"},
      {R"([{"text": "a"}])", "no readable trace events"},
      {R"({"traceEvents": []})", "empty list"},
      {R"({"traceEvents": [{"ph")", "ends before its first event"},
      {R"([{"ph": "M", "name": "process_name"}])", "no events with usable times"},
      {"PK\x03\x04....", "Unpack it first"},
  };
  for (const auto& test : cases) {
    EXPECT_THAT([&] { ReadText(test.first); },
                testing::ThrowsMessage<UnreadableTrace>(
                    testing::AllOf(HasSubstr("test.json"), HasSubstr(test.second))));
  }
}

}  // namespace
}  // namespace stepscope
