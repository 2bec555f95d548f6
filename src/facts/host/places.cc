#include "facts/host/places.h"

#include "facts/host/shown_names.h"
#include "facts/host/threads.h"

namespace stepscope {
namespace {

Nanos Middle(Interval span) { return span.start + span.Length() / 2; }

}  // namespace

std::string Place::Text() const {
  if (op.empty()) return std::string(line.empty() ? kPythonTime : line);
  return line.empty() ? std::string(op) : std::string(op) + " in " + std::string(line);
}

std::string_view Places::LineOf(EventId frame) const {
  const EventId own =
      user_code_.From(frame, trace_.parent, [this](EventId e) { return IsUserCode(e); });
  return trace_.NameIfAny(own).value_or("");
}

std::string_view Places::LineOver(TrackId thread, Interval span) const {
  return LineOf(samples_.Over(thread, span, Middle(span)));
}

Place Places::Of(EventId call) const {
  const TrackId thread = trace_.TrackIdOf(call);
  const Nanos start = trace_.start[call];
  const auto outermost = facts_.Shared<HostThreads>().OutermostTouching(thread, {start, start + 1});
  return {ShownName(trace_, outermost.empty() ? call : outermost[0]),
          LineOf(samples_.Around(call))};
}

Place Places::Between(TrackId thread, Interval span) const {
  const EventId call = trace_.InnermostAt(trace_.tracks[thread].calls, Middle(span));
  const bool is_named = call != kNoEvent && trace_.RoleOf(call) != Role::kStepMark &&
                        trace_.RoleOf(call) != Role::kHostCollective;
  return {is_named ? ShownName(trace_, call) : "", LineOver(thread, span)};
}

void Places::Split(TrackId thread, Interval window, const Visit& visit) const {
  const auto& threads = facts_.Shared<HostThreads>();
  const TrackId own = facts_.steps[0].thread;
  const auto between = [&](Interval span) {
    if (span.Length() <= 0) return;
    if (thread != own && threads.IsStepping(thread)) return Split(own, span, visit);
    visit(Between(thread, span), span);
  };
  Nanos cursor = window.start;
  for (const EventId call : threads.OutermostTouching(thread, window)) {
    const Interval span = trace_.Span(call).Within(window);
    between({cursor, span.start});
    if (span.Length() > 0) visit({ShownName(trace_, call), LineOver(thread, span)}, span);
    cursor = span.end;
  }
  between({cursor, window.end});
}

}  // namespace stepscope
