#include "telemetry/sinks/otlp_json.h"

#include "base/json_writer.h"
#include "base/version.h"
#include "process/system.h"

namespace stepscope {

namespace {

void WriteAttributes(const Labels& labels, JsonWriter& json) {
  json.List("attributes", labels, [&](const auto& label) {
    json.Open('{').Member("key", label.first).Key("value");
    json.Open('{').Member("stringValue", label.second).Close('}').Close('}');
  });
}

void WriteFamily(const Family& family, Nanos time, JsonWriter& json) {
  constexpr int kCumulative = 2;
  const Metric& metric = *family.metric;
  json.Open('{').Member("name", fmt::format("stepscope_{}", metric.Stem()));
  json.Member("description", metric.help).Member("unit", metric.unit);
  json.Key(metric.IsCounter() ? "sum" : "gauge").Open('{');
  if (metric.IsCounter())
    json.Member("aggregationTemporality", kCumulative).Member("isMonotonic", true);
  json.List("dataPoints", family.members, [&](const Family::Member& member) {
    WriteAttributes(member.labels, json.Open('{'));
    // The encoding has 64-bit integers as strings.
    if (metric.IsCounter())
      json.Member("startTimeUnixNano", std::to_string(member.measurement.counted_since));
    json.Member("timeUnixNano", std::to_string(time));
    json.Member("asDouble", member.measurement.value).Close('}');
  });
  json.Close('}').Close('}');
}

}  // namespace

std::string OtlpJsonOf(const Sample& sample) {
  JsonWriter json;
  json.Open('{').Key("resourceMetrics").Open('[').Open('{').Key("resource").Open('{');
  const std::string host = HostName();
  // Collectors that feed Prometheus tell hosts apart by the instance id alone.
  WriteAttributes(
      {{"service.name", "stepscope"}, {"service.instance.id", host}, {"host.name", host}}, json);
  json.Close('}').Key("scopeMetrics").Open('[').Open('{');
  json.Key("scope").Open('{').Member("name", "stepscope").Member("version", Version()).Close('}');
  json.List("metrics", FamiliesOf(sample),
            [&](const Family& family) { WriteFamily(family, sample.time, json); });
  return json.Close('}').Close(']').Close('}').Close(']').Close('}').Take();
}

}  // namespace stepscope
