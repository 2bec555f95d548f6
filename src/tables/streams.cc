#include "base/interval_set.h"
#include "base/statistics.h"
#include "facts/device/queues.h"
#include "tables/engine/table_spec.h"

namespace stepscope {
namespace {

struct Gaps {
  Nanos host_wait = 0;
  Nanos stream_wait = 0;
  Nanos latency = 0;
  Nanos unknown = 0;

  void Add(const Trace& trace, Interval gap, EventId launch, const IntervalSet& device_busy) {
    if (launch == kNoEvent) {
      unknown += gap.Length();
      return;
    }
    const Interval queued{std::clamp(trace.start[launch], gap.start, gap.end), gap.end};
    const Nanos behind_others =
        queued.Length() > kUsualLaunchLatency ? device_busy.LengthWithin(queued) : 0;
    host_wait += gap.Length() - queued.Length();
    stream_wait += behind_others;
    latency += queued.Length() - behind_others;
  }
};

void AddStream(const Facts& facts, const Track& stream, const IntervalSet& device_busy,
               Table& table) {
  const Trace& trace = facts.trace;
  IntervalSet busy;
  Gaps gaps;
  std::vector<Nanos> delays;
  std::int64_t events = 0;
  for (const EventId event : stream.work) {
    if (!facts.IsChosen(event)) continue;
    ++events;
    const EventId launch = trace.parent[event];
    if (launch != kNoEvent)
      delays.push_back(std::max<Nanos>(0, trace.start[event] - trace.End(launch)));
    const Nanos free_since = busy.empty() ? trace.start[event] : busy.intervals().back().end;
    if (trace.start[event] > free_since && trace.duration[event] > 0)
      gaps.Add(trace, {free_since, trace.start[event]}, launch, device_busy);
    busy.Add(trace.Span(event));
  }
  if (events == 0) return;

  BigVector<QueueChange> queue = QueueOf(trace, stream);
  double depth_time = 0;
  Nanos time = 0;
  std::int32_t deepest = 0;
  for (std::size_t i = 0; i + 1 < queue.size(); ++i) {
    if (!facts.IsChosenAt(queue[i].time)) continue;
    time += queue[i + 1].time - queue[i].time;
    depth_time += queue[i].depth * static_cast<double>(queue[i + 1].time - queue[i].time);
    deepest = std::max(deepest, queue[i].depth);
  }
  table.Add({{"device", stream.device},
             {"stream", stream.stream},
             {"events", events},
             {"busy_ns", busy.Length()},
             {"host_wait_ns", gaps.host_wait},
             {"stream_wait_ns", gaps.stream_wait},
             {"latency_ns", gaps.latency},
             {"unknown_ns", gaps.unknown},
             {"median_delay_ns", delays.empty() ? Cell() : Cell(Median(delays))},
             {"mean_queue", RatioOrNull(depth_time, time)},
             {"max_queue", delays.empty() ? Cell() : Cell(deepest)}});
}

void GatherStreams(const Facts& facts, Table& table) {
  const Trace& trace = facts.trace;
  std::map<std::int64_t, IntervalSet> busy;
  for (const Work work : trace.work)
    busy[trace.TrackOf(work.event).device].Add(trace.RunSpan(work.event));
  for (const Track& track : trace.tracks) {
    if (!track.work.empty()) AddStream(facts, track, busy[track.device], table);
  }
}

}  // namespace

TableSpec StreamsTable() {
  return {
      .name = "streams",
      .row = "a device's stream in a file",
      .fields =
          {
              {"device", Unit::kId, "As its events number it."},
              {"stream", Unit::kId, "Likewise."},
              {"events", Unit::kCount, "Kernels, copies and memsets."},
              {"busy_ns", Unit::kDuration,
               "Any of them is running. The next four share out the gaps between them."},
              {"host_wait_ns", Unit::kDuration, "The next one's launch has not begun."},
              {"stream_wait_ns", Unit::kDuration,
               "It has, over 15 µs remain, and another stream is busy."},
              {"latency_ns", Unit::kDuration, "It has, otherwise."},
              Field("unknown_ns", Unit::kDuration, "Its launch is not in the trace.").Detail(),
              {"median_delay_ns", Unit::kDuration,
               "From a launch's return to the start of its work."},
              {"mean_queue", Unit::kNumber,
               "Work launched but not started, weighted by time. Near 0, the host limits the "
               "stream."},
              {"max_queue", Unit::kCount, "The most. CUDA's launches block at about 1,024."},
          },
      .order = {"rank", "window", "busy_ns"},
      .if_empty = kNoDeviceWork,
      .gather = GatherStreams,
  };
}

}  // namespace stepscope
