#include "record/collect/sample_log.h"

#include <algorithm>

namespace stepscope {

namespace {

constexpr std::size_t kSampleBlocks = 16;

Word Midway(Word earlier, Word later) { return earlier + (std::max(later, earlier) - earlier) / 2; }

}  // namespace

std::size_t SampleBlock::Bytes() const {
  constexpr std::size_t kBytesPerName = 64;
  return name_bytes + (names.size() + thread_names.size()) * kBytesPerName +
         calls.size() * sizeof(Call) + stretches.size() * sizeof(Stretch) +
         (sampled.size() + torn.size()) * sizeof(Word) + times.size() * sizeof(ThreadTimes) +
         processors.size() * sizeof(Processors);
}

void SampleLog::Touch(Word ticks) {
  block_.first = std::min(block_.first, ticks);
  block_.last = std::max(block_.last, ticks);
}

void SampleLog::AddSample(Word ticks, bool is_torn) {
  if (block_.Bytes() > most_bytes_ / kSampleBlocks) CloseBlock();
  Touch(ticks);
  (is_torn ? block_.torn : block_.sampled).push_back(ticks);
}

std::uint32_t SampleLog::Intern(std::span<const Frame> stack) {
  std::uint32_t call = 0;
  for (const Frame& frame : stack) {
    const std::size_t names = block_.names.size();
    const StringId name = block_.names.Intern(*frame.name);
    if (block_.names.size() > names) block_.name_bytes += frame.name->size();
    const auto [known, is_new] = known_calls_.try_emplace(
        Word{call} << 32 | name, static_cast<std::uint32_t>(block_.calls.size()));
    if (is_new) block_.calls.push_back({call, name});
    call = known->second;
  }
  return call;
}

void SampleLog::AddStack(Word ticks, std::int32_t thread, std::span<const Frame> stack,
                         std::int32_t awaited) {
  Touch(ticks);
  const auto [place, is_new] = open_.try_emplace(thread);
  OpenStretch& open = place->second;
  SampleBlock::Stretch& stretch = open.stretch;
  if (is_new) {
    stretch = {ticks, ticks, thread, awaited, Intern(stack)};
  } else if (stretch.awaited != awaited ||
             !std::ranges::equal(stack, open.stack, {}, &Frame::name, &Frame::name)) {
    stretch.end = Midway(stretch.end, ticks);
    block_.stretches.push_back(stretch);
    stretch = {stretch.end, ticks, thread, awaited, Intern(stack)};
  }
  stretch.end = ticks;
  ++stretch.samples;
  open.stack.assign(stack.begin(), stack.end());
}

void SampleLog::EndThread(Word ticks, std::int32_t thread) {
  if (auto open = open_.extract(thread)) {
    SampleBlock::Stretch& stretch = open.mapped().stretch;
    stretch.end = Midway(stretch.end, ticks);
    Touch(stretch.end);
    block_.stretches.push_back(stretch);
  }
}

void SampleLog::AddTimes(const SampleBlock::Processors& processors,
                         std::span<const SampleBlock::ThreadTimes> threads) {
  if (block_.Bytes() > most_bytes_ / kSampleBlocks) CloseBlock();
  Touch(processors.ticks);
  block_.processors.push_back(processors);
  for (const SampleBlock::ThreadTimes& times : threads) {
    const auto [place, is_new] = latest_times_.try_emplace(times.thread);
    const LatestTimes& latest = place->second;
    const bool has_changed = times.running != latest.times.running ||
                             times.queued != latest.times.queued ||
                             times.gil_wait != latest.times.gil_wait;
    // The end of a rest, so that the change is not spread over all of it.
    if (has_changed && !is_new && !latest.is_stored) block_.times.push_back(latest.times);
    if (has_changed || is_new) block_.times.push_back(times);
    place->second = {times, has_changed || is_new};
  }
  std::erase_if(latest_times_,
                [&](const auto& entry) { return entry.second.times.ticks < processors.ticks; });
}

void SampleLog::Name(std::int32_t thread, const std::string& name) {
  block_.thread_names[thread] = name;
}

void SampleLog::CloseBlock() {
  for (const auto& [thread, open] : open_) block_.stretches.push_back(open.stretch);
  for (const auto& [thread, latest] : latest_times_) {
    if (!latest.is_stored) block_.times.push_back(latest.times);
  }
  // The copy has no spare capacity.
  closed_.push_back(std::make_shared<const SampleBlock>(block_));
  bytes_ += block_.Bytes();
  while (bytes_ > most_bytes_ && closed_.size() > 1) {
    bytes_ -= closed_.front()->Bytes();
    horizon_ = closed_.front()->last;
    closed_.pop_front();
  }

  block_ = {};
  known_calls_.clear();
  for (const auto& [thread, name] : closed_.back()->thread_names) {
    if (open_.contains(thread) || latest_times_.contains(thread)) Name(thread, name);
  }
  for (auto& [thread, open] : open_) {
    SampleBlock::Stretch& stretch = open.stretch;
    stretch = {stretch.end, stretch.end, thread, stretch.awaited, Intern(open.stack)};
    Touch(stretch.start);
  }
  for (auto& [thread, latest] : latest_times_) {
    block_.times.push_back(latest.times);
    latest.is_stored = true;
  }
}

Samples SampleLog::Copy() const {
  Samples samples{{closed_.begin(), closed_.end()}, horizon_};
  auto block = std::make_shared<SampleBlock>(block_);
  for (const auto& [thread, open] : open_) {
    block->stretches.push_back(open.stretch);
    std::vector<LastFrame>& stack = samples.last_stacks[thread];
    stack.reserve(open.stack.size());
    for (const Frame& frame : open.stack) stack.push_back({*frame.name, frame.line});
  }
  for (const auto& [thread, latest] : latest_times_) {
    if (!latest.is_stored) block->times.push_back(latest.times);
  }
  samples.blocks.push_back(std::move(block));
  return samples;
}

}  // namespace stepscope
