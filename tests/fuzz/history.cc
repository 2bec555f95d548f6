// A frame of the recorder's step log, beside a trace of its process. The length and the checksum
// are put right, so that changes reach the reader.

#include "scratch.h"
#include "support.h"
#include "target.h"
#include "trace/step_log.h"
#include "traces.h"

namespace stepscope {
namespace {

constexpr std::size_t kFrameHeadBytes = 8;

std::string SealedFrame(std::string_view body) {
  std::uint32_t checksum = 2166136261U;
  for (const char byte : body) checksum = (checksum ^ static_cast<unsigned char>(byte)) * 16777619U;
  return LittleEndian(body.size(), 4) + LittleEndian(checksum, 4).append(body);
}

void RunHistory(std::string_view input) {
  static_cast<void>(ParseStepLog(StepLogSignature().append(input)));
  const std::string frame = SealedFrame(input);
  const std::string bytes = StepLogSignature() + frame;
  const ParsedStepLog parsed = ParseStepLog(bytes);
  Check(parsed.log.rows.empty() != parsed.fault.empty(), "a log has rows, or says why not");
  if (parsed.log.rows.empty()) return;
  Check(ParseStepLog(bytes + frame.substr(0, frame.size() / 2)).log.steps() == parsed.log.steps(),
        "a write that is cut off loses only itself");

  const std::string path = WriteScratchFile("job.history", bytes);
  static const DigestPtr kDigest =
      MakeDigest(ReadText(SeedTraces()[1], {}, path + ".json"), {}, AllParts(), 1);
  ReportOn({kDigest}, {});
}

// Steps that slow down, stall now and then, and leak.
std::string HistorySeed(std::int64_t rows, std::int64_t steps_in_row) {
  StepLogHead head{.host = "node", .pid = 9, .rank = 0};
  head.has_part.fill(true);
  std::vector<LoggedSteps> logged;
  for (Nanos start = 0; std::ssize(logged) < rows; start += logged.back().total) {
    const std::int64_t row = std::ssize(logged);
    const Nanos usual = (10 + row / 8) * kMillisecond;
    const Nanos stall = row % 10 == 9 ? 80 * kMillisecond : 0;
    logged.push_back({.first = row * steps_in_row,
                      .count = steps_in_row,
                      .start = start,
                      .total = usual * steps_in_row + stall,
                      .shortest = steps_in_row == 1 ? usual + stall : usual,
                      .longest = usual + stall,
                      .longest_step = row * steps_in_row,
                      .steps_with_parts = steps_in_row,
                      .parts = {stall, usual},
                      .least_memory = (row + 1) << 25,
                      .most_memory = (row + 1) << 25});
  }
  const std::array saved = {SavedSteps{"slow-step-9", 8, 9, 0}};
  return StepLogFrame(head, logged, saved).substr(kFrameHeadBytes);
}

std::vector<std::string> HistorySeeds() {
  return {HistorySeed(2, 1), HistorySeed(120, 1), HistorySeed(60, 50)};
}

}  // namespace

FuzzTarget HistoryTarget() { return {"history", RunHistory, HistorySeeds, MutatePackedNumber}; }

}  // namespace stepscope
