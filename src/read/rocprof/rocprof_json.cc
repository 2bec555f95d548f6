#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <unordered_map>

#include "base/text.h"
#include "read/bytes/text_start.h"
#include "read/rocprof/json_records.h"
#include "read/rocprof/rocprof_readers.h"

namespace stepscope {
namespace {

// Records refer to names by number, and the names may come later in the file.
class RocprofJsonProcess {
 public:
  bool Add(std::string_view path, const FlatJsonRecord& record) {
    if (path == "buffer_records.kernel_dispatch") return AddKernel(record);
    if (path == "buffer_records.memory_copy") return AddCopy(record);
    if (IsAnyOf(path,
                {"buffer_records.hip_api", "buffer_records.marker_api", "buffer_records.rccl_api"}))
      return AddCall(record);
    if (path == "kernel_symbols") AddSymbol(record);
    if (path == "agents") AddAgent(record);
    if (path == "strings.buffer_records") AddKind(record);
    if (path == "strings.marker_api")
      messages_[record.Count("key").value_or(-1)] = records_.names.Intern(record.Text("value"));
    if (path == "metadata.pid" && record.Count(""))
      records_.process = std::to_string(record.Count("").value_or(0));
    if (path == "metadata.node.hostname") records_.host = record.Text("");
    return true;
  }

  RocprofRecords Finish(RocprofLosses& losses) {
    for (std::size_t index = 0; index < kernel_ids_.size(); ++index) {
      const std::int64_t id = kernel_ids_[index];
      const auto [symbol, is_unknown] = symbols_.try_emplace(id);
      if (is_unknown) {
        symbol->second = records_.names.Intern(fmt::format("kernel {}", id));
        losses.Skip(fmt::format("the name of kernel {}", id));
      }
      records_.kernels[index].name = symbol->second;
    }
    for (std::size_t index = 0; index < copy_codes_.size(); ++index)
      records_.copies[index].name = NameOfCode(copy_codes_[index]).value_or(0);
    for (auto& [call, code] : calls_) {
      const std::optional<StringId> name = NameOfCode(code);
      if (!name) {
        losses.Skip(
            fmt::format("call {}, whose function the file does not name", call.correlation));
        continue;
      }
      const auto domain = kinds_[static_cast<std::size_t>(code.first)].domain;
      if (!domain) continue;
      call.domain = *domain;
      const auto message = domain == RocprofRecords::Domain::kMarker
                               ? messages_.find(call.correlation)
                               : messages_.end();
      call.name = message == messages_.end() ? *name : message->second;
      records_.calls.push_back(call);
    }
    calls_ = {};
    return std::move(records_);
  }

 private:
  using Code = std::pair<std::int64_t, std::int64_t>;  // A kind, and one of its operations.
  struct RecordKind {
    std::optional<RocprofRecords::Domain> domain;
    std::vector<StringId> operations;
  };

  static Code CodeOf(const FlatJsonRecord& record) {
    return {record.Count("kind").value_or(-1), record.Count("operation").value_or(-1)};
  }

  [[nodiscard]] std::optional<StringId> NameOfCode(Code code) const {
    const auto kind = static_cast<std::size_t>(code.first);
    const auto operation = static_cast<std::size_t>(code.second);
    if (kind >= kinds_.size() || operation >= kinds_[kind].operations.size()) return std::nullopt;
    return kinds_[kind].operations[operation];
  }

  static std::optional<RocprofRecords::Timed> TimesOf(const FlatJsonRecord& record) {
    const auto start = record.Count("start_timestamp");
    const auto end = record.Count("end_timestamp");
    if (!start || !end) return std::nullopt;
    return RocprofRecords::Timed{*start, *end, record.Count("correlation_id.internal").value_or(0)};
  }

  bool AddKernel(const FlatJsonRecord& record) {
    const auto times = TimesOf(record);
    const auto id = record.Count("dispatch_info.kernel_id");
    const auto agent = record.Count("dispatch_info.agent_id.handle");
    if (!times || !id || !agent) return false;
    const auto size = [&](std::string_view key) {
      return static_cast<std::uint32_t>(record.Count(key).value_or(0));
    };
    records_.kernels.push_back(
        {*times,
         *agent,
         record.Count("dispatch_info.queue_id.handle").value_or(0),
         record.Count("stream_id.handle"),
         {size("dispatch_info.grid_size.x"), size("dispatch_info.grid_size.y"),
          size("dispatch_info.grid_size.z")},
         {size("dispatch_info.workgroup_size.x"), size("dispatch_info.workgroup_size.y"),
          size("dispatch_info.workgroup_size.z")},
         record.Count("dispatch_info.group_segment_size")});
    kernel_ids_.push_back(*id);
    return true;
  }

  bool AddCopy(const FlatJsonRecord& record) {
    const auto times = TimesOf(record);
    const auto from = record.Count("src_agent_id.handle");
    const auto to = record.Count("dst_agent_id.handle");
    if (!times || !from || !to) return false;
    records_.copies.push_back(
        {*times, *from, *to, record.Count("stream_id.handle"), record.Count("bytes")});
    copy_codes_.push_back(CodeOf(record));
    return true;
  }

  bool AddCall(const FlatJsonRecord& record) {
    const auto times = TimesOf(record);
    const auto thread = record.Count("thread_id");
    if (!times || !thread) return false;
    calls_.emplace_back(RocprofRecords::Call{*times, {}, *thread}, CodeOf(record));
    return true;
  }

  void AddSymbol(const FlatJsonRecord& record) {
    std::string_view name = record.Text("formatted_kernel_name");
    if (name.empty()) name = record.Text("kernel_name");
    if (name.ends_with(".kd")) name.remove_suffix(3);
    if (name.empty()) return;
    symbols_[record.Count("kernel_id").value_or(-1)] = records_.names.Intern(name);
  }

  void AddAgent(const FlatJsonRecord& record) {
    constexpr int kGpu = 2;
    const auto handle = record.Count("id.handle");
    if (!handle || record.Count("type") != kGpu) return;
    const std::string_view product = record.Text("product_name");
    const std::int64_t index =
        record.Count("logical_node_type_id").value_or(std::ssize(records_.gpus));
    records_.gpus[*handle] = {index, std::string(product.empty() ? record.Text("name") : product),
                              record.Count("cu_count"), record.Count("gfx_target_version")};
  }

  void AddKind(const FlatJsonRecord& record) {
    kinds_.push_back({RocprofRecords::DomainNamed(record.Text("kind"))});
    for (const auto& name : nlohmann::json::parse(record.Text("operations"), nullptr, false))
      kinds_.back().operations.push_back(
          records_.names.Intern(name.is_string() ? name.get<std::string>() : ""));
  }

  RocprofRecords records_;
  std::vector<std::int64_t> kernel_ids_;
  std::vector<Code> copy_codes_;
  std::vector<std::pair<RocprofRecords::Call, Code>> calls_;
  std::vector<RecordKind> kinds_;
  std::unordered_map<std::int64_t, StringId> symbols_;
  std::unordered_map<std::int64_t, StringId> messages_;  // By correlation id.
};

bool IsRocprofJson(std::string_view head) {
  head = FromFirstContent(head);
  return head.starts_with('{') && Trim(head.substr(1)).starts_with("\"rocprofiler-sdk-tool\"");
}

std::vector<Trace> ReadRocprofJson(FileReading& reading) {
  reading.looks_like_trace = true;
  RocprofLosses losses;
  std::vector<RocprofRecords> processes;
  RocprofJsonProcess process;
  std::size_t current = 0;
  const auto finish = [&] {
    if (RocprofRecords records = std::exchange(process, {}).Finish(losses); !records.empty())
      processes.push_back(std::move(records));
  };
  ForEachJsonRecord(reading.source, reading.options, losses,
                    [&](std::size_t place, std::string_view path, const FlatJsonRecord& record) {
                      if (std::exchange(current, place) != place) finish();
                      return process.Add(path, record);
                    });
  finish();
  return BuildRocprofTraces(std::move(processes), losses, reading.name, reading.options);
}

}  // namespace

Reader RocprofJsonReader() { return {IsRocprofJson, ReadRocprofJson}; }

}  // namespace stepscope
