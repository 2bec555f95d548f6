#include "record/collect/kept_captures.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "process/system.h"
#include "record/collect/arguments.h"
#include "record/collect/history.h"
#include "write/kineto_writer.h"

namespace stepscope {

namespace {

// Even if escaping doubles them, they stay within what the reader takes for one value.
constexpr std::size_t kMostKeptBytes = std::size_t{30} << 20;
// For the launches of other threads, which the GPU's tracer reports in buffers of their own.
constexpr Nanos kCaptureSettling = 300 * kMillisecond;

Word TicksBefore(Nanos wall, const TickClock& clock) {
  Word low = 0;
  for (Word high = clock.Now(); high - low > 1;) {
    const Word middle = low + (high - low) / 2;
    (clock.ToWall(middle) < wall ? low : high) = middle;
  }
  return low;
}

// The runtime's calls within `spans` that ran nothing, and the calls around them.
std::string CapturedCalls(const History& history, const std::vector<Interval>& spans,
                          const TickClock& clock) {
  const Nanos base = spans.front().start - kSecond, last = spans.back().end + kSecond;
  std::string text;
  const Output output = [&](std::string_view piece) { text += piece; };
  KinetoWriter out({{"baseTimeNanoseconds", base}}, output);
  const auto begin = [&](std::string_view category, StringId name, std::int64_t thread,
                         Interval span, StringId arguments) -> KinetoWriter& {
    const Nanos start = std::max(span.start, base);
    return out
        .Begin({'X', JsonString(category), JsonString(history.texts[name]),
                KinetoTrack("1", std::to_string(thread)), start - base,
                std::clamp<Nanos>(span.end - start, 0, last - base)})
        .JsonArguments(ArgumentMembers(history.texts[arguments]));
  };

  std::unordered_set<Word> ran;
  for (const History::Activity& activity : history.activities) {
    if (activity.device >= 0) ran.insert(activity.correlation);
  }
  std::map<std::int64_t, std::vector<Nanos>> starts;  // By thread.
  for (const History::Activity& call : history.activities) {
    const auto span = std::ranges::lower_bound(spans, call.span.start, {}, &Interval::end);
    if (span == spans.end() || call.span.start < span->start || ran.contains(call.correlation))
      continue;
    begin(history.texts[call.category], call.name, call.lane, call.span, call.arguments)
        .Argument("correlation", call.correlation)
        .End();
    starts[call.lane].push_back(call.span.start);
  }
  if (starts.empty()) return "";
  for (auto& [thread, times] : starts) std::ranges::sort(times);
  for (const History::Call& call : history.calls) {
    const std::vector<Nanos>& times = starts[call.thread];
    const Interval span{clock.ToWall(call.start), call.end == 0 ? last : clock.ToWall(call.end)};
    if (const auto inside = std::ranges::lower_bound(times, span.start);
        inside != times.end() && *inside <= span.end)
      begin(call.is_annotation ? "user_annotation" : "cpu_op", call.name, call.thread, span,
            call.arguments)
          .End();
  }
  out.Finish();
  return text;
}

}  // namespace

// From the start of a capture's first call to that of its last. Those that overlap become one.
std::vector<Interval> CaptureKeeper::TakeSettledSpans() {
  std::vector<Interval> spans;
  std::ranges::sort(marks_, {}, &Mark::time);
  const Nanos settled = SteadyClock() - kCaptureSettling;
  std::ptrdiff_t taken = 0;
  Nanos start = 0;
  int open = 0;
  for (const Mark& mark : marks_) {
    if (mark.seen > settled) break;
    if (!mark.is_end && open++ == 0) start = mark.time;
    if (mark.is_end && open > 0 && --open == 0) spans.push_back({start, mark.time});
    if (open == 0) taken = &mark - marks_.data() + 1;
  }
  // A capture that never ends would hold back all later ones.
  if (taken == 0 && marks_.size() > SegmentHeader::kRecentCaptureMarks) taken = 1;
  marks_.erase(marks_.begin(), marks_.begin() + taken);
  return spans;
}

void CaptureKeeper::Follow(const SegmentHeader& header, std::size_t chunks,
                           const TickClock& clock) {
  constexpr Word kRecent = SegmentHeader::kRecentCaptureMarks;
  const Word count = header.capture_mark_count;
  const Nanos now = SteadyClock();
  for (Word at = std::max(marks_read_, count - std::min(count, kRecent)); at < count; ++at) {
    const Word mark = header.capture_marks[at % kRecent];
    marks_.push_back({static_cast<Nanos>(mark >> 1 & ~(Word{1} << 62)), (mark & 1) != 0, now});
  }
  marks_read_ = count;
  if (marks_.size() > 2 * kRecent) marks_.erase(marks_.begin(), marks_.end() - kRecent);
  // The pieces of one pass belong together, so a pause is awaited, but not for long.
  if (marks_.empty() ||
      (now - marks_.back().seen < kCaptureSettling && now - marks_.front().seen < 2 * kSecond))
    return;

  std::vector<Interval> spans = TakeSettledSpans();
  if (spans.empty()) return;
  // A second earlier, for the annotation that names the batch's size.
  const Snapshot snapshot =
      TakeSnapshot(header, chunks, TicksBefore(spans.front().start - kSecond, clock), clock.Now());
  // A part of a capture would tie kernels to the wrong operators.
  std::erase_if(spans, [&](Interval span) {
    return snapshot.horizon != 0 && span.start <= clock.ToWall(snapshot.horizon);
  });
  if (spans.empty()) return;
  std::string trace = CapturedCalls(Decode(snapshot), spans, clock);
  if (trace.empty() || trace.size() > kMostKeptBytes) return;
  trace.shrink_to_fit();
  bytes_ += trace.size();
  kept_.push_back(
      std::make_shared<KeptCapture>(KeptCapture{spans.front().start, std::move(trace)}));
  for (; bytes_ > kMostKeptBytes; kept_.pop_front()) bytes_ -= kept_.front()->trace.size();
}

}  // namespace stepscope
