// The traces of several ranks, with a form feed between them, through every table and a what-if.

#include "base/text.h"
#include "support.h"
#include "tables/what_if.h"
#include "target.h"
#include "traces.h"

namespace stepscope {
namespace {

// By size, so that the input stays plain traces and most changes keep it.
WhatIf WhatIfOfSize(std::size_t size) {
  constexpr std::array kFactors = {0.0, 0.5, 1.0, 3.0, 1e6};
  WhatIf what_if{.is_asked = true,
                 .balances = size % 2 == 0,
                 .comm_factor = kFactors[size / 2 % kFactors.size()],
                 .host_factor = kFactors[size / 10 % kFactors.size()]};
  if (size % 3 == 0) what_if.scales.push_back({"aten::mm", kFactors[size / 50 % kFactors.size()]});
  return what_if;
}

void RunReplay(std::string_view input) {
  const Query query{.what_if = WhatIfOfSize(input.size())};
  std::vector<DigestPtr> digests;
  try {
    for (const std::string_view text : Split(input, '\f')) {
      const Trace trace = ReadText(std::string(text), {}, fmt::format("{}.json", digests.size()));
      digests.push_back(MakeDigest(trace, query, AllParts(), 1));
    }
  } catch (const UnreadableTrace&) {
    return;
  } catch (const UsageError&) {
    return;  // The factor is too large for this trace.
  }
  ReportOn(digests, query);
  const Run run("run", std::move(digests));
  try {
    const Table table = BuildTable(WhatIfTable(), {&run, 1}, query);
    Check(table.empty() || table.At(0, "predicted_ns").integer() >= 0,
          "no step is predicted to take less than no time");
  } catch (const UsageError&) {
    return;  // Nothing has the name to scale.
  }
}

void AddMeeting(TraceText& text, std::string_view name, std::string_view args, double start,
                double end) {
  text.Op("record_param_comms", start - 3, 3,
          fmt::format(R"("Collective name": "{}", "In msg nelems": 8, "dtype": "Float", {})", name,
                      args))
      .Kernel(name == "allreduce" ? "ncclDevKernel_AllReduce" : "ncclDevKernel_SendRecv", start - 2,
              start, end - start);
}

std::string ReplaySeed(int ranks, void (*fill)(TraceText& text, int rank, double at)) {
  Strings texts;
  for (int rank = 0; rank < ranks; ++rank) {
    TraceText text;
    text.Metadata(
        fmt::format(R"("distributedInfo": {{"rank": {}, "world_size": {}}})", rank, ranks));
    for (int step = 1; step <= 2; ++step) {
      fill(text.Step(step, step * 1e4, 1e4), rank, step * 1e4);
      text.Call("cudaDeviceSynchronize", step * 1e4 + 8000, 1500);
    }
    texts.push_back(text.Text());
  }
  return Join(texts, "\f");
}

void ThreeStages(TraceText& text, int rank, double at) {
  const double ready = at + 2000 * rank + 100;
  if (rank > 0) AddMeeting(text, "recv", fmt::format(R"("Src Rank": {})", rank - 1), at + 9, ready);
  text.Op("aten::mm", ready, 20).Kernel("gemm", ready + 1, ready + 5, 1800);
  if (rank < 2)
    AddMeeting(text, "send", fmt::format(R"("Dst Rank": {})", rank + 1), ready + 1900,
               ready + 2000);
}

void OneRankLate(TraceText& text, int rank, double at) {
  text.Op("aten::mm", at + 1, 20).Kernel("gemm", at + 2, at + 9, 1000 + 5000 * rank);
  AddMeeting(text, "allreduce", R"("Group size": 2)", at + 1100 + 5000 * rank, at + 9000);
}

// Which makes a cycle.
void OppositeOrders(TraceText& text, int rank, double at) {
  for (const int turn : {0, 1})
    AddMeeting(text, "allreduce", fmt::format(R"("Process Group Name": "{}")", turn ^ rank),
               at + 4000 * turn + 100, at + 4000 * turn + 3900);
}

std::vector<std::string> ReplaySeeds() {
  return {ReplaySeed(3, ThreeStages), ReplaySeed(2, OneRankLate), ReplaySeed(2, OppositeOrders)};
}

}  // namespace

FuzzTarget ReplayTarget() { return {"replay", RunReplay, ReplaySeeds, MutateJson}; }

}  // namespace stepscope
