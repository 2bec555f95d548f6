#include "record/python/stack_walker.h"

#include <algorithm>
#include <bit>

namespace stepscope::python {
namespace {

constexpr size_t kDeepestStack = 8192;
constexpr size_t kLargestChunk = 64 << 10;
// Room for the frames that a thread pushes between two samples.
constexpr size_t kChunkMargin = 2048;
// CPython allocates chunks in multiples of this.
constexpr size_t kChunkUnit = 16 << 10;
constexpr size_t kExecuting = 0;

void RememberFrames(const RawStack& stack, std::vector<Address>& frames) {
  for (const RawFrame& frame : stack) frames.push_back(frame.address);
}

}  // namespace

StackWalker::StackWalker(RemoteMemory& memory, const PythonLayout& layout)
    : layout_(layout),
      thread_size_(std::max(layout.thread_frame, layout.thread_chunk + layout.chunk_to_top) + 8),
      frame_size_(std::max({layout.frame_previous + 8, layout.frame_code + 8,
                            layout.frame_instruction + 8, layout.frame_state + 1})),
      before_(memory),
      head_(memory),
      after_(memory) {}

void StackWalker::ExpectHead(Address thread, const StackHints& hints) {
  head_.Clear();
  head_.Expect({thread, thread_size_});
  if (hints.cframe != 0) head_.Expect({hints.cframe + layout_.cframe_frame, 8});
}

void StackWalker::ExpectFrames(MemoryCopy& copy, const StackHints& hints) const {
  copy.Clear();
  copy.Expect(hints.chunk);
  for (const Address frame : hints.frames) {
    const bool is_in_chunk =
        frame >= hints.chunk.start && frame + frame_size_ <= hints.chunk.start + hints.chunk.size;
    if (!is_in_chunk) copy.Expect({frame, frame_size_});
  }
}

std::optional<Address> StackWalker::Innermost(Address thread, StackHints& hints) {
  const char* state = head_.At({thread, thread_size_});
  if (!state) return std::nullopt;
  if (layout_.thread_chunk != 0) {
    const Address start = Load(state, layout_.thread_chunk);
    const size_t used = Load(state, layout_.thread_chunk + layout_.chunk_to_top) - start;
    const size_t mapped = std::max(kChunkUnit, (used + kChunkUnit - 1) / kChunkUnit * kChunkUnit);
    hints.chunk = {start, used <= kLargestChunk ? std::min(used + kChunkMargin, mapped) : 0};
  }
  const Address frame = Load(state, layout_.thread_frame);
  if (layout_.minor != 11 && layout_.minor != 12) return frame;
  hints.cframe = frame;
  const char* pointer = head_.At({frame + layout_.cframe_frame, 8});
  return pointer ? std::optional(Load(pointer)) : std::nullopt;
}

bool StackWalker::Follow(MemoryCopy& copy, Address innermost, RawStack& stack) const {
  stack.clear();
  size_t state = 0;
  for (Address address = innermost; address != 0;) {
    const bool is_cycle =
        !stack.empty() && stack[std::bit_floor(stack.size()) - 1].address == address;
    if (is_cycle || address % 8 != 0 || stack.size() == kDeepestStack) return false;
    const char* frame = copy.At({address, frame_size_});
    if (!frame) return false;
    RawFrame& raw = stack.emplace_back(RawFrame{.address = address});
    state = Load<uint8_t>(frame, layout_.frame_state);
    if (layout_.owned_by_shim == 0 || state < layout_.owned_by_shim) {
      // From 3.14, the lowest bits tag the reference.
      raw.code = Load(frame, layout_.frame_code) & ~Address{3};
      raw.instruction = layout_.minor == 10
                            ? static_cast<Address>(Load<int32_t>(frame, layout_.frame_instruction))
                            : Load(frame, layout_.frame_instruction);
      if (raw.code == 0) return false;
    }
    address = Load(frame, layout_.frame_previous);
    const bool may_enter_or_leave = stack.size() == 1 && address != 0;
    if (layout_.minor == 10 && state != kExecuting && !may_enter_or_leave) return false;
  }
  // A generator that has yielded has no caller any more, and would pass for a whole stack.
  if (stack.empty() || layout_.minor == 10) return true;
  return layout_.minor == 11 ? state != layout_.owned_by_generator : stack.back().code == 0;
}

bool StackWalker::Glance(Address thread, StackHints& hints, RawStack& stack) {
  ExpectHead(thread, hints);
  ExpectFrames(after_, hints);
  MemoryCopy::Fetch({&head_, &after_});
  const auto innermost = Innermost(thread, hints);
  if (!innermost || !Follow(after_, *innermost, stack)) return false;
  hints.frames.clear();
  RememberFrames(stack, hints.frames);
  return true;
}

bool StackWalker::WalkTwice(Address thread, StackHints& hints, RawStack& stack) {
  ExpectFrames(before_, hints);
  ExpectHead(thread, hints);
  ExpectFrames(after_, hints);
  MemoryCopy::Fetch({&before_, &head_, &after_});
  const auto innermost = Innermost(thread, hints);
  if (!innermost) return false;
  // A caller stays at its call, so only the innermost frame may have moved on.
  const bool agree =
      Follow(after_, *innermost, stack) && Follow(before_, *innermost, second_) &&
      stack.size() == second_.size() &&
      (stack.empty() || (stack[0].code == second_[0].code &&
                         std::equal(stack.begin() + 1, stack.end(), second_.begin() + 1)));
  // After a failure the next try expects these frames too.
  if (agree || hints.frames.size() > kDeepestStack) hints.frames.clear();
  RememberFrames(stack, hints.frames);
  return agree;
}

}  // namespace stepscope::python
