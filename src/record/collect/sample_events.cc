#include "record/collect/sample_events.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <nlohmann/json.hpp>
#include <span>

#include "record/collect/exact_spans.h"
#include "trace/defect_kinds.h"
#include "trace/recorder_marks.h"
#include "trace/sampling_marks.h"

namespace stepscope {

namespace {

double ShareOfTicks(Word part, Word whole) {
  return whole == 0 ? 1 : static_cast<double>(part) / static_cast<double>(whole);
}

Nanos TimeSinceBase(const TickClock& clock, Word ticks, Nanos base) {
  return std::max<Nanos>(clock.ToWall(ticks) - base, 0);
}

// Where one thread's events go.
struct SampledTrack {
  [[nodiscard]] Nanos TimeOf(Word ticks) const { return TimeSinceBase(clock, ticks, base); }
  // Leaves its last piece open for arguments.
  [[nodiscard]] KinetoWriter& Span(const JsonString& category, const JsonString& name, Word start,
                                   Word end) const {
    const std::vector<Interval> pieces = exact.Cut({TimeOf(start), TimeOf(end)});
    for (const Interval& piece : pieces) {
      out.Begin({'X', category, name, track, piece.start, piece.Length()})
          .Argument(kSampledArg, true);
      if (&piece != &pieces.back()) out.Argument(kContinuesArg, true).End();
    }
    return out;
  }
  [[nodiscard]] KinetoWriter& Instant(std::string_view name, Word ticks) const {
    return out.Begin({'i', JsonString(kRecorderCategory), JsonString(name), track, TimeOf(ticks)});
  }

  KinetoWriter& out;
  const TickClock& clock;
  Nanos base;
  KinetoTrack track;
  ExactSpans exact;
};

// Merges one thread's stretches into frames and waits.
class FrameMerger {
 public:
  void Add(const std::vector<std::string_view>& stack, const SampleBlock::Stretch& stretch) {
    const bool follows = stretch.start == end_;
    std::size_t kept = 0;
    while (follows && kept < std::min(stack.size(), open_.size()) &&
           frames_[open_[kept]].name == stack[kept])
      ++kept;
    // A wait must nest in the frames.
    const bool is_same_stack = follows && kept == open_.size() && kept == stack.size();
    open_.resize(kept);
    for (; kept < stack.size(); ++kept) {
      open_.push_back(frames_.size());
      frames_.push_back({stack[kept], stretch.start});
    }
    end_ = stretch.end;
    for (const std::size_t index : open_) {
      frames_[index].end = end_;
      frames_[index].samples += stretch.samples;
    }
    if (stretch.awaited == 0) return;
    if (is_same_stack && !waits_.empty() && waits_.back().end == stretch.start &&
        waits_.back().awaited == stretch.awaited) {
      waits_.back().end = end_;
    } else {
      waits_.push_back(stretch);
    }
  }

  // The last stack lasts until `present`.
  void Finish(const std::vector<LastFrame>& last, Word present) {
    std::vector<std::string_view> stack;
    stack.reserve(last.size());
    for (const LastFrame& frame : last) stack.emplace_back(frame.name);
    Add(stack, {end_ == 0 ? present : end_, present});
    for (std::size_t depth = 0; depth < last.size(); ++depth)
      frames_[open_[depth]].line = last[depth].line;
  }

  // Callers come first, which orders frames that have equal spans.
  void Write(const SampledTrack& track) const {
    const JsonString python("python_function"), gil(kGilCategory), waiting(kGilWaitSpan);
    for (const Frame& frame : frames_) {
      KinetoWriter& out = track.Span(python, JsonString(frame.name), frame.start, frame.end);
      out.Argument(kSamplesArg, frame.samples);
      if (frame.line) out.Argument("finished", false).Argument(kLineArg, *frame.line);
      out.End();
    }
    for (const SampleBlock::Stretch& wait : waits_) {
      KinetoWriter& out = track.Span(gil, waiting, wait.start, wait.end);
      if (wait.awaited > 0) out.Argument(kHolderArg, wait.awaited);
      out.End();
    }
  }

 private:
  struct Frame {
    std::string_view name;
    Word start = 0;
    Word end = 0;
    Word samples = 0;
    std::optional<int> line;
  };

  std::vector<Frame> frames_;
  std::vector<std::size_t> open_;
  std::vector<SampleBlock::Stretch> waits_;
  Word end_ = 0;
};

std::optional<SampleBlock::Stretch> ClipStretch(SampleBlock::Stretch stretch, Word from, Word to) {
  const Word start = std::max(stretch.start, from), end = std::min(stretch.end, to);
  if (start > end || (start == end && stretch.start != stretch.end)) return std::nullopt;
  stretch.samples = static_cast<std::uint32_t>(
      std::lround(stretch.samples * ShareOfTicks(end - start, stretch.end - stretch.start)));
  stretch.start = start;
  stretch.end = end;
  return stretch;
}

// A negative sum is unknown.
Nanos SumBetween(Nanos before, Nanos after, double share) {
  if (before < 0 || after < 0) return -1;
  return before + static_cast<Nanos>(static_cast<double>(after - before) * share);
}

SampleBlock::ThreadTimes ReadingBetween(SampleBlock::ThreadTimes before,
                                        const SampleBlock::ThreadTimes& after, double share) {
  for (const auto sum : {&SampleBlock::ThreadTimes::running, &SampleBlock::ThreadTimes::queued,
                         &SampleBlock::ThreadTimes::gil_held, &SampleBlock::ThreadTimes::gil_wait})
    before.*sum = SumBetween(before.*sum, after.*sum, share);
  return before;
}

SampleBlock::Processors ReadingBetween(const SampleBlock::Processors& before,
                                       SampleBlock::Processors after, double share) {
  after.throttled = SumBetween(before.throttled, after.throttled, share);
  return after;
}

// Those in the window, and at its ends what lies between the readings on both sides.
template <typename Reading>
std::vector<Reading> ReadingsWithin(const std::vector<Reading>& all, Word from, Word to) {
  std::vector<Reading> within;
  const Reading* before = nullptr;
  for (const Reading& reading : all) {
    if (before != nullptr && before->ticks >= reading.ticks) continue;
    for (const Word edge : {from, to}) {
      if (before == nullptr || edge <= before->ticks || edge >= reading.ticks) continue;
      within.push_back(ReadingBetween(
          *before, reading, ShareOfTicks(edge - before->ticks, reading.ticks - before->ticks)));
      within.back().ticks = edge;
    }
    if (from <= reading.ticks && reading.ticks <= to) within.push_back(reading);
    before = &reading;
  }
  return within;
}

void WriteReading(const SampledTrack& track, const SampleBlock::ThreadTimes& times) {
  KinetoWriter& out = track.Instant(kThreadTimesMark, times.ticks);
  out.Argument(kRunningArg, times.running).Argument(kQueuedArg, times.queued);
  if (times.gil_held >= 0)
    out.Argument(kGilHeldArg, times.gil_held).Argument(kGilWaitArg, times.gil_wait);
  out.End();
}

void WriteReading(const SampledTrack& track, const SampleBlock::Processors& processors) {
  KinetoWriter& out = track.Instant(kProcessorsMark, processors.ticks);
  if (processors.cores > 0) out.Argument(kCoresArg, processors.cores);
  out.Argument(kThreadsArg, processors.threads);
  if (processors.job_runnable_threads >= 0)
    out.Argument(kJobRunnableThreadsArg, processors.job_runnable_threads);
  if (processors.intra_op_threads >= 0)
    out.Argument(kIntraOpThreadsArg, processors.intra_op_threads);
  if (processors.throttled >= 0) out.Argument(kThrottledArg, processors.throttled);
  out.End();
}

// They tell which samples fell between operators. Hours of them would outweigh the rest of a trace.
void WriteInstants(const SampledTrack& track, std::span<const SampleBlock* const> blocks, Word from,
                   Word to) {
  constexpr std::size_t kMost = 100'000;
  std::vector<Word> instants;
  for (const SampleBlock* block : blocks) {
    std::ranges::copy_if(block->sampled, std::back_inserter(instants),
                         [&](Word ticks) { return from <= ticks && ticks <= to; });
  }
  if (instants.size() > kMost) return;
  for (const Word ticks : instants) track.Instant(kSampleMark, ticks).End();
}

}  // namespace

SampleEvents::SampleEvents(const Excerpt& excerpt, const Window& window)
    : excerpt_(excerpt),
      from_(window.from),
      to_(window.reaches_present ? window.open_end : window.to),
      shows_last_stacks_(window.reaches_present && excerpt.ending != kExitedMark) {
  if (!excerpt.samples) return;
  // With a neighbour on each side, for the readings beyond the window's ends.
  const auto& all = excerpt.samples->blocks;
  for (std::size_t index = 0; index < all.size(); ++index) {
    const bool is_early = index + 1 < all.size() && all[index + 1]->last < from_;
    const bool is_late = index > 0 && all[index - 1]->first > to_;
    if (!is_early && !is_late) blocks_.push_back(all[index].get());
  }
}

void SampleEvents::Describe(nlohmann::ordered_json& metadata) const {
  if (!excerpt_.samples) return;
  const Samples& samples = *excerpt_.samples;
  const auto add_defect = [&](DefectName kind, const std::string& message) {
    metadata[std::string(kLossesKey)]["defects"].push_back(
        {{"kind", kind.text()}, {"count", 1}, {"message", message}});
  };
  if (!samples.problem.empty())
    add_defect("stacks_unavailable",
               fmt::format("Python's stacks were not recorded: {}.", samples.problem));

  std::int64_t whole = 0, torn = 0;
  Word first = to_, last = from_;
  const auto count = [&](const std::vector<Word>& times) {
    const auto begin = std::ranges::lower_bound(times, from_);
    const auto end = std::ranges::upper_bound(times, to_);
    if (begin >= end) return std::int64_t{0};
    first = std::min(first, *begin);
    last = std::max(last, end[-1]);
    return std::int64_t{end - begin};
  };
  bool has_python = false;
  for (const SampleBlock* block : blocks_) {
    whole += count(block->sampled);
    torn += count(block->torn);
    has_python = has_python || !block->sampled.empty() || !block->torn.empty();
  }
  if (!has_python) return;
  // A busy machine, or the sampler's own budget, makes it longer than was asked.
  constexpr std::int64_t kEnoughToMeasure = 20;
  const Nanos interval = whole + torn < kEnoughToMeasure
                             ? samples.interval
                             : excerpt_.clock.Between(first, last) / (whole + torn - 1);
  metadata[std::string(kSamplingKey)] = {
      {kSamplingInterval, interval}, {kSamplingSamples, whole}, {kSamplingTorn, torn}};
  if (samples.horizon > from_)
    add_defect("stacks_unavailable",
               "The start of the trace has no Python frames, which made room for later ones. "
               "Raise --buffer, or lower --sample-rate.");
}

std::map<std::int32_t, std::string> SampleEvents::ThreadNames() const {
  std::map<std::int32_t, std::string> names;
  std::map<std::int32_t, std::pair<Word, Word>> lives;
  const auto extend = [&](std::int32_t thread, Word start, Word end) {
    auto& life = lives.try_emplace(thread, start, end).first->second;
    life = {std::min(life.first, start), std::max(life.second, end)};
  };
  for (const SampleBlock* block : blocks_) {
    for (const auto& [thread, name] : block->thread_names) names[thread] = name;
    for (const auto& stretch : block->stretches) extend(stretch.thread, stretch.start, stretch.end);
    for (const auto& times : block->times) extend(times.thread, times.ticks, times.ticks);
  }
  std::erase_if(names, [&](const auto& entry) {
    const auto life = lives.find(entry.first);
    return life == lives.end() || life->second.first > to_ || life->second.second < from_;
  });
  return names;
}

std::vector<Nanos> SampleEvents::Edges(Nanos base) const {
  std::vector<Nanos> edges;
  if (!excerpt_.samples) return edges;
  const auto add = [&](Word ticks) { edges.push_back(TimeSinceBase(excerpt_.clock, ticks, base)); };
  add(to_);
  for (const SampleBlock* block : blocks_) {
    for (const SampleBlock::Stretch& whole : block->stretches) {
      const std::optional<SampleBlock::Stretch> stretch = ClipStretch(whole, from_, to_);
      if (!stretch) continue;
      add(stretch->start);
      add(stretch->end);
    }
  }
  std::ranges::sort(edges);
  return edges;
}

void SampleEvents::Write(KinetoWriter& out, Nanos base, SpansByThread exact) const {
  if (!excerpt_.samples) return;
  std::map<std::int32_t, FrameMerger> mergers;
  std::map<std::int32_t, std::vector<SampleBlock::ThreadTimes>> times;
  std::vector<SampleBlock::Processors> processors;
  std::vector<std::string_view> stack;
  for (const SampleBlock* block : blocks_) {
    for (const SampleBlock::Stretch& whole : block->stretches) {
      const std::optional<SampleBlock::Stretch> stretch = ClipStretch(whole, from_, to_);
      if (!stretch) continue;
      stack.clear();
      for (std::uint32_t call = stretch->stack; call != 0; call = block->calls[call].caller)
        stack.push_back(block->names[block->calls[call].name]);
      std::ranges::reverse(stack);
      mergers[stretch->thread].Add(stack, *stretch);
    }
    for (const auto& reading : block->times) times[reading.thread].push_back(reading);
    processors.insert(processors.end(), block->processors.begin(), block->processors.end());
  }
  for (const auto& [thread, last] : excerpt_.samples->last_stacks) {
    if (shows_last_stacks_) mergers[thread].Finish(last, to_);
  }

  const auto track_of = [&](std::int32_t thread, std::vector<Interval> spans = {}) {
    return SampledTrack{out,
                        excerpt_.clock,
                        base,
                        {std::to_string(excerpt_.pid), std::to_string(thread)},
                        ExactSpans(std::move(spans))};
  };
  for (const auto& [thread, merger] : mergers)
    merger.Write(track_of(thread, std::move(exact[thread])));
  for (const auto& [thread, all] : times) {
    const SampledTrack track = track_of(thread);
    for (const auto& reading : ReadingsWithin(all, from_, to_)) WriteReading(track, reading);
  }
  const SampledTrack first_thread = track_of(excerpt_.pid);
  for (const auto& reading : ReadingsWithin(processors, from_, to_))
    WriteReading(first_thread, reading);
  WriteInstants(first_thread, blocks_, from_, to_);
}

}  // namespace stepscope
