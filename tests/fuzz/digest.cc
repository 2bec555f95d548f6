// A digest from another process, and the run that it then takes part in.

#include "analysis/digest_bytes.h"
#include "base/archive.h"
#include "support.h"
#include "target.h"
#include "traces.h"

namespace stepscope {
namespace {

Digest DigestOf(const std::string& trace) {
  return MakeDigest(ReadText(trace), {}, AllTables(), 1);
}

void RunDigest(std::string_view input) {
  std::vector<Digest> digests;
  try {
    digests.push_back(DigestFromBytes(input));
  } catch (const Error&) {
    return;
  }
  // Its twin doubles every sum, and a sound rank differs from it in everything that was changed.
  static const std::string kSound = DigestToBytes(DigestOf(SeedTraces()[1]));
  digests.push_back(DigestFromBytes(DigestToBytes(digests[0])));
  digests.push_back(DigestFromBytes(kSound));
  digests[1].info.rank = 1;
  digests[2].info.rank = 2;
  ReportOn(std::move(digests), {});
}

std::vector<std::string> Seeds() {
  constexpr std::size_t kEnough = 6;  // The rest are large, and mostly rows.
  std::vector<std::string> seeds = SeedTraces();
  seeds.resize(kEnough);
  for (std::size_t seed = 0; seed < kEnough; ++seed) {
    Digest digest = DigestOf(seeds[seed]);
    seeds[seed] = DigestToBytes(digest);
    digest.parts.clear();  // So that changes fall on what the diagnosis reads.
    seeds.push_back(DigestToBytes(digest));
  }
  return seeds;
}

// Replaces one whole number, whatever its length.
void Mutate(std::string& input, Random& random) {
  const auto goes_on = [&](std::size_t at) { return (input[at] & 0x80) != 0; };
  std::size_t first = random() % input.size();
  std::size_t last = first;
  while (first > 0 && goes_on(first - 1)) --first;
  while (last + 1 < input.size() && goes_on(last)) ++last;
  ArchiveWriter number;
  number(EdgyNumber(random));
  input.replace(first, last + 1 - first, number.bytes);
}

}  // namespace

FuzzTarget DigestTarget() { return {"digest", RunDigest, Seeds, Mutate}; }

}  // namespace stepscope
