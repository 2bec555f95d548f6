#include "analysis/digest_bytes.h"

#include "base/error.h"
#include "support.h"

namespace stepscope {

namespace {

Digest SampleDigest() {
  std::vector<const TableSpec*> tables;
  for (const TableSpec& table : Catalogue()) tables.push_back(&table);
  return MakeDigest(TraceText()
                        .Rank(1)
                        .Step(1, 0, 100)
                        .Op("aten::mm", 10, 20)
                        .Kernel("gemm", 12, 20, 30)
                        .Range("gloo:all_reduce", 60, 10, "", 2)
                        .Read(),
                    {}, tables, 1);
}

TEST(DigestBytes, SurviveTheRoundTrip) {
  const std::string bytes = DigestToBytes(SampleDigest());
  EXPECT_EQ(DigestToBytes(DigestFromBytes(bytes)), bytes);
  EXPECT_EQ(DigestFromBytes(bytes).info.rank, 1);
}

TEST(DigestBytes, AreRefusedWhenCutAnywhere) {
  const std::string bytes = DigestToBytes(SampleDigest());
  for (std::size_t size = 0; size < bytes.size(); size += 7)
    EXPECT_THROW(static_cast<void>(DigestFromBytes(bytes.substr(0, size))), Error) << size;
}

}  // namespace

}  // namespace stepscope
