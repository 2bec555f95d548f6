#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include <filesystem>
#include <random>
#include <set>

#include "base/text.h"
#include "support.h"
#include "trace/args.h"

namespace stepscope {
namespace {

std::string Gzip(std::string text) {
  std::string packed(text.size() * 2 + 1024, '\0');
  const auto stream = std::make_unique<isal_zstream>();
  isal_deflate_stateless_init(stream.get());
  stream->gzip_flag = IGZIP_GZIP;
  stream->end_of_stream = 1;
  stream->next_in = reinterpret_cast<std::uint8_t*>(text.data());
  stream->avail_in = static_cast<std::uint32_t>(text.size());
  stream->next_out = reinterpret_cast<std::uint8_t*>(packed.data());
  stream->avail_out = static_cast<std::uint32_t>(packed.size());
  EXPECT_EQ(isal_deflate_stateless(stream.get()), COMP_OK);
  return packed.substr(0, stream->total_out);
}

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
        "{}{}", 1000 + i * 10, pick({"", ".5", ".123", ".1234567", "e0", "000000000.999"}));
    const std::string id = fmt::format(
        "{}{}", pick({"", "", "", "-", "1000000000000", "99999999999999999"}), 1 + random() % 999);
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
  switch (random() % 3) {
    case 0:
      return text.erase(at, 1 + random() % 20);
    case 1:
      return text.insert(at, 1, kBytes[random() % kBytes.size()]);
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
         {Gzip(text), Gzip(text.substr(0, cut)) + Gzip(text.substr(cut)),
          Gzip(text) + std::string(9, '\0'), Gzip(Gzip(text)), Zstd(text),
          Zstd(text.substr(0, cut)) + Zstd(text.substr(cut)), little, Gzip(big)}) {
      ASSERT_EQ(Outcome(packed, RandomOptions(random)), expected) << "round " << round;
    }
  }
}

TEST(ScanProperty, ADamagedArchiveIsNeverTakenForSound) {
  std::mt19937 random(7);
  const std::string packed = Gzip(RandomTrace(random, 100).Text());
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

TraceText NumberedOps(int count) {
  TraceText trace;
  for (int i = 0; i < count; ++i)
    trace.Op(fmt::format("op{}", i), 10 + i, 1,
             fmt::format(R"("dims": [[{}, 2], []], "type": ["float"])", i));
  return trace;
}

TEST(ScanProperty, CutAtAnyByteKeepsEveryWholeEventAndSaysSo) {
  const std::string text = NumberedOps(4).Text();
  for (std::size_t size = text.find("}}") + 2; size < text.size(); ++size) {
    const std::string cut = text.substr(0, size);
    EventId whole = 0;
    for (std::size_t at = 0; (at = cut.find("]}}", at + 1)) != std::string::npos;) ++whole;
    const Trace trace = ReadText(cut);
    ASSERT_EQ(trace.size(), whole) << cut;
    ASSERT_THAT(DefectKinds(trace), ElementsAre("truncated")) << cut;
  }
}

TEST(ScanProperty, CorruptingOneEventKeepsEveryOther) {
  constexpr int kEvents = 5;
  std::mt19937 random(8);
  const std::string text = NumberedOps(kEvents).Text();
  const std::vector<std::string_view> lines = Split(text, '\n');
  for (int round = 0; round < 3000; ++round) {
    const std::size_t victim = random() % kEvents;
    Strings changed(lines.begin(), lines.end());
    changed[victim + 1] = Corrupt(changed[victim + 1], random);
    const Trace trace =
        ReadText(Join(changed, "\n"), {.block_bytes = 4096, .path = ScanPath::kParserOnly});
    for (std::size_t i = 0; i < kEvents; ++i) {
      if (i == victim) continue;
      ASSERT_NO_THROW(Named(trace, fmt::format("op{}", i))) << changed[victim + 1];
      ASSERT_THAT(ArgsAsJson(trace, Named(trace, fmt::format("op{}", i))),
                  HasSubstr(fmt::format("[[{}, 2], []]", i)));
    }
    if (trace.size() < kEvents) {
      ASSERT_EQ(trace.info.defects[0].severity, Severity::kPartial) << changed[victim + 1];
    }
  }
}

}  // namespace
}  // namespace stepscope
