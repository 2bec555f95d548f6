// A flight-recorder dump, pickled or in JSON, as two ranks, from its bytes to the summary and every
// table.

#include <map>
#include <nlohmann/json.hpp>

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

// As c10d does it: protocol 2, with each text written once and then referred to.
// NOLINTNEXTLINE(misc-no-recursion)
std::string AsPickle(const nlohmann::json& value, std::map<std::string, std::size_t>& memo) {
  if (value.is_boolean()) return value.get<bool>() ? "\x88" : "\x89";
  if (value.is_number()) return "\x8A\x08" + LittleEndian(value.get<std::uint64_t>(), 8);
  if (value.is_string()) {
    const auto [known, is_new] = memo.try_emplace(value.get<std::string>(), memo.size());
    const std::string place = LittleEndian(known->second, 1);
    return is_new ? 'X' + LittleEndian(known->first.size(), 4) + known->first + 'q' + place
                  : 'h' + place;
  }
  std::string bytes = value.is_object() ? "}(" : "](";
  for (const auto& item : value.items()) {
    if (value.is_object()) bytes += AsPickle(item.key(), memo);
    bytes += AsPickle(item.value(), memo);
  }
  return bytes + (value.is_object() ? 'u' : 'e');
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
  text += R"(],"pg_config":{"0":{"desc":"default_pg","ranks":"[0, 1, 2]"}}})";
  std::map<std::string, std::size_t> memo;
  return {text, "\x80\x02" + AsPickle(nlohmann::json::parse(text), memo) + '.'};
}

}  // namespace

FuzzTarget DumpTarget() { return {"dump", RunDump, SeedDumps, MutateJson}; }

}  // namespace stepscope
