// The recorder's reader, on memory that the job has written over.
//
// The input is a Head and then records. kNextChunk among them begins another chunk.

#include <bit>
#include <cstring>
#include <memory>

#include "record/collect/arguments.h"
#include "record/collect/excerpt.h"
#include "record/job/interface.h"
#include "record/job/ring.h"
#include "target.h"
#include "trace/recorder_marks.h"

namespace stepscope {
namespace {

using namespace std::string_view_literals;

constexpr Word kNextChunk = 0x4B4E'5548'4354'584E;

struct Head {
  Word flags = 0;
  Word horizon = 0;
  Word until = 2000;
  Word overwritten = 0;
  Word dropped = 0;
  Word first_step = 0;
  Word last_step = 0;
  std::array<char, 32> device = {R"({"id": 0, "name": "GPU"})"};
};

Excerpt ExcerptOf(std::string_view input) {
  constexpr std::array kEndings = {""sv, kExitedMark, kFailedMark, kDiedMark};
  Head head;
  input.remove_prefix(input.copy(reinterpret_cast<char*>(&head), sizeof head));
  const auto flag = [&](int bit) { return (head.flags >> bit & 1) != 0; };
  Snapshot snapshot{{{flag(0)}}, head.horizon, head.until, head.overwritten, head.dropped};
  snapshot.devices.emplace_back(head.device.data(),
                                strnlen(head.device.data(), head.device.size()));
  for (Word word = 0; input.size() >= sizeof word; input.remove_prefix(sizeof word)) {
    std::memcpy(&word, input.data(), sizeof word);
    if (word == kNextChunk) {
      snapshot.parts.push_back({flag(1)});
    } else {
      snapshot.parts.back().words.push_back(word);
    }
  }
  // A tick is a microsecond, from 1970 or from today.
  return {std::move(snapshot),
          TickClock({{0, 0}, {1, 1000}}, flag(2) ? 1'800'000'000 * kSecond : 0),
          {head.first_step, flag(3) ? std::optional(head.last_step) : std::nullopt, flag(4)},
          7,
          "host",
          0,
          2,
          1000,
          flag(5),
          kEndings[head.flags >> 6 & 3]};
}

void Run(std::string_view input) {
  std::string text;
  WriteExcerpt(ExcerptOf(input), [&](std::string_view piece) { text += piece; });
  CheckJson(text);
  CheckJson('{' + ArgumentMembers(input) + '}');
}

std::vector<std::string> Arguments() {
  return {
      R"({"grid": [1, 2, 3], "name": "a\n"})",
      {kTensorInput, 'f', 0, 4, 6, 8, 1, kTensorListInput, 2, 2, 6, 2, 0, kOtherInput},
      {kScalarListInput, 4, kIntegerInput, 5, kBoolInput, 2, kRealInput, 0, 0, 0, 0, 0, 0, 0, 64},
      {kNumberField, kFieldSequence, 8, kTextField, kFieldGroup, 4, '"', '\\'}};
}

// Three steps with every kind of record, by the job's own writer.
void Record(RingWriter& writer) {
  for (Word step = 0; step < 3; ++step) {
    const Word at = 10 + 100 * step;
    writer.Reserve(1000);
    const auto call = [&](std::string_view name, Word flags, Word start, Word end) {
      const Word texts = writer.Text(name) | writer.Text(Arguments()[step]) << 16 | flags << 32;
      writer.Put(RecordKind::kNumbered, texts, at + start, start, step << 16 | 1);
      if (step < 2) writer.Put(RecordKind::kEnd, start, at + end);
    };
    writer.Put(RecordKind::kBegin,
               writer.Text("ProfilerStep#1") | kNoText << 16 | kIsAnnotation << 32, at, step + 100);
    call("aten::mm", 0, 1, 20);
    call("autograd::engine::evaluate_function: Mm", 0, 30, 50);
    call("MmBackward0", kIsBackward, 31, 49);
    writer.Put(RecordKind::kCounter, writer.Text("loss"), at, std::bit_cast<Word>(0.5));
    writer.Put(RecordKind::kAllocation, 1, at, 4096, 512, 512, 1024);
    for (const Word device : {Word{0xFFFF'FFFF}, Word{0}}) {
      writer.Put(
          RecordKind::kActivity,
          writer.Text("gemm") | writer.Text(Arguments()[0]) << 16 | writer.Text("kernel") << 32,
          1000 * at + 2000, 1000 * at + 9000, device << 32 | 7, step);
    }
    writer.Put(RecordKind::kStep, step, at + 80);
    writer.Put(RecordKind::kEnd, step + 100, at + 90);
  }
}

std::vector<std::string> Seeds() {
  struct Segment {
    SegmentHeader header;
    std::array<Chunk, 2> chunks;
  };
  const auto segment = std::make_unique<Segment>();
  Ring ring(segment->header, segment->chunks.size(), false);
  RingWriter writer(ring, 1);
  Record(writer);
  const Chunk& chunk = segment->chunks[0];
  std::string records(reinterpret_cast<const char*>(chunk.words.data()), chunk.used * sizeof(Word));
  records.append(reinterpret_cast<const char*>(&kNextChunk), sizeof kNextChunk);

  std::vector<std::string> seeds = Arguments();
  for (const Head& head : {Head{}, Head{0b1111'0111, 50, 2000, 9, 9}, Head{8, 0, 2000, 0, 0, 1, 1}})
    seeds.push_back(std::string(reinterpret_cast<const char*>(&head), sizeof head) + records);
  return seeds;
}

// Whole words, so that the records after the change stay aligned.
void Mutate(std::string& input, Random& random) {
  const auto place = [&] { return random() % input.size() / sizeof(Word) * sizeof(Word); };
  const std::size_t at = place();
  const std::size_t size = (1 + random() % 6) * sizeof(Word);
  if (const auto choice = random() % 4; choice == 0) {
    input.erase(at, size);
  } else if (choice == 1) {
    input.insert(at, input.substr(place(), size));
  } else {
    const std::int64_t word = EdgyNumber(random);
    const std::size_t kept = random() % 2;  // The record's kind.
    input.replace(at + kept, sizeof word - kept, reinterpret_cast<const char*>(&word),
                  sizeof word - kept);
  }
}

}  // namespace

FuzzTarget RingTarget() { return {"ring", Run, Seeds, Mutate}; }

}  // namespace stepscope
