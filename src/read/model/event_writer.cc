#include "read/model/event_writer.h"

#include <algorithm>

#include "base/error.h"
#include "base/utf8.h"
#include "read/limits.h"

namespace stepscope {
namespace {

std::string AsUtf8(std::string_view text) {
  std::string mended(text);
  MendUtf8(mended);
  return mended;
}

}  // namespace

EventWriter& EventWriter::Shared(std::string_view key, std::string_view text) {
  next_.AddArg(key, ArgType::kText, AsUtf8(text));
  return *this;
}

EventWriter& EventWriter::Shared(std::string_view key, std::int64_t value) {
  return SharedJson(key, std::to_string(value));
}

EventWriter& EventWriter::SharedJson(std::string_view key, std::string_view json) {
  next_.AddArg(key, ArgType::kJson, json);
  return *this;
}

EventWriter& EventWriter::Own(std::string_view key) {
  next_.AddArg(key, ArgType::kInteger, {});
  return *this;
}

EventWriter& EventWriter::OwnReal(std::string_view key) {
  next_.AddArg(key, ArgType::kReal, {});
  return *this;
}

FormId EventWriter::Finish(char phase, std::string_view name, std::string_view category,
                           std::string_view process, std::string_view thread) {
  const std::size_t known = packed_.size();
  const StringId id = packed_.Intern(next_.Finish(phase, AsUtf8(name), category, process, thread));
  next_.Clear();
  if (packed_.size() > known) maker_.Add(RawForm::Unpack(packed_[id]));
  return id - 1;
}

EventId EventWriter::Add(FormId form, Nanos start, Nanos duration,
                         std::span<const std::int64_t> numbers) {
  if (std::max(trace_.form.size() + 1, trace_.numbers.size() + numbers.size()) >= kNoEvent)
    throw Error("holds more than 4 billion events or ids. Record fewer steps per file.");
  trace_.form.push_back(form);
  // A start plus a duration must not overflow.
  trace_.start.push_back(start > -kMaxTime && start < kMaxTime ? start : 0);
  trace_.duration.push_back(std::clamp<Nanos>(duration, -1, kMaxDuration + 1));
  trace_.first_number.push_back(static_cast<std::uint32_t>(trace_.numbers.size()));
  trace_.numbers.Append(numbers);
  return trace_.size() - 1;
}

void EventWriter::NameThread(std::string_view process, std::string_view thread,
                             std::string_view name) {
  Add(Shared("name", name).Finish('M', "thread_name", "", process, thread), 0, 0);
}

void EventWriter::AddMetadata(std::string key, std::string json) {
  trace_.metadata.emplace_back(std::move(key), std::move(json));
}

}  // namespace stepscope
