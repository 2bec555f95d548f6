#include "telemetry/sinks/prometheus.h"

#include <fmt/format.h>

namespace stepscope {

namespace {

std::string LabelText(const Labels& labels) {
  std::string text;
  for (const auto& [name, value] : labels) {
    text += fmt::format("{}{}=\"", text.empty() ? '{' : ',', name);
    for (const char c : value) {
      if (c == '\\' || c == '"' || c == '\n') text += '\\';
      text += c == '\n' ? 'n' : c;
    }
    text += '"';
  }
  return text.empty() ? text : text + '}';
}

}  // namespace

std::string PrometheusTextOf(const Sample& sample) {
  std::string text;
  for (const Family& family : FamiliesOf(sample)) {
    const Metric& metric = *family.metric;
    text += fmt::format("# HELP stepscope_{0} {1}\n# TYPE stepscope_{0} {2}\n", metric.name,
                        metric.help, metric.IsCounter() ? "counter" : "gauge");
    for (const Family::Member& member : family.members)
      text += fmt::format("stepscope_{}{} {}\n", metric.name, LabelText(member.labels),
                          member.measurement.value);
  }
  return text;
}

}  // namespace stepscope
