#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "read/model/event_writer.h"
#include "read/nsight/nccl_calls.h"
#include "read/sqlite/sqlite_database.h"

namespace stepscope {

// A global id has the thread in its low 24 bits, then the process, then the machine.
constexpr std::int64_t NsightThreadOf(std::int64_t global_id) { return global_id & 0xFFFFFF; }
constexpr std::int64_t NsightPidOf(std::int64_t global_id) { return global_id >> 24 & 0xFFFFFF; }

// One process while it is read.
struct NsightProcess {
  explicit NsightProcess(std::int64_t global_id)
      : pid(NsightPidOf(global_id)), name(std::to_string(pid)) {}
  NsightProcess(const NsightProcess&) = delete;
  NsightProcess& operator=(const NsightProcess&) = delete;
  ~NsightProcess() = default;

  // Ends a form on one of its threads.
  FormId HostForm(char phase, std::string_view event, std::string_view category,
                  std::int64_t global_thread);

  std::int64_t pid;
  std::string name;
  Trace trace;
  EventWriter out{trace};
  std::map<std::int64_t, std::string> threads;  // Those with events, and their ids as text.
  std::map<std::int64_t, std::int64_t> device_of_context;  // Empty if it ran nothing on a GPU.
  NcclCalls nccl;
  std::int64_t whole_graphs = 0;
};

// What the readers of an export's tables share.
class NsightExport {
 public:
  NsightExport(SqliteDatabase& database, const FileReading& reading);

  [[nodiscard]] SqliteDatabase& database() { return database_; }
  // As `rows.Next()`, and shows progress.
  bool Next(SqliteRows& rows) {
    constexpr std::uint64_t kRowsPerReport = 1 << 14;
    if (++rows_read_ % kRowsPerReport == 0) ReportRows(kRowsPerReport);
    return rows.Next();
  }
  // Lasts until the next call. Empty if the id is unknown.
  std::string_view String(std::int64_t id);

  // By the global id of the process or of one of its threads.
  NsightProcess& Process(std::int64_t global_id);
  [[nodiscard]] NsightProcess* FindProcess(std::int64_t global_id);
  [[nodiscard]] std::map<std::int64_t, NsightProcess>& processes() { return processes_; }

 private:
  void ReportRows(std::uint64_t rows) const;

  SqliteDatabase& database_;
  const FileReading& reading_;
  std::uint64_t rows_read_ = 0;
  // An export may have millions of strings, so they are looked up if the table has an index.
  std::optional<SqliteRows> string_lookup_;
  std::unordered_map<std::int64_t, std::string> all_strings_;
  std::map<std::int64_t, NsightProcess> processes_;
};

// The forms of one table's rows, by the values that decide them.
class NsightForms {
 public:
  struct Known {
    NsightProcess* process = nullptr;
    FormId form = 0;
  };

  template <typename Make>
  Known Of(std::string_view key, Make make) {
    const StringId id = keys_.Intern(key);
    if (id == known_.size()) known_.push_back(make());
    return known_[id];
  }
  template <std::size_t Size, typename Make>
  Known Of(const std::array<std::int64_t, Size>& key, Make make) {
    return Of(std::string_view(reinterpret_cast<const char*>(key.data()), sizeof key), make);
  }

 private:
  StringPool keys_;
  std::vector<Known> known_{1};
};

// The columns from `first` on.
template <std::size_t Count>
std::array<std::int64_t, Count> NsightIntegers(const SqliteRows& rows, int first) {
  std::array<std::int64_t, Count> values{};
  for (std::int64_t& value : values) value = rows.Integer(first++);
  return values;
}

// Adds the row whose first columns are its start and its end.
EventId AddNsightRow(NsightForms::Known known, const SqliteRows& rows,
                     std::initializer_list<std::int64_t> numbers);

// The tables' readers, in the order that they run: each uses what those before it found.
void ReadNvtxRanges(NsightExport& file);
void ReadNsightCalls(NsightExport& file);
void ReadNsightWork(NsightExport& file);
void ReadNsightSyncs(NsightExport& file);
void ReadNsightOverhead(NsightExport& file);
// Names, clocks, devices and ranks.
void ReadNsightSetting(NsightExport& file);

}  // namespace stepscope
