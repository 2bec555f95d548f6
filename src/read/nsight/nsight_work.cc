#include <fmt/format.h>

#include <algorithm>

#include "read/dialect/graph_names.h"
#include "read/dialect/kernel_spelling.h"
#include "read/nsight/nsight_export.h"
#include "trace/args.h"

namespace stepscope {
namespace {

// Every table here is asked for start, end, correlationId, and then the four columns of a place.
constexpr int kCorrelationColumn = 2;
constexpr int kPlaceColumn = 3;

struct NsightPlace {
  template <std::size_t Size>
  NsightPlace(NsightExport& file, const std::array<std::int64_t, Size>& key)
      : process(file.Process(key[0])), device(key[1]), context(key[2]), stream(key[3]) {}

  // Ends a form.
  [[nodiscard]] NsightForms::Known Form(std::string_view name, std::string_view category) const {
    process.out.Shared("device", device).Shared("context", context).Shared("stream", stream);
    return {&process,
            process.out.Span(name, category, std::to_string(device), std::to_string(stream))};
  }
  // Likewise, with the numbers that AddNsightWork gives.
  [[nodiscard]] NsightForms::Known WorkForm(std::string_view name, std::string_view category,
                                            bool is_node) const {
    process.device_of_context.try_emplace(context, device);
    process.out.Own(arg::kCorrelation);
    if (is_node) process.out.Own(arg::kGraphId).Own(arg::kGraphNode);
    return Form(name, category);
  }

  NsightProcess& process;
  std::int64_t device;
  std::int64_t context;
  std::int64_t stream;
};

// CUPTI keeps the graph's id in the upper half of a node's.
void AddNsightWork(NsightForms::Known known, const SqliteRows& rows, std::int64_t node) {
  const std::int64_t correlation = rows.Integer(kCorrelationColumn);
  if (node == 0) {
    AddNsightRow(known, rows, {correlation});
  } else {
    AddNsightRow(known, rows, {correlation, node >> 32, node});
  }
}

std::string_view NsightWord(std::int64_t code, std::initializer_list<std::string_view> words) {
  return code >= 0 && code < std::ssize(words) ? words.begin()[code] : "Unknown";
}

std::string_view NsightMemory(std::int64_t code) {
  return NsightWord(code, {"Pageable", "Pinned", "Device", "Array", "Managed", "Device Static",
                           "Managed Static"});
}

void ReadNsightKernels(NsightExport& file) {
  constexpr std::string_view kTable = "CUPTI_ACTIVITY_KIND_KERNEL";
  const std::string_view name_column =
      file.database().HasColumn(kTable, "demangledName") ? "demangledName" : "shortName";
  NsightForms forms;
  for (SqliteRows rows = file.database().Select(
           kTable, {"start", "end", "correlationId", "globalPid", "deviceId", "contextId",
                    "streamId", name_column, "gridX", "gridY", "gridZ", "blockX", "blockY",
                    "blockZ", "registersPerThread", "staticSharedMemory", "dynamicSharedMemory",
                    "graphNodeId", "gridId"});
       file.Next(rows);) {
    // The last two columns make way for what else decides a form.
    auto key = NsightIntegers<16>(rows, kPlaceColumn);
    const std::int64_t node = key[14];
    key[14] = node != 0 ? 1 : 0;
    key[15] = file.Process(key[0]).nccl.RequestOf(rows.Integer(kCorrelationColumn));
    const NsightForms::Known known = forms.Of(key, [&] {
      const NsightPlace place(file, key);
      EventWriter& out = place.process.out;
      const std::string name = RespellNsightKernel(file.String(key[4]));
      if (key[5] > 0) {
        out.SharedJson(arg::kGrid, fmt::format("[{}, {}, {}]", key[5], key[6], key[7]))
            .SharedJson(arg::kBlock, fmt::format("[{}, {}, {}]", key[8], key[9], key[10]));
      }
      if (key[11] > 0) {
        out.Shared(arg::kRegisters, key[11])
            .Shared(arg::kSharedMemory, (key[12] & 0xFFFFFFFF) + (key[13] & 0xFFFFFFFF));
      }
      place.process.nccl.Describe(key[15], out);
      return place.WorkForm(name.empty() ? "(unnamed)" : name, "kernel", node != 0);
    });
    AddNsightWork(known, rows, node);
  }
}

void ReadNsightTransfers(NsightExport& file, bool are_copies) {
  NsightForms forms;
  for (SqliteRows rows = file.database().Select(
           are_copies ? "CUPTI_ACTIVITY_KIND_MEMCPY" : "CUPTI_ACTIVITY_KIND_MEMSET",
           {"start", "end", "correlationId", "globalPid", "deviceId", "contextId", "streamId",
            "copyKind", "srcKind", are_copies ? "dstKind" : "memKind", "graphNodeId", "bytes"});
       file.Next(rows);) {
    auto key = NsightIntegers<8>(rows, kPlaceColumn);
    if (rows.IsNull(kPlaceColumn + 5)) key[5] = -1;
    if (rows.IsNull(kPlaceColumn + 6)) key[6] = -1;
    const std::int64_t node = key[7];
    key[7] = node != 0 ? 1 : 0;
    const NsightForms::Known known = forms.Of(key, [&] {
      const NsightPlace place(file, key);
      place.process.out.Own(arg::kBytes);
      if (!are_copies)
        return place.WorkForm(fmt::format("Memset ({})", NsightMemory(key[6])), "gpu_memset",
                              node != 0);
      // The last three are migrations of managed memory.
      const std::string_view direction =
          NsightWord(key[4], {"Unknown", "HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD", "DtoA",
                              "DtoD", "HtoH", "PtoP", "HtoD", "DtoH", "DtoD"});
      return place.WorkForm(fmt::format("Memcpy {} ({} -> {})", direction, NsightMemory(key[5]),
                                        NsightMemory(key[6])),
                            "gpu_memcpy", node != 0);
    });
    const std::int64_t bytes = rows.Integer(kPlaceColumn + 8);
    const std::int64_t correlation = rows.Integer(kCorrelationColumn);
    if (node == 0) {
      AddNsightRow(known, rows, {bytes, correlation});
    } else {
      AddNsightRow(known, rows, {bytes, correlation, node >> 32, node});
    }
  }
}

void ReadWholeGraphs(NsightExport& file) {
  NsightForms forms;
  for (SqliteRows rows = file.database().Select("CUPTI_ACTIVITY_KIND_GRAPH_TRACE",
                                                {"start", "end", "correlationId", "globalPid",
                                                 "deviceId", "contextId", "streamId", "graphId"});
       file.Next(rows);) {
    const auto key = NsightIntegers<5>(rows, kPlaceColumn);
    const NsightForms::Known known = forms.Of(key, [&] {
      return NsightPlace(file, key).WorkForm(fmt::format("CUDA graph {}", key[4]), "kernel", false);
    });
    AddNsightWork(known, rows, 0);
    ++known.process->whole_graphs;
  }
}

// The calls that recorded CUDA's events. A wait is for the last record before it.
class NsightEventRecords {
 public:
  struct Record {
    std::array<std::int64_t, 3> key;  // Process, event and correlation id.
    std::int64_t stream;
  };

  explicit NsightEventRecords(NsightExport& file) {
    for (SqliteRows rows =
             file.database().Select("CUPTI_ACTIVITY_KIND_CUDA_EVENT",
                                    {"globalPid", "eventId", "correlationId", "streamId"});
         file.Next(rows);)
      records_.push_back({NsightIntegers<3>(rows, 0), rows.Integer(3)});
    std::ranges::sort(records_, {}, &Record::key);
  }

  [[nodiscard]] const Record* Before(const std::array<std::int64_t, 3>& wait) const {
    const auto after = std::ranges::lower_bound(records_, wait, {}, &Record::key);
    if (after == records_.begin()) return nullptr;
    const Record& last = after[-1];
    return last.key[0] == wait[0] && last.key[1] == wait[1] ? &last : nullptr;
  }

 private:
  std::vector<Record> records_;
};

}  // namespace

void ReadNsightWork(NsightExport& file) {
  ReadNsightKernels(file);
  ReadNsightTransfers(file, true);
  ReadNsightTransfers(file, false);
  ReadWholeGraphs(file);
}

void ReadNsightSyncs(NsightExport& file) {
  constexpr std::int64_t kEventSync = 1;
  constexpr std::int64_t kStreamWait = 2;
  constexpr std::int64_t kNoStream = 0xFFFFFFFF;
  const NsightEventRecords records(file);
  NsightForms forms;
  for (SqliteRows rows =
           file.database().Select("CUPTI_ACTIVITY_KIND_SYNCHRONIZATION",
                                  {"start", "end", "correlationId", "globalPid", "deviceId",
                                   "contextId", "streamId", "syncType", "eventId"});
       file.Next(rows);) {
    auto key = NsightIntegers<6>(rows, kPlaceColumn);
    const std::int64_t correlation = rows.Integer(kCorrelationColumn);
    const std::int64_t type = key[4];
    const auto* const record = type == kEventSync || type == kStreamWait
                                   ? records.Before({key[0], key[5], correlation})
                                   : nullptr;
    // Most of these are polls, and without the record none says more than its call.
    if (type == kEventSync && record == nullptr) continue;
    key[5] = record != nullptr ? record->stream : -1;
    const NsightForms::Known known = forms.Of(key, [&] {
      NsightPlace place(file, key);
      // This table can say device 0 for any device.
      const auto& devices = place.process.device_of_context;
      if (const auto device = devices.find(place.context); device != devices.end())
        place.device = device->second;
      if (place.stream == kNoStream) place.stream = -1;
      place.process.out.Own(arg::kCorrelation);
      if (key[5] != -1)
        place.process.out.Shared(arg::kWaitOnStream, key[5]).Own(arg::kRecordCorrelation);
      return place.Form(NsightWord(type, {"Unknown", "Event Sync", "Stream Wait Event",
                                          "Stream Sync", "Context Sync"}),
                        "cuda_sync");
    });
    if (key[5] == -1) {
      AddNsightRow(known, rows, {correlation});
    } else {
      AddNsightRow(known, rows, {correlation, record->key[2]});
    }
  }
}

}  // namespace stepscope
