// A pickle, from its bytes to the summary and every table of a memory snapshot.

#include "digest/digest_bytes.h"
#include "read/read_trace.h"
#include "snapshot_text.h"
#include "support.h"
#include "target.h"
#include "traces.h"

namespace stepscope {
namespace {

void RunSnapshot(std::string_view input) {
  Trace trace;
  try {
    trace = ReadText(std::string(input));
  } catch (const UnreadableTrace&) {
    return;
  }
  ReportOn({MakeDigest(trace, {}, AllParts(), 1)}, {});
}

std::vector<std::string> SnapshotSeeds() {
  SnapshotText mapped;
  mapped.Entry("free_completed", 0, 8).Entry("segment_map", 8, 4096).Entry("alloc", 8, 64);
  return {FragmentedSnapshot(), mapped.Entry("segment_unmap", 2048, 1024).Pickled(3080)};
}

}  // namespace

FuzzTarget SnapshotTarget() { return {"snapshot", RunSnapshot, SnapshotSeeds}; }

}  // namespace stepscope
