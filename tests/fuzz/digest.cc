// A digest from another process. The checksum is put right, so that changes reach the reader.

#include <isa-l/crc.h>

#include "base/archive.h"
#include "base/version.h"
#include "digest/digest_bytes.h"
#include "snapshot_text.h"
#include "support.h"
#include "target.h"
#include "traces.h"

namespace stepscope {
namespace {

void RunDigest(std::string_view input) {
  ArchiveWriter sealed;
  sealed(Version(),
         crc32_gzip_refl(0, reinterpret_cast<const unsigned char*>(input.data()), input.size()),
         input);
  std::string bytes;
  try {
    bytes = DigestToBytes(*DigestFromBytes(sealed.bytes, AllParts()), AllParts());
  } catch (const Error&) {
    return;
  }
  Check(DigestToBytes(*DigestFromBytes(bytes, AllParts()), AllParts()) == bytes,
        "what was read survives another round trip");
}

std::vector<std::string> Seeds() {
  constexpr std::size_t kEnough = 7;  // The rest are large, and mostly rows.
  std::vector<std::string> seeds = SeedTraces();
  seeds.resize(kEnough);
  seeds.push_back(FragmentedSnapshot());
  for (std::string& seed : seeds) {
    const std::string sealed =
        DigestToBytes(*MakeDigest(ReadText(seed), {}, AllParts(), 1), AllParts());
    std::string version;
    std::uint32_t checksum = 0;
    ArchiveReader archive(sealed);
    archive(version, checksum, seed);
  }
  return seeds;
}

}  // namespace

FuzzTarget DigestTarget() { return {"digest", RunDigest, Seeds, MutatePackedNumber}; }

}  // namespace stepscope
