#include "facts/host/element_loops.h"

#include <cstdint>
#include <vector>

#include "read/dialect/cues.h"
#include "read/dialect/names.h"

namespace stepscope {
namespace {

constexpr std::int64_t kFewestElements = 50;
constexpr int kMostOperatorsPerElement = 12;
// Means, so that a thread that loses its core for a while is still in the same loop. What is
// written may be a whole row, which is real work if it takes long.
constexpr Nanos kMostTimePerRead = 200 * kMicrosecond;
constexpr Nanos kMostTimePerWrite = 50 * kMicrosecond;

enum class LoopPart : std::uint8_t { kOther, kRead, kIndex, kAssignment, kEnd };

LoopPart PartInALoop(const Trace& trace, const Form& form) {
  if (form.Has(Trait::kReadsScalar)) return LoopPart::kRead;
  // These show that the thread runs a model, or drives a device.
  if (form.kind == Kind::kRuntimeCall || form.role != Role::kNone || form.Has(Trait::kAutograd))
    return LoopPart::kEnd;
  if (form.kind != Kind::kOperator) return LoopPart::kOther;
  if (CuesOf(trace, form).Has(Cue::kProduct)) return LoopPart::kEnd;
  if (PicksAnIndex(trace.strings[form.name])) return LoopPart::kIndex;
  return Assigns(trace.strings[form.name]) ? LoopPart::kAssignment : LoopPart::kOther;
}

}  // namespace

IntervalSet FindElementLoops(const Trace& trace, const Track& thread) {
  IntervalSet loops;
  if (std::ssize(thread.calls) < kFewestElements) return loops;
  std::vector<LoopPart> parts;  // By form.
  parts.reserve(trace.forms.size());
  for (const Form& form : trace.forms) parts.push_back(PartInALoop(trace, form));

  Interval span;  // From the first element to the last.
  std::int64_t elements = 0;
  Nanos allowed = 0;
  int since_element = 0;
  bool follows_index = false;
  const auto close = [&] {
    if (elements >= kFewestElements && span.Length() <= allowed) loops.Add(span);
    elements = 0;
    allowed = 0;
  };
  for (const EventId call : thread.calls) {
    const LoopPart part = parts[trace.form[call]];
    const bool is_outermost = trace.KindOf(call) == Kind::kOperator && trace.op[call] == kNoEvent;
    const bool is_write = part == LoopPart::kAssignment && follows_index;
    if (is_outermost && (part == LoopPart::kRead || is_write)) {
      span = {elements++ == 0 ? trace.start[call] : span.start, trace.End(call)};
      allowed += is_write ? kMostTimePerWrite : kMostTimePerRead;
      since_element = 0;
    } else if (elements > 0 && (part == LoopPart::kEnd ||
                                (is_outermost && ++since_element > kMostOperatorsPerElement))) {
      close();
    }
    if (is_outermost) follows_index = part == LoopPart::kIndex;
  }
  close();
  return loops;
}

}  // namespace stepscope
