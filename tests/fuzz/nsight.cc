// Exports of Nsight Systems. SQLite parses the pages, so most changes are to values in the tables.

#include <fmt/format.h>
#include <sqlite3.h>

#include <cstring>

#include "support.h"
#include "target.h"
#include "traces.h"

namespace stepscope {
namespace {

constexpr const char* kNsightSeed = R"(
PRAGMA page_size = 512;
CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value);
INSERT INTO StringIds VALUES (1, 'cudaLaunchKernel_v7000'), (2, 'ncclDevKernel_AllReduce'),
  (3, 'void <unnamed>::k<(int)4, [lambda() (instance 1)]>(T1)'), (4, 'cudaStreamSynchronize_v3020');
CREATE TABLE NVTX_EVENTS (start, end, eventType, globalTid, text, binaryData);
INSERT INTO NVTX_EVENTS VALUES (10, 30, 59, 1, 'aten::mm, seq = 1, op_id = 2, sizes = [[2], []]', NULL),
  (40, 70, 59, 1, 'autograd::engine::evaluate_function: MmBackward0, op_id = 3', NULL),
  (41, 69, 59, 1, 'MmBackward0, seq = 1, op_id = 4', NULL),
  (45, 60, 59, 1, 'ncclAllReduce', x'0100000000000000020000000000000008000000000000002800000000000000FF00000000000000');
CREATE TABLE NVTX_PAYLOAD_SCHEMA_ENTRIES (domainId, schemaId, idx, name, offset);
INSERT INTO NVTX_PAYLOAD_SCHEMA_ENTRIES VALUES (1, 2, 0, 'Message size [bytes]', NULL);
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, globalTid, nameId, correlationId);
INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (12, 14, 1, 1, 1), (50, 52, 1, 1, 2), (80, 99, 1, 4, 3);
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, globalPid, streamId, demangledName, correlationId);
INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (20, 40, 0, 7, 3, 1), (55, 95, 0, 7, 2, 2);
CREATE TABLE CUPTI_ACTIVITY_KIND_SYNCHRONIZATION (start, end, globalPid, streamId, syncType, correlationId);
INSERT INTO CUPTI_ACTIVITY_KIND_SYNCHRONIZATION VALUES (81, 98, 0, 7, 3, 3);
)";

// The database after `sql`, or as far as that got.
std::string AfterSql(std::string_view bytes, const std::string& sql) {
  sqlite3* database = nullptr;
  sqlite3_open(":memory:", &database);
  auto size = static_cast<sqlite3_int64>(bytes.size());
  if (!bytes.empty()) {
    auto* const copy = static_cast<unsigned char*>(sqlite3_malloc64(bytes.size()));
    std::memcpy(copy, bytes.data(), bytes.size());
    sqlite3_deserialize(database, "main", copy, size, size,
                        SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_RESIZEABLE);
  }
  sqlite3_exec(database, sql.c_str(), nullptr, nullptr, nullptr);
  unsigned char* const image = sqlite3_serialize(database, "main", &size, 0);
  std::string result;
  if (image != nullptr)
    result.assign(reinterpret_cast<const char*>(image), static_cast<std::size_t>(size));
  sqlite3_free(image);
  sqlite3_close(database);
  return result;
}

void MutateNsight(std::string& input, Random& random) {
  constexpr std::array kTables = {"NVTX_EVENTS", "CUPTI_ACTIVITY_KIND_RUNTIME",
                                  "CUPTI_ACTIVITY_KIND_KERNEL",
                                  "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION"};
  constexpr std::array kColumns = {"start",     "end",      "eventType",     "globalTid", "nameId",
                                   "globalPid", "streamId", "correlationId", "syncType"};
  const char* const table = kTables[random() % kTables.size()];
  const char* const column = kColumns[random() % kColumns.size()];
  const auto row = 1 + random() % 4;
  input = AfterSql(
      input, random() % 4 == 0
                 ? fmt::format("INSERT INTO {0} SELECT * FROM {0} WHERE rowid = {1}", table, row)
                 : fmt::format("UPDATE {} SET [{}] = {} WHERE rowid = {}", table, column,
                               EdgyNumber(random), row));
}

void RunNsight(std::string_view input) {
  std::optional<Trace> trace;
  try {
    trace = ReadText(std::string(input), {});
  } catch (const UnreadableTrace&) {
    return;
  }
  const Query query;
  ReportOn({MakeDigest(*trace, query, AllParts(), 1)}, query);
}

std::vector<std::string> NsightSeeds() { return {AfterSql("", kNsightSeed)}; }

}  // namespace

FuzzTarget NsightTarget() { return {"nsight", RunNsight, NsightSeeds, MutateNsight}; }

}  // namespace stepscope
