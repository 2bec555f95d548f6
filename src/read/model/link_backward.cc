#include <map>

#include "base/sort.h"
#include "read/model/passes.h"
#include "trace/args.h"

namespace stepscope {
namespace {

struct Numbered {
  std::int64_t number;
  EventId event;
};

void SortByNumberThenStart(const Trace& trace, BigVector<Numbered>& events) {
  SortRuns(events, [&](Numbered a, Numbered b) {
    return a.number != b.number ? a.number < b.number : trace.start[a.event] < trace.start[b.event];
  });
}

// Calls `visit` with each backward operator and the earlier forward operators of its number.
template <typename Visit>
void ForEachMatch(const Trace& trace, const BigVector<Numbered>& forwards,
                  const BigVector<Numbered>& backwards, Visit visit) {
  constexpr std::ptrdiff_t kMostCandidates = 64;
  const Numbered* first = forwards.begin();
  const Numbered* last = first;
  for (const Numbered backward : backwards) {
    while (first != forwards.end() && first->number < backward.number) ++first;
    last = std::max(last, first);
    while (last != forwards.end() && last->number == backward.number &&
           trace.start[last->event] <= trace.start[backward.event])
      ++last;
    visit(backward.event, std::span(last - std::min(last - first, kMostCandidates), last));
  }
}

// PyTorch's rule: of the forward operators with that sequence number on the forward thread, the
// last to start made the autograd node. The trace names that thread by an id of PyTorch's own, so
// it is taken to be the thread that offers a candidate most often.
void LinkBySequence(Trace& trace) {
  const IntegerArg sequence(trace, arg::kSequenceNumber);
  const IntegerArg forward_thread(trace, arg::kForwardThread);
  BigVector<Numbered> forwards;
  BigVector<Numbered> backwards;
  for (EventId event = 0; event < trace.size(); ++event) {
    const std::optional<std::int64_t> number = sequence(event);
    if (!number || *number < 0 || trace.KindOf(event) != Kind::kOperator) continue;
    (forward_thread(event).value_or(0) > 0 ? backwards : forwards).push_back({*number, event});
  }
  SortByNumberThenStart(trace, forwards);
  SortByNumberThenStart(trace, backwards);

  std::map<std::pair<std::optional<std::int64_t>, TrackId>, std::int64_t> votes;
  ForEachMatch(trace, forwards, backwards,
               [&](EventId backward, std::span<const Numbered> candidates) {
                 if (!candidates.empty())
                   ++votes[{forward_thread(backward), trace.FormOf(candidates.back().event).track}];
               });
  std::map<std::optional<std::int64_t>, std::pair<std::int64_t, TrackId>> winners;
  for (const auto& [pairing, count] : votes)
    winners[pairing.first] = std::max(winners[pairing.first], {count, pairing.second});

  ForEachMatch(
      trace, forwards, backwards, [&](EventId backward, std::span<const Numbered> candidates) {
        const TrackId track = winners[forward_thread(backward)].second;
        const auto found = std::find_if(candidates.rbegin(), candidates.rend(), [&](Numbered c) {
          return trace.FormOf(c.event).track == track;
        });
        if (found != candidates.rend()) trace.backward_links.push_back({backward, found->event});
      });
}

// A flow's ends lie exactly on the starts of its two operators.
void LinkByFlows(Trace& trace) {
  const IntegerArg id(trace, arg::kFlowId);
  BigVector<Numbered> forwards;
  BigVector<Numbered> backwards;
  for (const EventId flow : EventsOfKind(trace, Kind::kBackwardLink)) {
    const std::optional<std::int64_t> number = id(flow);
    const Nanos time = trace.start[flow];
    const auto calls = trace.StartingIn(trace.TrackOf(flow).calls, {time, time + 1});
    if (!number || calls.empty() || trace.KindOf(calls.front()) != Kind::kOperator) continue;
    (trace.FormOf(flow).phase == 's' ? forwards : backwards).push_back({*number, calls.front()});
  }
  SortByNumberThenStart(trace, forwards);
  SortByNumberThenStart(trace, backwards);
  ForEachMatch(trace, forwards, backwards,
               [&](EventId backward, std::span<const Numbered> candidates) {
                 if (!candidates.empty())
                   trace.backward_links.push_back({backward, candidates.back().event});
               });
}

}  // namespace

// Flows repeat what sequence numbers say, so they are needed only where those were stripped.
void LinkBackward(Trace& trace) {
  LinkBySequence(trace);
  if (trace.backward_links.empty()) LinkByFlows(trace);
  SortRuns(trace.backward_links,
           [](BackwardLink a, BackwardLink b) { return a.backward < b.backward; });
}

}  // namespace stepscope
