#include "telemetry/sinks/json_lines.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>

#include "base/error.h"
#include "base/json_writer.h"

namespace stepscope {

namespace {

// Empty if nothing is known of the device yet.
std::string LineOf(const Reading& reading, Nanos time, const std::string& host) {
  JsonWriter json;
  json.Open('{').Key("time");
  json.Raw(fmt::format("{}.{:06}", time / kSecond, time % kSecond / kMicrosecond));
  json.Member("host", host).Member("source", reading.kind);
  for (const auto& [name, value] : reading.labels) json.Member(name, value);
  bool has_values = false;
  for (const Measurement& each : reading.measurements) {
    const bool is_counter = each.metric->IsCounter();
    if (is_counter && !each.per_second) continue;
    json.Member(fmt::format("{}{}{}{}", each.metric->Stem(), is_counter ? "_per_second" : "",
                            each.part.empty() ? "" : ".", each.part),
                each.per_second.value_or(each.value));
    has_values = true;
  }
  return has_values ? json.Close('}').Take() + '\n' : "";
}

}  // namespace

JsonLines::JsonLines(const std::string& path, Say say)
    : name_(path == "-" ? "standard output" : path), say_(std::move(say)) {
  constexpr int kFlags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
  const int number =
      path == "-" ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : open(path.c_str(), kFlags, 0666);
  if (number < 0)
    throw Error(fmt::format("Telemetry cannot be written to {}: {}.", name_, LastError()));
  file_ = Descriptor(number);
}

void JsonLines::Write(const Sample& sample) {
  const std::string host = HostName();
  for (const Reading& reading : sample.readings) {
    const std::string trouble = WriteLine(LineOf(reading, sample.time, host));
    if (!trouble.empty() && !std::exchange(has_complained_, true))
      say_(fmt::format("Telemetry cannot be written to {}: {}. Samples are dropped until it can.",
                       name_, trouble));
  }
}

std::string JsonLines::WriteLine(std::string line) {
  if (line.empty()) return "";
  if (is_mid_line_) line.insert(line.begin(), '\n');
  // Standard output is shared with the job, so it cannot be made non-blocking. A pipe that polls
  // as ready takes a line this short whole.
  pollfd ready{file_.get(), POLLOUT};
  if (poll(&ready, 1, 0) == 0) return "its reader is not keeping up";
  const ssize_t written = write(file_.get(), line.data(), line.size());
  if (written < 0) return LastError();
  if (written > 0) is_mid_line_ = line[written - 1] != '\n';
  return written < std::ssize(line) ? "it is full" : "";
}

}  // namespace stepscope
