#include "read/nsight/nsight_export.h"

#include "base/error.h"

namespace stepscope {

FormId NsightProcess::HostForm(char phase, std::string_view event, std::string_view category,
                               std::int64_t global_thread) {
  const std::int64_t thread = NsightThreadOf(global_thread);
  const auto [known, is_new] = threads.try_emplace(thread);
  if (is_new) known->second = std::to_string(thread);
  return out.Finish(phase, event.empty() ? "(unnamed)" : event, category, name, known->second);
}

NsightExport::NsightExport(SqliteDatabase& database, const FileReading& reading)
    : database_(database), reading_(reading) {
  if (database.Query("SELECT 1 FROM pragma_table_info('StringIds') WHERE name = 'id' AND pk = 1")
          .Next()) {
    string_lookup_ = database.Select("StringIds", {"value"}, "WHERE id = ?");
    return;
  }
  for (SqliteRows rows = database.Select("StringIds", {"id", "value"}); Next(rows);)
    all_strings_[rows.Integer(0)] = rows.Text(1);
}

std::string_view NsightExport::String(std::int64_t id) {
  if (string_lookup_) {
    string_lookup_->Restart(id);
    return string_lookup_->Next() ? string_lookup_->Text(0) : std::string_view();
  }
  const auto known = all_strings_.find(id);
  return known == all_strings_.end() ? std::string_view() : known->second;
}

NsightProcess& NsightExport::Process(std::int64_t global_id) {
  constexpr std::size_t kMostProcesses = 4096;
  NsightProcess& process = processes_.try_emplace(global_id >> 24, global_id).first->second;
  if (processes_.size() > kMostProcesses)
    throw Error("has events of over 4,096 processes. Profile fewer at a time.");
  return process;
}

NsightProcess* NsightExport::FindProcess(std::int64_t global_id) {
  const auto known = processes_.find(global_id >> 24);
  return known == processes_.end() ? nullptr : &known->second;
}

void NsightExport::ReportRows(std::uint64_t rows) const {
  constexpr std::uint64_t kLeastBytesPerRow = 40;
  // A file that was copied has been counted already.
  if (Progress* progress = reading_.options.progress)
    progress->Advance(reading_.source.HasRandomAccess() ? rows * kLeastBytesPerRow : 0);
}

EventId AddNsightRow(NsightForms::Known known, const SqliteRows& rows,
                     std::initializer_list<std::int64_t> numbers) {
  const Nanos start = rows.Integer(0);
  Nanos duration = 0;
  if (__builtin_sub_overflow(rows.Integer(1), start, &duration)) duration = -1;
  return known.process->out.Add(known.form, start, duration, numbers);
}

}  // namespace stepscope
