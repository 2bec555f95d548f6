#include <fmt/format.h>

#include <map>

#include "base/error.h"
#include "base/text.h"
#include "read/bytes/text_start.h"
#include "read/foreign/foreign_formats.h"
#include "read/rocprof/csv_rows.h"
#include "read/rocprof/csv_sets.h"
#include "read/rocprof/rocprof_readers.h"
#include "read/rocprof/rocprof_records.h"

namespace stepscope {
namespace {

enum class CsvTable : std::uint8_t { kNone, kKernels, kCalls, kCopies, kAgents, kTotals, kUnread };

// Any case, with spaces or underscores: rocpd's converter and spreadsheets differ.
std::string CsvColumnName(std::string_view text) {
  std::string name = Lowercase(WithoutByteOrderMark(text));
  std::ranges::replace(name, ' ', '_');
  return name;
}

CsvTable CsvTableOf(std::string_view header) {
  const std::string names = CsvColumnName(header);
  if (Contains(names, "totaldurationns")) return CsvTable::kTotals;
  if (Contains(names, "logical_node_id")) return CsvTable::kAgents;
  if (!Contains(names, "correlation_id")) return CsvTable::kNone;
  if (Contains(names, "counter_name")) return CsvTable::kTotals;
  if (!Contains(names, "start_timestamp")) return CsvTable::kNone;
  if (Contains(names, "kernel_name")) return CsvTable::kKernels;
  if (Contains(names, "source_agent_id")) return CsvTable::kCopies;
  return Contains(names, "function") ? CsvTable::kCalls : CsvTable::kUnread;
}

// Gathers the tables of one set. A header may come anywhere, as in files that were concatenated.
class RocprofCsvTables {
 public:
  explicit RocprofCsvTables(bool& looks_like_trace) : looks_like_trace_(looks_like_trace) {}

  void Read(Source& source, const std::string& path, const ReadOptions& options) {
    const std::string file = path.substr(path.rfind('/') + 1);
    TextWindow window(source, options.block_bytes);
    CsvRows rows(window);
    table_ = CsvTable::kNone;
    std::int64_t good = 0;
    std::string first_fault;
    while (rows.Next()) {
      if (rows.line().find_first_not_of(",;|\t \"\x1A") == std::string_view::npos) continue;
      if (table_ == CsvTable::kNone || table_ >= CsvTable::kTotals) {
        ReadHeader(rows);
      } else if (ReadRow(rows)) {
        ++good;
      } else if (!ReadHeader(rows)) {
        const std::string where =
            fmt::format("line {} of {}, where {}", rows.number(), file, fault_);
        if (!rows.has_line_end()) losses_.cut = file;
        if (rows.has_line_end()) losses_.Skip(where);
        if (rows.has_line_end() && first_fault.empty()) first_fault = where;
      }
    }
    if (window.is_oversized()) losses_.oversized = file;
    if (const std::string fault = source.Fault(); !fault.empty()) losses_.fault = fault;
    if (table_ == CsvTable::kNone)
      losses_.Skip(fmt::format("all of {}, which has no header", file));
    if (good == 0 && !first_fault.empty())
      throw Error(
          fmt::format("cannot be read: see {}. Pass the files as rocprofv3 wrote them; a "
                      "spreadsheet rounds their times.",
                      first_fault));
  }

  std::vector<Trace> Build(const std::string& name, const ReadOptions& options) {
    if (!looks_like_trace_ && has_totals_)
      throw ForeignFormat("a table of totals or counters from rocprofv3",
                          "Record with --kernel-trace, and keep the _trace.csv files beside it.");
    if (!has_header_)
      throw Error(
          "is named like rocprofv3's CSV files, but has none of their headers. Pass the "
          "files as rocprofv3 wrote them.");
    std::vector<RocprofRecords> processes;
    processes.reserve(processes_.size());
    for (auto& [guid, process] : processes_) {
      RocprofRecords& records = process.records;
      if (process.counts_gpus) {
        std::map<std::int64_t, RocprofRecords::Gpu> by_index;
        for (const auto& [agent, gpu] : records.gpus) by_index[gpu.index] = gpu;
        records.gpus = std::move(by_index);
      }
      // Kernels do not name their process. Its main thread has its id, and usually the lowest.
      if (records.process.empty() && process.lowest_thread)
        records.process = std::to_string(*process.lowest_thread);
      if (records.process.empty()) records.process = name.substr(name.rfind('/') + 1);
      processes.push_back(std::move(records));
    }
    return BuildRocprofTraces(std::move(processes), losses_, name, options);
  }

 private:
  struct Process {
    RocprofRecords records;
    std::optional<std::int64_t> lowest_thread;
    bool counts_gpus = false;  // Its agents are written "GPU 0".
  };

  bool ReadHeader(const CsvRows& rows) {
    const CsvTable table = CsvTableOf(rows.line());
    if (table == CsvTable::kNone) return false;
    table_ = table;
    has_header_ = true;
    has_totals_ = has_totals_ || table == CsvTable::kTotals;
    looks_like_trace_ = looks_like_trace_ || table < CsvTable::kAgents;
    const std::size_t first = rows.line().find_first_of(",;\t|");
    separator_ = first == std::string_view::npos ? ',' : rows.line()[first];
    rows.Split(separator_, fields_);
    columns_.clear();
    width_ = 0;
    for (std::size_t column = 0; column < fields_.size(); ++column) {
      if (fields_[column].empty()) continue;
      columns_.try_emplace(CsvColumnName(fields_[column]), column);
      width_ = column + 1;
    }
    return true;
  }

  [[nodiscard]] std::string_view Text(std::string_view column) const {
    const auto place = columns_.find(column);
    return place == columns_.end() ? std::string_view() : fields_[place->second];
  }

  // Also from "Agent 1" and "GPU 0".
  [[nodiscard]] std::optional<std::int64_t> Count(std::string_view column) const {
    std::string_view text = Text(column);
    if (column.ends_with("agent_id")) text.remove_prefix(text.rfind(' ') + 1);
    return ParseRocprofCount(text);
  }

  std::int64_t Need(std::string_view column) {
    const std::optional<std::int64_t> number = Count(column);
    if (!number && fault_.empty())
      fault_ = columns_.contains(column) ? fmt::format("{} is \"{}\" and no whole number", column,
                                                       Text(column).substr(0, 40))
                                         : fmt::format("the column {} is missing", column);
    return number.value_or(0);
  }

  // An optional column must still make sense where it has a value.
  std::optional<std::int64_t> Want(std::string_view column) {
    return Text(column).empty() ? std::nullopt : std::optional(Need(column));
  }

  bool ReadRow(const CsvRows& rows) {
    fault_.clear();
    if (!rows.Split(separator_, fields_) || fields_.size() < width_ ||
        std::any_of(fields_.begin() + static_cast<std::ptrdiff_t>(width_), fields_.end(),
                    [](const std::string& field) { return !field.empty(); })) {
      fault_ = "the fields do not fit the header";
      return false;
    }
    if (table_ == CsvTable::kAgents) {
      const std::int64_t agent = Need("logical_node_id");
      if (fault_.empty() && Text("agent_type") == "GPU") AddGpu(agent);
      return fault_.empty();
    }
    const RocprofRecords::Timed times{Need("start_timestamp"), Need("end_timestamp"),
                                      Want("correlation_id").value_or(0)};
    if (!rows.has_line_end() && times.end < times.start) fault_ = "the last number is cut";
    if (!fault_.empty()) return false;
    Process& process = ProcessOfRow();
    if (table_ == CsvTable::kKernels) AddKernel(times, process);
    if (table_ == CsvTable::kCopies) AddCopy(times, process);
    if (table_ == CsvTable::kCalls) AddCall(times, process.records);
    return fault_.empty();
  }

  // Only rocpd's converter puts several in one file, and it gives each a Guid.
  Process& ProcessOfRow() {
    constexpr std::size_t kMostProcesses = 4096;
    if (processes_.size() > kMostProcesses)
      throw Error("holds over 4,096 processes. Convert fewer databases at a time.");
    return processes_[std::string(Text("guid"))];
  }

  void AddGpu(std::int64_t agent) {
    auto& gpus = ProcessOfRow().records.gpus;
    const std::string_view product = Text("product_name");
    gpus.try_emplace(
        agent,
        RocprofRecords::Gpu{std::ssize(gpus), std::string(product.empty() ? Text("name") : product),
                            Count("cu_count"), Count("gfx_target_version")});
  }

  void AddKernel(RocprofRecords::Timed times, Process& process) {
    if (Text("kernel_name").empty()) fault_ = "the kernel has no name";
    times.name = process.records.names.Intern(Text("kernel_name"));
    const auto size = [&](std::string_view column) {
      return static_cast<std::uint32_t>(Count(column).value_or(0));
    };
    const RocprofRecords::Kernel kernel{
        times,
        Need("agent_id"),
        Want("queue_id").value_or(0),
        Want("stream_id"),
        {size("grid_size_x"), size("grid_size_y"), size("grid_size_z")},
        {size("workgroup_size_x"), size("workgroup_size_y"), size("workgroup_size_z")},
        Count(columns_.contains("lds_block_size") ? "lds_block_size" : "group_segment_size")};
    if (!fault_.empty()) return;
    process.records.kernels.push_back(kernel);
    process.counts_gpus = Text("agent_id").starts_with("GPU");
    if (const auto thread = Count("thread_id"))
      process.lowest_thread = std::min(*thread, process.lowest_thread.value_or(*thread));
  }

  void AddCopy(RocprofRecords::Timed times, Process& process) {
    times.name = process.records.names.Intern(Text("direction"));
    const RocprofRecords::Copy copy{times, Need("source_agent_id"), Need("destination_agent_id"),
                                    Want("stream_id"), Count("bytes")};
    if (!fault_.empty()) return;
    process.records.copies.push_back(copy);
    process.counts_gpus = Contains(Text("source_agent_id"), "PU");
  }

  void AddCall(RocprofRecords::Timed times, RocprofRecords& records) {
    const std::string process = std::to_string(Need("process_id"));
    const std::int64_t thread = Need("thread_id");
    if (Text("domain").empty()) fault_ = "the domain is missing";
    const auto domain = RocprofRecords::DomainNamed(Text("domain"));
    if (!fault_.empty() || !domain) return;
    if (!records.process.empty() && records.process != process)
      throw Error(
          fmt::format("mixes the calls of processes {} and {}, whose kernels cannot be told "
                      "apart. Pass the files that rocprofv3 wrote for each.",
                      records.process, process));
    records.process = process;
    times.name = records.names.Intern(Text("function"));
    records.calls.push_back({times, *domain, thread});
  }

  bool& looks_like_trace_;
  bool has_header_ = false;
  bool has_totals_ = false;
  std::map<std::string, Process> processes_;
  RocprofLosses losses_;

  CsvTable table_ = CsvTable::kNone;
  char separator_ = ',';
  std::map<std::string, std::size_t, std::less<>> columns_;
  std::size_t width_ = 0;
  std::vector<std::string> fields_;
  std::string fault_;  // Of the row.
};

bool IsRocprofCsv(std::string_view head) {
  return !StartsWithAny(FromFirstContent(head), {"{", "["}) && CsvTableOf(head) != CsvTable::kNone;
}

std::vector<Trace> ReadLoneRocprofCsv(FileReading& reading) {
  if (IsOfCsvSet(reading.name)) {
    reading.looks_like_trace = true;
    throw Error(
        "is one of rocprofv3's CSV files, which are read together, and only from a disk. "
        "Download their folder first.");
  }
  RocprofCsvTables tables(reading.looks_like_trace);
  tables.Read(reading.source, reading.name, reading.options);
  return tables.Build(reading.name, reading.options);
}

}  // namespace

Reader RocprofCsvReader() { return {IsRocprofCsv, ReadLoneRocprofCsv}; }

std::vector<Trace> ReadRocprofCsvSet(
    std::span<const std::string> paths,
    const std::function<std::unique_ptr<Source>(const std::string&)>& open, const std::string& name,
    const ReadOptions& options, bool& looks_like_trace) {
  RocprofCsvTables tables(looks_like_trace);
  for (const std::string& path : paths) {
    Decoded decoded;
    try {
      decoded = Decode(open(path));
    } catch (const Error& error) {
      looks_like_trace = true;
      if (&path == paths.data()) throw;
      throw Error(fmt::format("belongs with {}, which {}", path, error.what()));
    }
    tables.Read(*decoded.source, path, options);
  }
  return tables.Build(name, options);
}

}  // namespace stepscope
