#include "support.h"

#include <isa-l/igzip_lib.h>

#include <fstream>
#include <sstream>

#include "base/text.h"
#include "trace/args.h"

namespace stepscope {
namespace {

class TextSource final : public Source {
 public:
  explicit TextSource(std::string text) : text_(std::move(text)) {}

  std::size_t Read(std::span<char> out) override {
    const std::size_t count = ReadAt(position_, out);
    position_ += count;
    return count;
  }
  [[nodiscard]] bool HasRandomAccess() const override { return true; }
  std::size_t ReadAt(std::uint64_t offset, std::span<char> out) override {
    return offset >= text_.size() ? 0 : text_.copy(out.data(), out.size(), offset);
  }

 private:
  std::string text_;
  std::size_t position_ = 0;
};

std::string Show(const Cell& cell, Unit unit) {
  if (cell.is_null()) return "null";
  if (IsText(unit)) return std::string(cell.text());
  if (unit == Unit::kDuration || unit == Unit::kInstant)
    return fmt::format("{}", cell.real() / 1000);
  return IsReal(unit) ? fmt::format("{:.4g}", cell.real()) : std::to_string(cell.integer());
}

}  // namespace

std::string Gzipped(std::string text) {
  std::string packed(text.size() * 2 + 1024, '\0');
  const auto stream = std::make_unique<isal_zstream>();
  isal_deflate_stateless_init(stream.get());
  stream->gzip_flag = IGZIP_GZIP;
  stream->end_of_stream = 1;
  stream->next_in = reinterpret_cast<std::uint8_t*>(text.data());
  stream->avail_in = static_cast<std::uint32_t>(text.size());
  stream->next_out = reinterpret_cast<std::uint8_t*>(packed.data());
  stream->avail_out = static_cast<std::uint32_t>(packed.size());
  EXPECT_EQ(isal_deflate_stateless(stream.get()), COMP_OK);
  return packed.substr(0, stream->total_out);
}

Trace ReadText(std::string text, const ReadOptions& options, const std::string& name) {
  return std::move(ReadTraces(std::make_unique<TextSource>(std::move(text)), name, options).at(0));
}

std::string ReadDataFile(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(STEPSCOPE_TEST_DATA "/" + path, std::ios::binary).rdbuf();
  return text.str();
}

Strings Dump(const Trace& trace) {
  Strings lines;
  for (EventId event = 0; event < trace.size(); ++event) {
    lines.push_back(fmt::format("{} {} {} {} {} {} {} {}", NameOf(trace.KindOf(event)),
                                trace.Name(event), trace.start[event], trace.duration[event],
                                trace.FormOf(event).track, trace.parent[event], trace.op[event],
                                ArgsAsJson(trace, event)));
  }
  for (const auto& [key, json] : trace.metadata) lines.push_back(fmt::format("{}={}", key, json));
  for (const Defect& defect : trace.info.defects)
    lines.push_back(fmt::format("{} {} {}", defect.kind, defect.count, defect.message));
  return lines;
}

Strings DefectKinds(const Trace& trace) {
  Strings kinds;
  kinds.reserve(trace.info.defects.size());
  for (const Defect& defect : trace.info.defects) kinds.push_back(defect.kind);
  return kinds;
}

EventId Named(const Trace& trace, std::string_view name) {
  for (EventId event = 0; event < trace.size(); ++event) {
    if (trace.Name(event) == name) return event;
  }
  throw std::out_of_range(fmt::format("no event is named {}", name));
}

TraceText& TraceText::Span(std::string_view category, std::string_view name, double start,
                           double duration, std::string_view args, int thread) {
  return Raw(fmt::format(
      R"({{"ph": "X", "cat": "{}", "name": "{}", "pid": 9, "tid": {}, "ts": {:.3f}, "dur": {:.3f}, "args": {{{}}}}})",
      category, name, thread, start, duration, args));
}

TraceText& TraceText::Call(std::string_view name, double start, double duration, int thread) {
  return Span("cuda_runtime", name, start, duration,
              fmt::format(R"("correlation": {})", ++correlation_), thread);
}

TraceText& TraceText::Device(std::string_view category, std::string_view name, double start,
                             double duration, int stream, std::string_view args) {
  return Span(category, name, start, duration,
              fmt::format(R"("device": 0, "stream": {}, "correlation": {}{}{})", stream,
                          correlation_, args.empty() ? "" : ", ", args),
              stream);
}

TraceText& TraceText::Raw(std::string event) {
  events_.push_back(std::move(event));
  return *this;
}

TraceText& TraceText::Metadata(std::string_view member) {
  metadata_ += fmt::format("{},\n", member);
  return *this;
}

std::string TraceText::Text() const {
  return fmt::format("{{{}\"traceEvents\": [\n{}\n]}}", metadata_, Join(events_, ",\n"));
}

Strings Report(std::string_view table, const std::vector<TraceText>& ranks,
               std::string_view columns, const Query& query) {
  const TableSpec* spec = &FindTable(table);
  std::vector<DigestPtr> digests;
  digests.reserve(ranks.size());
  for (const TraceText& text : ranks)
    digests.push_back(MakeDigest(text.Read(), query, PartsFor({&spec, 1}), 1));
  const Run run("run", std::move(digests));
  const Table result = BuildTable(*spec, {&run, 1}, query);
  Strings rows;
  for (std::size_t row = 0; row < result.size(); ++row) {
    Strings cells;
    for (const std::string_view name : Split(columns, ' '))
      cells.push_back(Show(result.At(row, name), result.columns()[result.IndexOf(name)].unit));
    rows.push_back(Join(cells, " "));
  }
  return rows;
}

}  // namespace stepscope
