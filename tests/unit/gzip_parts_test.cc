#include <atomic>
#include <random>
#include <thread>

#include "base/text.h"
#include "read/bytes/borrowed_bytes.h"
#include "read/bytes/decoders.h"
#include "read/bytes/gzip_label.h"
#include "read/bytes/unpack_ahead.h"
#include "support.h"
#include "write/gzip_part.h"

namespace stepscope {
namespace {

using namespace std::string_literals;

// The deflated text and its trailer.
std::string MemberBody(const std::string& text) { return Gzipped(text).substr(10); }

struct GzipInParts {
  explicit GzipInParts(std::mt19937& random, int events = 6000) {
    TraceText trace;
    for (int i = 0; i < events; ++i) trace.Op(fmt::format("op{}", random() % 50), 10 * i + 10, 5);
    text = trace.Text();
    for (std::size_t at = 0; at < text.size(); at += texts.back().size()) {
      texts.push_back(text.substr(at, 1 + random() % (random() % 4 == 0 ? 500 : 100'000)));
      parts.push_back(GzipPart(texts.back()));
    }
    ending.Add(text);
  }

  [[nodiscard]] std::string Bytes() const {
    return std::string(kBareGzipHeader) + Join(parts, "") + ending.Bytes();
  }

  std::string text;
  Strings texts;
  Strings parts;
  GzipEnding ending;
};

struct Unpacked {
  bool operator==(const Unpacked&) const = default;

  std::string text;
  std::string fault;
};

Unpacked Drain(Source& source, std::size_t piece, int helpers = 0) {
  std::atomic<bool> ended = false;
  std::vector<std::thread> threads(static_cast<std::size_t>(helpers));
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (; !ended; std::this_thread::yield()) UnpackAhead(source, 1 << 20);
    });
  }
  Unpacked all;
  for (std::string out(piece, '\0'); out.size() == piece; all.text += out)
    out.resize(source.Read(out));
  ended = true;
  for (std::thread& thread : threads) thread.join();
  all.fault = source.Fault();
  return all;
}

Unpacked InTurn(std::string_view packed, std::size_t piece = 100'000) {
  return Drain(*DecodeGzip(std::make_unique<BorrowedBytes>(packed)), piece);
}

Unpacked AtOnce(std::string_view packed, int helpers, std::size_t piece = 100'000) {
  return Drain(*DecodeGzipParts(std::make_unique<BorrowedBytes>(packed)), piece, helpers);
}

TEST(GzipParts, OtherThreadsCanUnpackAllOfIt) {
  std::mt19937 random(1);
  const GzipInParts gzip(random, 100'000);
  const std::string packed = gzip.Bytes();
  auto bytes = std::make_unique<BorrowedBytes>(packed);
  const BorrowedBytes& file = *bytes;
  const Decoded decoded = Decode(std::move(bytes));
  EXPECT_GT(file.unread(), 0);
  UnpackAhead(*decoded.source, gzip.parts.size() * GzipLabel::kMostText);
  EXPECT_EQ(file.unread(), 0);
  EXPECT_TRUE((Drain(*decoded.source, 70'000) == Unpacked{gzip.text, ""}));
}

TEST(GzipParts, AFalseOrMissingLabelAndAnotherMemberLoseNothing) {
  std::mt19937 random(2);
  const GzipInParts sound(random);
  for (int round = 0; round < 100; ++round) {
    GzipInParts gzip = sound;
    const std::size_t odd = random() % (gzip.parts.size() - 1);
    GzipLabel label = GzipLabel::At(gzip.parts[odd]).value();
    if (round % 5 == 1) label.packed += random() % 8 - 4;
    if (round % 5 == 2) label.text += random() % 8;
    if (round % 5 == 3) label.packed += gzip.parts[odd + 1].size();
    gzip.parts[odd].replace(0, GzipLabel::kBytes, round % 5 == 4 ? "" : label.Bytes());
    const bool has_more = random() % 2 == 0;
    const std::string more = has_more ? Gzipped("more") : std::string(random() % 40, '\0');
    ASSERT_TRUE((AtOnce(gzip.Bytes() + more, round % 3, 1000 + random() % 400'000) ==
                 Unpacked{gzip.text + (has_more ? "more" : ""), ""}))
        << "round " << round;
  }
}

TEST(GzipParts, DamageYieldsWhatTheOrdinaryDecoderDoes) {
  std::mt19937 random(3);
  const GzipInParts gzip(random);
  const std::string sound = gzip.Bytes();
  std::vector<std::size_t> borders = {kBareGzipHeader.size()};
  for (const std::string& part : gzip.parts) borders.push_back(borders.back() + part.size());
  int faults = 0;
  for (int round = 0; round < 600; ++round) {
    std::string packed = sound;
    // Half around a label or the ending.
    const std::size_t near = borders[1 + random() % (borders.size() - 1)] - 10 + random() % 60;
    const std::size_t at =
        std::max(borders[0], (random() % 2 == 0 ? near : random()) % packed.size());
    if (round % 5 == 0) packed.resize(at);
    if (round % 5 == 1) packed[at] = static_cast<char>(packed[at] ^ 1 << random() % 8);
    if (round % 5 == 2) packed.erase(at, 1 + random() % 20);
    if (round % 5 == 3) packed.insert(at, 1 + random() % 20, static_cast<char>(random()));
    if (round % 5 == 4) packed.replace(at, 512, 512, '\0');
    const Unpacked expected = InTurn(packed);
    const Unpacked actual = AtOnce(packed, round % 3);
    ASSERT_EQ(actual.fault, expected.fault) << "round " << round;
    // Whether the library yields the last match before a corrupt code depends on its buffers.
    const std::size_t last_match = Contains(expected.fault, "corrupt") ? 300 : 0;
    const std::size_t longer = std::max(actual.text.size(), expected.text.size());
    const std::size_t sure = longer - std::min(longer, last_match);
    ASSERT_TRUE(actual.text.substr(0, sure) == expected.text.substr(0, sure)) << "round " << round;
    faults += expected.fault.empty() ? 0 : 1;
  }
  EXPECT_GT(faults, 450);
}

TEST(GzipParts, ThreadsNeverChangeATraceOrItsDefects) {
  std::mt19937 random(4);
  const GzipInParts gzip(random);
  const std::string packed = gzip.Bytes();
  const ReadOptions threaded = {.threads = 4, .block_bytes = 50'000};
  EXPECT_EQ(Dump(ReadText(packed, threaded)), Dump(ReadText(gzip.text)));
  std::string cut = packed.substr(0, packed.size() * 2 / 3);
  const Trace trace = ReadText(cut, threaded);
  EXPECT_THAT(DefectKinds(trace), testing::Contains("damaged_archive"));
  cut.erase(kBareGzipHeader.size(), GzipLabel::kBytes);
  EXPECT_EQ(Dump(trace), Dump(ReadText(cut)));
}

TEST(GzipMembers, AHeaderWithSeveralOptionsMayLieAcrossTwoReads) {
  const std::string named = "\x1F\x8B\x08\x0C\0\0\0\0\0\xFF\2\0xytrace.json\0"s + MemberBody("end");
  const std::string letter = Gzipped("a");
  for (std::size_t shift = 0; shift < letter.size(); ++shift) {
    std::string packed =
        "\x1F\x8B\x08\x08\0\0\0\0\0\xFF"s + std::string(shift, 'n') + '\0' + MemberBody("a");
    std::string text = "a";
    for (; packed.size() + letter.size() < 65536; packed += letter) text += 'a';
    ASSERT_TRUE((InTurn(packed + named) == Unpacked{text + "end", ""})) << shift;
  }
}

}  // namespace
}  // namespace stepscope
