#include "facts/host/element_loops.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "read/dialect/cues.h"

namespace stepscope {
namespace {

constexpr std::int64_t kFewestElementReads = 50;
constexpr int kMostOperatorsPerElement = 12;
// A mean, so that a thread that loses its core for a while is still in the same loop.
constexpr Nanos kMostTimePerElement = 200 * kMicrosecond;

// By form: whether it shows that the thread runs a model, or drives a device.
std::vector<bool> FormsThatEndALoop(const Trace& trace) {
  std::vector<bool> ends;
  ends.reserve(trace.forms.size());
  for (const Form& form : trace.forms) {
    ends.push_back(form.kind == Kind::kRuntimeCall || form.role != Role::kNone ||
                   form.Has(Trait::kAutograd) ||
                   (form.kind == Kind::kOperator && CuesOf(trace, form).Has(Cue::kProduct)));
  }
  return ends;
}

}  // namespace

IntervalSet FindElementLoops(const Trace& trace, const Track& thread) {
  IntervalSet loops;
  if (std::ssize(thread.calls) < kFewestElementReads ||
      std::ranges::none_of(trace.forms,
                           [](const Form& form) { return form.Has(Trait::kReadsScalar); }))
    return loops;
  const std::vector<bool> ends_a_loop = FormsThatEndALoop(trace);
  Interval span;  // From the first read to the last.
  std::int64_t reads = 0;
  int since_read = 0;
  const auto close = [&] {
    if (reads >= kFewestElementReads && span.Length() <= reads * kMostTimePerElement)
      loops.Add(span);
    reads = 0;
  };
  for (const EventId call : thread.calls) {
    const Form& form = trace.FormOf(call);
    const bool is_outermost = form.kind == Kind::kOperator && trace.op[call] == kNoEvent;
    if (is_outermost && form.Has(Trait::kReadsScalar)) {
      span = {reads++ == 0 ? trace.start[call] : span.start, trace.End(call)};
      since_read = 0;
    } else if (reads > 0 && (ends_a_loop[trace.form[call]] ||
                             (is_outermost && ++since_read > kMostOperatorsPerElement))) {
      close();
    }
  }
  close();
  return loops;
}

}  // namespace stepscope
