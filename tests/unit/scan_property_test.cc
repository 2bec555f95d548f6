#include <zstd.h>

#include <filesystem>
#include <random>
#include <set>

#include "base/text.h"
#include "support.h"
#include "trace/args.h"

namespace stepscope {
namespace {

std::string Zstd(const std::string& text) {
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1));
  return packed;
}

// A refusal is a result too, and must be as stable.
Strings Outcome(const std::string& text, const ReadOptions& options) {
  try {
    return Dump(ReadText(text, options));
  } catch (const UnreadableTrace& error) {
    return {error.what()};
  }
}

Strings Reference(const std::string& text) {
  return Outcome(text, {.block_bytes = text.size() + 1, .path = ScanPath::kParserOnly});
}

ReadOptions RandomOptions(std::mt19937& random) {
  return {.threads = 1 + static_cast<int>(random() % 4),
          .block_bytes = 1 + random() % (random() % 4 == 0 ? 100 : 4000),
          .path = static_cast<ScanPath>(random() % 3)};
}

// Few layouts, so that templates are reused, with numbers of every shape in their holes.
TraceText RandomTrace(std::mt19937& random, int events) {
  const auto pick = [&](Words words) { return words.begin()[random() % words.size()]; };
  TraceText trace;
  trace.Metadata(R"("decoy": {"log": "},{\"ph\": \"X\"}"})").Rank(1);
  for (int i = 0; i < events; ++i) {
    const std::string time = fmt::format(
        "{}{}", 1000 + i * 10, pick({"", ".", ".5", ".123", ".1234567", "e0", "000000000.999"}));
    const std::string id =
        fmt::format("{}{}", pick({"", "", "", "-", "0", "1000000000000", "99999999999999999"}),
                    1 + random() % 999);
    trace.Raw(fmt::format(
        R"({{"ph": "{}", "cat": "{}", "name": "{}", "pid": 1, "tid": 2, "ts": {}, "dur": {}, "args": {{"correlation": {}{}}}}})",
        pick({"X", "X", "X", "s"}), pick({"cpu_op", "ac2g", "cuda_runtime"}),
        pick({"a", "b\\n", "a \"q\"", "{lambda()#1}"}), time, pick({"1", "2.25", "0.001"}), id,
        pick({"", "", R"~(, "memory bandwidth (GB/s)": 1.5e2)~", R"(, "x": nan)"})));
  }
  return trace;
}

std::string Corrupt(std::string text, std::mt19937& random) {
  constexpr std::string_view kBytes = "\"\\{}[],: 0x\n";
  const std::size_t at = random() % text.size();
  switch (random() % 4) {
    case 0:
      return text.erase(at, 1 + random() % 20);
    case 1:
      return text.insert(at, 1, kBytes[random() % kBytes.size()]);
    case 2:
      return text.replace(at, 1, 1, static_cast<char>(random()));
    default:
      return text.replace(at, 1, 1, kBytes[random() % kBytes.size()]);
  }
}

TEST(ScanProperty, ThreadsBordersAndVectorPathNeverChangeAResult) {
  std::mt19937 random(4);
  for (int round = 0; round < 400; ++round) {
    std::string text = RandomTrace(random, round % 10 == 0 ? 600 : 30).Text();
    for (auto faults = random() % 4; faults > 0; --faults) text = Corrupt(text, random);
    if (random() % 5 == 0) text.resize(random() % text.size());
    ASSERT_EQ(Outcome(text, RandomOptions(random)), Reference(text)) << "round " << round;
  }
}

// Events in a fixed order, so that stencils are cut. The numbers creep over powers of ten, and now
// and then one has another shape.
TraceText SteadyTrace(std::mt19937& random, int rounds) {
  const auto pick = [&](Words words) { return words.begin()[random() % words.size()]; };
  const auto before = [&](Words borders) { return *ParseInteger(pick(borders)) - 2 * rounds; };
  std::int64_t micros = before({"1000", "100000000", "1712195500000000", "4000000000000000"});
  std::int64_t id = before({"1000", "100000000", "2147483648", "10000000000000000"});
  const std::string_view decimals = pick({"", ".250", ".5"});
  TraceText trace;
  for (int event = 0; event < 3 * rounds; ++event, ++micros, ++id) {
    const bool is_odd = random() % 100 == 0;
    const std::string time =
        fmt::format("{}{}", micros, is_odd ? pick({"", ".", ".123", ".1235", "e0"}) : decimals);
    const std::string_view sign = is_odd ? pick({"", "-", "0"}) : "";
    trace.Raw(
        event % 3 == 0
            ? fmt::format(
                  R"({{"ph": "s", "id": {}{}, "pid": 1, "tid": 2, "ts": {}, "cat": "ac2g"}})", sign,
                  id, time)
            : fmt::format(
                  R"({{"ph": "X", "cat": "cpu_op", "name": "op{}", "pid": 1, "tid": 2, "ts": {}, "dur": {}, "args": {{"External id": {}{}, "Ev Idx": {}}}}})",
                  event % 3, time, pick({"0.416", "37.901", "2", "3000000.5"}), sign, id, event));
  }
  return trace;
}

TEST(ScanProperty, NeitherDoStencils) {
  std::mt19937 random(6);
  for (int round = 0; round < 60; ++round) {
    std::string text = SteadyTrace(random, 250).Text();
    for (auto faults = random() % 12; faults > 0; --faults) text = Corrupt(text, random);
    const ReadOptions options{.threads = 1 + round % 2,
                              .block_bytes = 2000 + random() % 40'000,
                              .path = round % 3 == 0 ? ScanPath::kPortable : ScanPath::kFastest};
    ASSERT_EQ(Outcome(text, options), Reference(text)) << "round " << round;
  }
}

TEST(ScanProperty, TheSameHoldsForEveryDamagedSample) {
  std::mt19937 random(5);
  std::set<std::string> files;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(STEPSCOPE_TEST_DATA "/damaged")) {
    if (Contains(entry.path().string(), ".trace.json"))
      files.insert(entry.path().lexically_relative(STEPSCOPE_TEST_DATA).string());
  }
  ASSERT_GT(files.size(), 40);
  for (const std::string& file : files) {
    const std::string text = ReadDataFile(file);
    const Strings expected = Outcome(text, {.path = ScanPath::kParserOnly});
    for (int round = 0; round < 6; ++round)
      ASSERT_EQ(Outcome(text, RandomOptions(random)), expected) << file;
  }
}

TEST(ScanProperty, TheContainerNeverChangesAResult) {
  std::mt19937 random(6);
  for (int round = 0; round < 30; ++round) {
    const std::string text = "\xEF\xBB\xBF" + RandomTrace(random, 200).Text();
    const std::size_t cut = random() % text.size();
    std::string little = "\xFF\xFE";
    std::string big = "\xFE\xFF";
    for (const char c : text.substr(3)) {
      little += {c, '\0'};
      big += {'\0', c};
    }
    const Strings expected = Reference(text);
    for (const std::string& packed :
         {Gzipped(text), Gzipped(text.substr(0, cut)) + Gzipped(text.substr(cut)),
          Gzipped(text) + std::string(9, '\0'), Gzipped(Gzipped(text)), Zstd(text),
          Zstd(text.substr(0, cut)) + Zstd(text.substr(cut)), little, Gzipped(big)}) {
      ASSERT_EQ(Outcome(packed, RandomOptions(random)), expected) << "round " << round;
    }
  }
}

TEST(ScanProperty, ADamagedArchiveIsNeverTakenForSound) {
  std::mt19937 random(7);
  const std::string packed = Gzipped(RandomTrace(random, 100).Text());
  for (int round = 0; round < 100; ++round) {
    std::string damaged = packed;
    const std::size_t at = 10 + random() % (packed.size() - 10);
    if (round % 2 == 0) {
      damaged.resize(at);
    } else {
      damaged[at] = static_cast<char>(~damaged[at]);
    }
    const Strings outcome = Outcome(damaged, {});
    ASSERT_TRUE(outcome.size() == 1 || Contains(Join(outcome, "\n"), "damaged_archive"))
        << "round " << round;
  }
}

TEST(ScanProperty, AFaultInAnArchiveLosesNoBlockBeforeIt) {
  using namespace std::string_literals;
  const std::string text = TraceText().Op("a", 10, 1).Text();
  const auto two_bytes = [](std::size_t n) {
    return std::string{static_cast<char>(n), static_cast<char>(n >> 8)};
  };
  // Each opens an uncompressed block that is not the last. One of a reserved type follows.
  for (const std::string& header :
       {"\x28\xB5\x2F\xFD\0\0"s + two_bytes(text.size() << 3) + '\0',
        "\x1F\x8B\x08\0\0\0\0\0\0\0\0"s + two_bytes(text.size()) + two_bytes(~text.size())}) {
    const Trace trace = ReadText(header + text + "\xFF\xFF\xFF");
    EXPECT_EQ(trace.size(), 1);
    EXPECT_THAT(DefectKinds(trace), ElementsAre("damaged_archive"));
  }
}

// One trace as some writer lays it out, and where each event lies in the text.
struct Layout {
  std::string text;
  std::vector<std::pair<std::size_t, std::size_t>> events;
};

constexpr std::size_t kEvents = 4;

std::vector<Layout> Layouts() {
  struct Style {
    std::string_view head, event, separator, tail;
  };
  constexpr std::array<Style, 4> kStyles = {{
      {"{\"schemaVersion\": 1, \"traceEvents\": [\n  ",
       "{{\n    \"ph\": \"X\", \"cat\": \"cpu_op\", \"name\": \"op{0}\", \"pid\": 9, \"tid\": 1,\n"
       "    \"ts\": 1{0}.500, \"dur\": 1.000,\n"
       "    \"args\": {{\n      \"dims\": [[{0}, 2], []], \"id\": {0}\n    }}\n  }}",
       ",\n  ", "\n],\n\"traceName\": \"a\"\n}"},
      {R"({"traceEvents":[)",
       R"({{"ph":"X","cat":"cpu_op","name":"op{0}","pid":9,"tid":1,"ts":1{0},"dur":1}})", ",",
       "]}"},
      {R"({"traceEvents": [)",
       R"({{"args": {{"id": {0}}}, "cat": "cpu_op", "dur": 1, "name": "op{0}", "ph": "X", "ts": 1{0}}})",
       ", ", "]}"},
      // One form, so that the cache reads all but the first.
      {"{\"traceEvents\": [\n",
       R"({{"ph": "X", "name": "{{f()#1}} \"é\"", "ts": 1{0}, "dur": 1, "args": {{"id": {0}}}}})",
       ",\n", "\n]}"},
  }};
  std::vector<Layout> layouts;
  for (const Style& style : kStyles) {
    auto& [text, events] = layouts.emplace_back(Layout{std::string(style.head)});
    for (std::size_t event = 0; event < kEvents; ++event) {
      const std::size_t start = text.size();
      text += fmt::format(fmt::runtime(style.event), event);
      events.emplace_back(start, text.size());
      text += event + 1 < kEvents ? style.separator : style.tail;
    }
  }
  return layouts;
}

// What each event holds by itself, whatever became of the others.
Strings Events(const Trace& trace) {
  Strings events;
  for (EventId event = 0; event < trace.size(); ++event) {
    if (IsListed(trace.KindOf(event)))
      events.push_back(fmt::format("{} {} {} {}", trace.Name(event), trace.start[event],
                                   trace.duration[event], ArgsAsJson(trace, event)));
  }
  return events;
}

bool ReportsLoss(const Trace& trace) {
  return std::ranges::count(trace.info.defects, Severity::kPartial, &Defect::severity) > 0;
}

ReadOptions SmallBlocks(std::mt19937& random) {
  return {.block_bytes = 64 + random() % 1000, .path = static_cast<ScanPath>(random() % 3)};
}

TEST(ScanProperty, CutAtAnyByteKeepsEveryWholeEventAndSaysSo) {
  std::mt19937 random(8);
  for (const auto& [text, places] : Layouts()) {
    const Strings all = Events(ReadText(text));
    ASSERT_EQ(all.size(), kEvents);
    for (std::size_t size = 0; size < text.size(); ++size) {
      const std::string cut = text.substr(0, size);
      const auto whole =
          std::ranges::count_if(places, [&](const auto& place) { return place.second <= size; });
      if (whole == 0) {
        ASSERT_THROW(ReadText(cut, SmallBlocks(random)), UnreadableTrace) << cut;
        continue;
      }
      const Trace trace = ReadText(cut, SmallBlocks(random));
      ASSERT_EQ(Events(trace), Strings(all.begin(), all.begin() + whole)) << cut;
      ASSERT_THAT(DefectKinds(trace), ElementsAre("truncated")) << cut;
    }
  }
}

TEST(ScanProperty, AnArchiveCutAtAnyByteKeepsItsFirstEventsAndSaysSo) {
  std::mt19937 random(9);
  const auto [text, places] = Layouts()[0];
  const Strings all = Events(ReadText(text));
  const std::size_t half = places[1].second;
  for (const bool is_gzip : {true, false}) {
    const auto pack = [&](const std::string& part) { return is_gzip ? Gzipped(part) : Zstd(part); };
    const std::string first = pack(text.substr(0, half));
    const std::string packed = first + pack(text.substr(half));
    std::size_t kept = 2;
    for (std::size_t size = first.size(); size < packed.size(); ++size) {
      const Trace trace = ReadText(packed.substr(0, size), SmallBlocks(random));
      ASSERT_GE(trace.size(), kept) << size;
      kept = trace.size();
      ASSERT_EQ(Events(trace), Strings(all.begin(), all.begin() + kept)) << size;
      ASSERT_TRUE(ReportsLoss(trace)) << size;
    }
  }
}

// The events beside the victim survive, and so does the victim unless a loss is reported.
void ExpectOthersSurvive(const Layout& layout, Strings others, std::size_t victim,
                         const std::string& damaged, std::mt19937& random) {
  const auto [start, end] = layout.events[victim];
  const std::string text = std::string(layout.text).replace(start, end - start, damaged);
  Trace trace;
  ASSERT_NO_THROW(trace = ReadText(text, SmallBlocks(random))) << text;
  const Strings events = Events(trace);
  others.erase(others.begin() + victim);
  ASSERT_TRUE(std::ranges::all_of(others, [&](const std::string& other) {
    return std::ranges::count(events, other) > 0;
  })) << text;
  ASSERT_TRUE(events.size() == kEvents || ReportsLoss(trace)) << text;
}

TEST(ScanProperty, CorruptingOneEventKeepsEveryOther) {
  std::mt19937 random(10);
  for (const Layout& layout : Layouts()) {
    const Strings all = Events(ReadText(layout.text));
    for (int round = 0; round < 500 && !HasFailure(); ++round) {
      const std::size_t victim = random() % kEvents;
      const auto [start, end] = layout.events[victim];
      std::string event = layout.text.substr(start, end - start);
      for (auto faults = 1 + random() % 2; faults > 0; --faults) event = Corrupt(event, random);
      ExpectOthersSurvive(layout, all, victim, event, random);
    }
  }
}

// As a failed write or a bad disk leaves it.
TEST(ScanProperty, SoDoesLosingEitherEndOfOneEvent) {
  std::mt19937 random(11);
  for (const Layout& layout : Layouts()) {
    const Strings all = Events(ReadText(layout.text));
    for (std::size_t victim = 0; victim < kEvents; ++victim) {
      const auto [start, end] = layout.events[victim];
      const std::string event = layout.text.substr(start, end - start);
      for (std::size_t at = 1; at < event.size() && !HasFailure(); ++at) {
        const std::string filler(random() % 2 * 30, random() % 2 == 0 ? '\0' : '\xFF');
        ExpectOthersSurvive(layout, all, victim, event.substr(0, at) + filler, random);
        ExpectOthersSurvive(layout, all, victim, filler + event.substr(at), random);
      }
    }
  }
}

TEST(ScanProperty, OneWildTimeStretchesNothing) {
  for (const double wild : {-4e15, -1e13, 1e13, 4e15}) {
    const Trace trace = TraceText().Op("wild", wild, 1).Op("a", 10, 1).Op("b", 20, 1).Read();
    EXPECT_EQ(trace.info.span, (Interval{10'000, 21'000}));
    EXPECT_THAT(DefectKinds(trace), ElementsAre("impossible_times"));
  }
}

}  // namespace
}  // namespace stepscope
