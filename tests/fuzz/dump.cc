// A flight-recorder dump in JSON, as two ranks, from its bytes to the summary and every table.

#include "support.h"
#include "target.h"
#include "traces.h"

namespace stepscope {
namespace {

void RunDump(std::string_view input) {
  try {
    const DigestPtr digest = MakeDigest(ReadText(std::string(input), {}), {}, AllParts(), 1);
    Digest first = *digest;
    Digest second = *digest;
    first.info.rank = 0;
    second.info.rank = 1;
    ReportOn(
        {std::make_shared<Digest>(std::move(first)), std::make_shared<Digest>(std::move(second))},
        {});
  } catch (const UnreadableTrace&) {
    return;
  }
}

std::vector<std::string> SeedDumps() {
  std::string text = R"({"comm_lib_version":"","entries":[)";
  for (int record = 0; const char* name : {"all_reduce", "send 0->1", "recv 0<-1", "coalesced"}) {
    text += fmt::format(
        R"({}{{"record_id":{},"collective_seq_id":1,"profiling_name":"nccl:{}","retired":false,
"process_group":["0","default_pg"],"input_sizes":[[2,8]],"input_dtypes":["Float"],"timeout_ms":9,
"state":"started","time_created_ns":1790000000000000000,"duration_ms":1.5,
"frames":[{{"name":"train","filename":"train.py","line":3}}]}})",
        record == 0 ? "" : ",\n", record, name);
    ++record;
  }
  return {text + R"(],"pg_config":{"0":{"desc":"default_pg","ranks":"[0, 1, 2]"}}})"};
}

}  // namespace

FuzzTarget DumpTarget() { return {"dump", RunDump, SeedDumps, MutateJson}; }

}  // namespace stepscope
