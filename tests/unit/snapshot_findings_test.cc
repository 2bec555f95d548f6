#include <random>

#include "findings/diagnosis.h"
#include "read/read_trace.h"
#include "snapshot_text.h"
#include "support.h"

namespace stepscope {
namespace {

Strings FindingsInSnapshot(std::string pickle) {
  const stepscope::Run run("run",
                           {MakeDigest(ReadText(std::move(pickle)), {}, DiagnosisParts(), 1)});
  Strings found;
  for (const Finding& finding : Diagnose(run, {}))
    found.push_back(fmt::format("{} {}", finding.kind->name, Describe(finding).message));
  return found;
}

TEST(SnapshotFindings, AFailureBetweenFreeBlocksIsFragmentation) {
  EXPECT_THAT(FindingsInSnapshot(FragmentedSnapshot()),
              ElementsAre(testing::StartsWith(
                  "out_of_memory A request for 150 MiB on gpu0 failed in model.py(7): forward. The "
                  "device had 3.00 MiB free, and PyTorch's cache 200 MiB. Fragmentation is to "
                  "blame: there was enough, but the largest cached block was 100 MiB.")));
}

TEST(SnapshotFindings, OnlyACacheThatGrewWhileUnusedIsFragmented) {
  SnapshotText grown;
  grown.Entry("segment_alloc", 1024, 2048).Entry("alloc", 1024, 2048);
  EXPECT_THAT(FindingsInSnapshot(grown.Entry("free_completed", 1024, 2048).Pickled(3072)),
              ElementsAre(testing::StartsWith("fragmentation PyTorch reserves 3.00 GiB on gpu0")));
  SnapshotText left_over;
  left_over.Entry("alloc", 0, 100).Entry("free_completed", 0, 100);
  EXPECT_THAT(FindingsInSnapshot(left_over.Pickled(3072)), IsEmpty());
}

TEST(SnapshotFindings, ADamagedPickleIsReadOrRefused) {
  const std::string whole = FragmentedSnapshot();
  std::minstd_rand random(1);
  int read = 0;
  for (int round = 0; round < 400; ++round) {
    std::string damaged = whole;
    if (round % 4 == 0) damaged.resize(random() % whole.size() + 1);
    damaged[random() % damaged.size()] = static_cast<char>(random());
    try {
      EXPECT_LE(FindingsInSnapshot(damaged).size(), 1U);
      ++read;
    } catch (const UnreadableTrace& error) {
      EXPECT_THAT(error.what(), HasSubstr("test.json "));
    }
  }
  EXPECT_GT(read, 200);
}

}  // namespace
}  // namespace stepscope
