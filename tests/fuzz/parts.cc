// Gzip in labelled parts, which are unpacked side by side.

#include "parts.h"

#include "read/bytes/gzip_label.h"
#include "support.h"
#include "target.h"
#include "traces.h"
#include "write/gzip_part.h"

namespace stepscope {
namespace {

// None if it is refused.
Strings LinesOfParts(std::string_view input, int threads) {
  try {
    return Dump(ReadText(std::string(input), {.threads = threads, .block_bytes = 4096}));
  } catch (const UnreadableTrace&) {
    return {};
  }
}

void RunParts(std::string_view input) {
  Check(LinesOfParts(input, 1) == LinesOfParts(input, 3), "threads change no result");
}

std::vector<std::string> PartSeeds() {
  const std::vector<std::string> traces = SeedTraces();
  return {InGzipParts(traces[0], 300), InGzipParts(traces[1], 1500),
          InGzipParts(traces[2], 60'000)};
}

// Misstates a part's size, packed or unpacked, or repeats it.
void MutateParts(std::string& input, Random& random) {
  for (std::size_t at = random() % input.size(); at < input.size(); ++at) {
    std::optional<GzipLabel> label = GzipLabel::At(std::string_view(input).substr(at));
    if (!label) continue;
    if (const auto choice = random() % 3; choice == 2) {
      input.insert(at, input.substr(at, GzipLabel::kBytes + label->packed));
    } else {
      (choice == 0 ? label->packed : label->text) =
          static_cast<std::size_t>(EdgyNumber(random)) % GzipLabel::kMostPacked;
      input.replace(at, GzipLabel::kBytes, label->Bytes());
    }
    return;
  }
}

}  // namespace

std::string InGzipParts(std::string_view text, std::size_t part_bytes) {
  std::string bytes(kBareGzipHeader);
  for (std::size_t at = 0; at < text.size(); at += part_bytes)
    bytes += GzipPart(text.substr(at, part_bytes));
  GzipEnding ending;
  ending.Add(text);
  return bytes + ending.Bytes();
}

FuzzTarget PartsTarget() { return {"parts", RunParts, PartSeeds, MutateParts}; }

}  // namespace stepscope
