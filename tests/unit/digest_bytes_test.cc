#include "analysis/digest_bytes.h"

#include "analysis/summary.h"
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

TEST(DigestBytes, AreRefusedWithTimesThatNoTraceHas) {
  Digest digest = SampleDigest();
  digest.steps[0].span.end = std::numeric_limits<Nanos>::max();
  EXPECT_THROW(static_cast<void>(DigestFromBytes(DigestToBytes(digest))), Error);
}

TEST(DigestBytes, ThatContradictThemselvesStillGiveASummary) {
  Digest digest = SampleDigest();
  digest.profiles.clear();
  digest.collectives.all.clear();
  digest.steps[0].span.end = digest.steps[0].exposed_comm = kSecond;
  for (Table* table : {&digest.parts["ops"], &digest.parts["kernels"]}) {
    std::vector<Cell> row(table->columns().size());
    table->AddRow(row);
    for (const std::string_view name : {"a", "b"}) {
      for (std::size_t column = 0; column < row.size(); ++column)
        row[column] = IsText(table->columns()[column].unit) ? Cell(name) : Cell(8e18);
      table->AddRow(row);
    }
  }
  std::vector<Digest> digests;
  digests.push_back(DigestFromBytes(DigestToBytes(digest)));
  const stepscope::Run run("run", std::move(digests));
  EXPECT_THAT(Summarize({&run, 1}, {}, {}), HasSubstr("Step time"));
}

}  // namespace

}  // namespace stepscope
