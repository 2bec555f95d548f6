#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "read/read_trace.h"
#include "tables/catalogue.h"

namespace stepscope {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Strings = std::vector<std::string>;

Trace ReadText(std::string text, const ReadOptions& options = {},
               const std::string& name = "test.json");
std::string ReadDataFile(const std::string& path);
std::string Gzipped(std::string text);

// Everything in a trace, a line for each event. Equal traces give equal lines.
Strings Dump(const Trace& trace);
Strings DefectKinds(const Trace& trace);
EventId Named(const Trace& trace, std::string_view name);

// Builds a trace by hand. Times are microseconds.
class TraceText {
 public:
  TraceText& Span(std::string_view category, std::string_view name, double start, double duration,
                  std::string_view args = "", int thread = 1);
  TraceText& Op(std::string_view name, double start, double duration, std::string_view args = "",
                int thread = 1) {
    return Span("cpu_op", name, start, duration, args, thread);
  }
  TraceText& Range(std::string_view name, double start, double duration, std::string_view args = "",
                   int thread = 1) {
    return Span("user_annotation", name, start, duration, args, thread);
  }
  TraceText& Step(int number, double start, double duration) {
    return Range(fmt::format("ProfilerStep#{}", number), start, duration);
  }
  TraceText& Call(std::string_view name, double start, double duration, int thread = 1);
  // Device work with the correlation id of the last Call.
  TraceText& Device(std::string_view category, std::string_view name, double start, double duration,
                    int stream = 7, std::string_view args = "");
  // A kernel and its launch, which takes one microsecond.
  TraceText& Kernel(std::string_view name, double launch, double start, double duration,
                    int stream = 7, std::string_view args = "") {
    return Call("cudaLaunchKernel", launch, 1)
        .Device("kernel", name, start, duration, stream, args);
  }
  TraceText& Raw(std::string event);
  TraceText& Metadata(std::string_view member);
  TraceText& Rank(int rank) {
    return Metadata(fmt::format(R"("distributedInfo": {{"rank": {}}})", rank));
  }

  [[nodiscard]] std::string Text() const;
  [[nodiscard]] Trace Read() const { return ReadText(Text()); }

 private:
  std::string metadata_;
  Strings events_;
  int correlation_ = 0;
};

inline Query OfSteps(std::string_view steps) {
  return {.extent = {.steps = Selection::Parse(steps)}};
}
inline Query GroupedBy(const char* grouping) { return {.rows = {.group_by = {grouping}}}; }

// A table's rows with the named columns, as in "aten::mm 2 1500", with durations in microseconds.
Strings Report(std::string_view table, const std::vector<TraceText>& ranks,
               std::string_view columns, const Query& query = {});

}  // namespace stepscope
