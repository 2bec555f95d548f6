#include <fmt/format.h>

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"
#include "read/limits.h"
#include "read/model/passes.h"
#include "trace/args.h"
#include "trace/defect_kinds.h"
#include "trace/sampling_marks.h"

namespace stepscope {
namespace {

using Json = nlohmann::json;

Json ParseMember(const Trace& trace, std::string_view key) {
  for (const auto& [name, json] : trace.metadata) {
    if (name == key) return Json::parse(json, nullptr, false);
  }
  return {};
}

const Json& Member(const Json& object, const char* key) {
  static const Json kAbsent;
  return object.is_object() && object.contains(key) ? object.at(key) : kAbsent;
}

std::string TextOf(const Json& value) { return value.is_string() ? value.get<std::string>() : ""; }

std::optional<std::int64_t> CountOf(const Json& value) {
  constexpr double kLargest = 9e18;
  std::optional<std::int64_t> count;
  if (value.is_string()) count = ParseInteger(TextOf(value));
  if (value.is_number() && std::abs(value.get<double>()) < kLargest)
    count = value.get<std::int64_t>();
  return count >= 0 ? count : std::nullopt;
}

void ReadDevices(Trace& trace) {
  std::vector<Device> listed;
  const Json properties = ParseMember(trace, "deviceProperties");
  for (const Json& entry : properties.is_array() ? properties : Json::array()) {
    listed.push_back({CountOf(Member(entry, "id")).value_or(std::ssize(listed)),
                      TextOf(Member(entry, "name")), CountOf(Member(entry, "totalGlobalMem")),
                      CountOf(Member(entry, "numSms")), CountOf(Member(entry, "computeMajor")),
                      CountOf(Member(entry, "computeMinor"))});
  }
  // On AMD, events number devices differently from this list. That is harmless if all are alike.
  const bool all_alike = !listed.empty() && std::ranges::all_of(listed, [&](const Device& d) {
    return d.name == listed[0].name;
  });
  std::set<std::int64_t> used;
  for (const Track& track : trace.tracks) {
    if (!track.work.empty()) used.insert(track.device);
  }
  for (const std::int64_t id : used) {
    const auto exact = std::ranges::find(listed, id, &Device::id);
    trace.info.devices.push_back(exact != listed.end() ? *exact : all_alike ? listed[0] : Device{});
    trace.info.devices.back().id = id;
  }
}

void ReadProfilerLog(Trace& trace) {
  std::vector<std::string> lines;
  for (const char* level : {"ERROR", "WARNING"}) {
    for (const Json& line : ParseMember(trace, level)) lines.push_back(TextOf(line));
  }
  if (lines.empty()) return;
  Report(trace, "profiler_log", std::ssize(lines),
         fmt::format("The profiler logged errors or warnings while recording. The first: {}",
                     lines[0].substr(0, 300)));
}

void ReadEvents(Trace& trace) {
  std::map<std::pair<StringId, StringId>, StringId> labels;
  for (const Form& form : trace.forms) {
    if (form.kind != Kind::kMetadata || trace.strings[form.name] != "thread_name") continue;
    const Track& track = trace.tracks[form.track];
    labels[{track.process, track.thread}] =
        trace.strings.Intern(Trim(SharedText(trace, form, "name").value_or("")));
  }
  std::size_t most_calls = 0;
  for (Track& track : trace.tracks) {
    track.label = labels[{track.process, track.thread}];
    track.is_loader_worker = trace.strings[track.label].starts_with(kLoaderWorkerPrefix);
    if (track.calls.size() > most_calls) trace.info.process = trace.strings[track.process];
    most_calls = std::max(most_calls, track.calls.size());
  }
  for (const EventId mark : EventsOfKind(trace, Kind::kRecordingMark)) {
    if (trace.Name(mark) == "Record Window End")
      trace.info.recording_end =
          std::max(trace.info.recording_end, std::optional(trace.start[mark]));
  }
}

}  // namespace

void ReadCarriedLosses(Trace& trace) {
  const Json losses = ParseMember(trace, kLossesKey);
  if (Member(losses, "truncated") == true) trace.info.truncated = true;
  std::vector<Defect> carried;
  for (const Json& entry : Member(losses, "defects"))
    carried.push_back({TextOf(Member(entry, "kind")), Severity::kPartial,
                       CountOf(Member(entry, "count")).value_or(1),
                       TextOf(Member(entry, "message"))});
  for (Defect& defect : carried) {
    const auto* kind = std::ranges::find(kDefectKinds, defect.kind, &DefectKind::name);
    if (kind != std::end(kDefectKinds) && kind->severity == Severity::kNote)
      defect.severity = Severity::kNote;
  }
  // Some losses can still be seen in the events.
  std::vector<Defect>& defects = trace.info.defects;
  std::erase_if(defects, [&](const Defect& found) {
    const auto twin = std::ranges::find(carried, found.kind, &Defect::kind);
    return twin != carried.end() && twin->message == found.message;
  });
  defects.insert(defects.begin(), carried.begin(), carried.end());
}

void ReadMetadata(Trace& trace) {
  TraceInfo& info = trace.info;
  const Json distributed = ParseMember(trace, "distributedInfo");
  info.rank = CountOf(Member(distributed, "rank"));
  info.world_size = CountOf(Member(distributed, "world_size"));
  info.backend = TextOf(Member(distributed, "backend"));
  info.host = TextOf(ParseMember(trace, "host_name"));
  const std::int64_t base_time = CountOf(ParseMember(trace, "baseTimeNanoseconds")).value_or(0);
  info.base_time = base_time < kMaxTime ? base_time : 0;
  const Json sampling = ParseMember(trace, kSamplingKey);
  const auto interval = CountOf(Member(sampling, std::string(kSamplingInterval).c_str()));
  if (interval > 0 && interval < kMaxDuration) info.sampling_interval = interval;
  ReadDevices(trace);
  ReadProfilerLog(trace);
  ReadEvents(trace);
}

}  // namespace stepscope
