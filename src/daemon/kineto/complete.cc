#include "daemon/kineto/complete.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <cstring>

#include "base/error.h"
#include "base/json_writer.h"
#include "write/gzip.h"

namespace stepscope {

namespace {

constexpr std::int64_t kPiece = 1 << 20;

std::string ReadAt(const Descriptor& file, std::int64_t offset, std::int64_t size) {
  std::string text(size, '\0');
  const ssize_t got =
      pread(file.get(), text.data(), text.size(), std::max<std::int64_t>(0, offset));
  if (got < 0) throw Error("The trace cannot be read.");
  text.resize(got);
  return text;
}

std::optional<double> NumberAfter(std::string_view text, std::string_view key) {
  const std::size_t at = text.find(key);
  if (at == std::string_view::npos) return std::nullopt;
  text.remove_prefix(at + key.size());
  return ParseReal(Trim(text.substr(0, text.find_first_of(",}"))));
}

// From the profiler's own span, which follows the operators. Samples need no nanoseconds.
std::optional<Interval> RecordedSpan(const Descriptor& file, std::int64_t size) {
  constexpr std::int64_t kEventBytes = 512;
  constexpr double kLatest = 4e15;
  for (std::int64_t end = size; end > 0; end -= kPiece) {
    const std::int64_t start = std::max<std::int64_t>(0, end - kPiece);
    const std::string text = ReadAt(file, start, kPiece + kEventBytes);
    const std::string_view mark = R"("cat": "Trace")";
    const auto* found =
        static_cast<const char*>(memmem(text.data(), text.size(), mark.data(), mark.size()));
    if (found == nullptr) continue;
    const std::string_view event = std::string_view(text).substr(found - text.data(), kEventBytes);
    const double from = NumberAfter(event, R"("ts":)").value_or(-1);
    const double to = from + NumberAfter(event, R"("dur":)").value_or(-1);
    if (from >= 0 && to > from && to < kLatest)
      return Interval{std::llround(from * 1e3), std::llround(to * 1e3)};
  }
  return std::nullopt;
}

std::string CounterEvents(const Descriptor& file, std::int64_t size, std::string_view edges,
                          pid_t pid, const Telemetry& telemetry) {
  const double base = NumberAfter(edges, R"("baseTimeNanoseconds":)").value_or(0);
  const std::optional<Interval> span = RecordedSpan(file, size);
  if (!span || !(base >= 0 && base < 4e18)) return "";
  const Nanos origin = std::llround(base);
  std::string events;
  for (const CounterSample& sample :
       telemetry.Between({origin + span->start, origin + span->end}, pid)) {
    JsonWriter json;
    json.Open('{')
        .Member("ph", "C")
        .Member("cat", "telemetry")
        .Member("name", sample.name)
        .Member("pid", "Machine")
        .Member("tid", 0);
    json.Member("ts", (sample.time - origin) / kMicrosecond)
        .Key("args")
        .Open('{')
        .Member(sample.unit, sample.value);
    events += '\n' + json.Close('}').Close('}').Take() + ',';
  }
  return events;
}

std::string MissingMembers(std::string_view edges, const JobProcess& process) {
  std::string members;
  if (process.rank && !Contains(edges, R"("distributedInfo")"))
    members = fmt::format(
        "\n\"distributedInfo\": {{\"rank\": {}{}}},", *process.rank,
        process.world_size ? fmt::format(", \"world_size\": {}", *process.world_size) : "");
  if (!Contains(edges, R"("host_name")"))
    members += '\n' + JsonWriter().Member("host_name", HostName()).Take() + ',';
  return members;
}

}  // namespace

void SendCompleted(const Descriptor& file, const JobProcess& process, const Telemetry& telemetry,
                   const Output& output) {
  struct stat status {};
  fstat(file.get(), &status);
  std::string piece = ReadAt(file, 0, kPiece);
  std::int64_t offset = std::ssize(piece);
  const std::string edges = piece + ReadAt(file, status.st_size - kPiece, kPiece);
  const std::size_t object = piece.find('{');
  const std::size_t list = piece.find('[', piece.find(R"("traceEvents")"));
  if (list != std::string::npos && object < list) {
    if (Trim(std::string_view(piece).substr(list + 1)).starts_with('{'))
      piece.insert(list + 1, CounterEvents(file, status.st_size, edges, process.pid, telemetry));
    piece.insert(object + 1, MissingMembers(edges, process));
  }
  Gzip gzip(output);
  for (; !piece.empty(); offset += std::ssize(piece)) {
    gzip.Write(piece);
    piece = ReadAt(file, offset, std::clamp<std::int64_t>(status.st_size - offset, 0, kPiece));
  }
  gzip.Finish();
}

}  // namespace stepscope
