#include "facts/comm/collective.h"

#include <fmt/format.h>

#include <map>

#include "facts/comm/postings.h"
#include "facts/comm/requests.h"
#include "facts/device/computation.h"
#include "facts/host/threads.h"
#include "read/dialect/inputs.h"
#include "read/dialect/kernel_name.h"
#include "read/dialect/process_groups.h"
#include "trace/args.h"

namespace stepscope {
namespace {

constexpr bool AsksForCollective(Role role) {
  return role == Role::kCollectiveRange || role == Role::kCollectiveCall;
}

// Reads a collective's description from whichever of its events has it.
class Describer {
 public:
  explicit Describer(const Trace& trace)
      : trace_(trace),
        postings_(trace),
        rank_args_(trace),
        elements_in_(trace, arg::kElementsIn),
        elements_out_(trace, arg::kElementsOut),
        bytes_(trace, kCollectiveBytes),
        group_size_(trace, arg::kGroupSize),
        tag_(trace, "Tag") {}

  // `event` is device work or a host range.
  CollectiveShape ShapeOf(EventId event) {
    constexpr int kMostLevels = 6;
    events_.clear();
    EventId call = trace_.parent[event];
    if (!IsOnDevice(trace_.KindOf(event))) events_.push_back(event);
    if (trace_.KindOf(event) == Kind::kMemcpy) {
      events_.push_back(trace_.CollectiveRequestOf(event));
      call = trace_.parent[events_[0]];
    }
    for (int level = 0; call != kNoEvent && level < kMostLevels;
         ++level, call = trace_.parent[call]) {
      if (AsksForCollective(trace_.RoleOf(call))) events_.push_back(call);
    }
    if (IsOnDevice(trace_.KindOf(event))) events_.push_back(event);

    CollectiveShape shape{.group = std::string(Text(arg::kGroup)),
                          .group_ranks = std::string(Text(arg::kGroupRanks)),
                          .group_size = Number(group_size_)};
    if (!shape.group_size) shape.group_size = trace_.info.world_size;
    for (const bool is_stated : {true, false}) {
      for (const EventId named : events_) {
        const Form& form = trace_.FormOf(named);
        if (shape.op == CollectiveOp::kUnknown &&
            (!is_stated || SharedText(trace_, form, arg::kCollective)))
          shape.op = form.collective;
      }
    }
    shape.name =
        shape.op == CollectiveOp::kUnknown ? ShortKernelName(trace_.Name(event)) : NameOf(shape.op);
    AddSize(shape);
    AddPeer(event, shape);
    if (shape.group_ranks.empty()) AddGroupRanks(shape);
    return shape;
  }

  // Of the collective whose shape was read last.
  [[nodiscard]] std::optional<std::int64_t> Number(const IntegerArg& argument) const {
    for (const EventId event : events_) {
      if (const auto number = argument(event)) return number;
    }
    return std::nullopt;
  }

  // The calls that posted the transfers which a launch carries out as a batch.
  [[nodiscard]] std::span<const EventId> BatchOf(EventId launch) const {
    const auto batch = postings_.of_launch.find(launch);
    return batch == postings_.of_launch.end() ? std::span<const EventId>() : batch->second;
  }

  const std::vector<ProcessGroup>& Subgroups() {
    if (!subgroups_) subgroups_ = SubgroupsOf(trace_);
    return *subgroups_;
  }

 private:
  void AddPeer(EventId event, CollectiveShape& shape) {
    for (const EventId described : events_) {
      if (!shape.peer) shape.peer = rank_args_.Peer(described, shape.op);
    }
    shape.tag = Number(tag_).value_or(0);
    if (shape.peer || !shape.IsPointToPoint()) return;
    EventId posting = kNoEvent;
    if (const auto call = postings_.of_range.find(event); call != postings_.of_range.end())
      posting = call->second;
    // A backend that runs on a device ignores tags.
    const bool has_tags = posting != kNoEvent;
    for (const EventId call : events_) {
      const Form& form = trace_.FormOf(call);
      if (!has_tags && form.role == Role::kCollectiveCall && form.collective == shape.op &&
          !SharedText(trace_, form, arg::kCollective))
        posting = call;
    }
    if (posting == kNoEvent) return;
    const PeerAddress address = AddressOf(trace_, trace_.FormOf(posting));
    if (has_tags && shape.tag == 0) shape.tag = address.tag;
    (Subgroups().empty() ? shape.peer : shape.peer_in_group) = address.peer_in_group;
  }

  // Disjoint groups can have the same name.
  void AddGroupRanks(CollectiveShape& shape) {
    for (const EventId event : events_) {
      if (shape.group_ranks.empty()) shape.group_ranks = rank_args_.GroupPattern(event);
    }
    if (!shape.group_ranks.empty() || shape.group.empty()) return;
    const auto group = std::ranges::find(Subgroups(), shape.group, &ProcessGroup::name);
    if (group == Subgroups().end()) return;
    shape.group_ranks = fmt::format("[{}, ..., {}]", group->ranks.front(), group->ranks.back());
    if (!Number(group_size_)) shape.group_size = std::ssize(group->ranks);
  }

  [[nodiscard]] std::string_view Text(std::string_view key) const {
    for (const EventId event : events_) {
      if (const auto text = SharedText(trace_, trace_.FormOf(event), key)) return *text;
    }
    return "";
  }

  // The size is that of the whole tensor: the output of a gather or all-gather, else the input.
  void AddSize(CollectiveShape& shape) const {
    const bool gathers = shape.op == CollectiveOp::kAllGather || shape.op == CollectiveOp::kGather;
    const std::optional<Dtype> dtype = Dtype::Parse(Text(arg::kDtype));
    if (const auto elements = Number(gathers ? elements_out_ : elements_in_); elements && dtype) {
      shape.dtype = dtype->name;
      shape.bytes = WholeBytes(static_cast<double>(*elements) * dtype->width);
      return;
    }
    if (const auto bytes = Number(bytes_); bytes >= 0) {
      shape.bytes = WholeBytes(static_cast<double>(*bytes));
      return;
    }
    for (const EventId event : events_) {
      const std::vector<Input> inputs = InputsOf(trace_, trace_.FormOf(event));
      if (inputs.empty() || !inputs[0].dtype) continue;
      shape.dtype = inputs[0].dtype->name;
      // A backend's range has one rank's share. Operators differ in the order of their arguments.
      const bool is_range = trace_.RoleOf(event) == Role::kCollectiveRange ||
                            trace_.RoleOf(event) == Role::kHostCollective;
      const bool is_share = gathers || shape.op == CollectiveOp::kScatter;
      if (is_share && is_range && shape.group_size)
        shape.bytes = WholeBytes(inputs[0].Bytes() * static_cast<double>(*shape.group_size));
      if (!is_share && (is_range || shape.op == CollectiveOp::kAllReduce))
        shape.bytes = WholeBytes(inputs[0].Bytes());
      return;
    }
  }

  const Trace& trace_;
  Postings postings_;
  RankArgs rank_args_;
  std::optional<std::vector<ProcessGroup>> subgroups_;  // Read on first use.
  IntegerArg elements_in_;
  IntegerArg elements_out_;
  IntegerArg bytes_;
  IntegerArg group_size_;
  IntegerArg tag_;               // Only our recorder states it.
  std::vector<EventId> events_;  // The most telling first.
};

struct DeviceCollective {
  EventId first = kNoEvent;
  Collective collective;  // Without its shape.
};

// The work that one request launches on one device is one collective.
std::vector<DeviceCollective> GatherDeviceWork(const Facts& facts) {
  const Trace& trace = facts.trace;
  std::vector<DeviceCollective> found;
  std::map<std::pair<EventId, std::int64_t>, std::size_t> of_request;
  for (const auto [event, work_class] : trace.work) {
    if (work_class != WorkClass::kComm) continue;
    const Interval span = trace.RunSpan(event);
    const std::int64_t device = trace.TrackOf(event).device;
    if (const EventId request = trace.CollectiveRequestOf(event); request != kNoEvent) {
      if (const auto [known, is_new] = of_request.try_emplace({request, device}, found.size());
          !is_new) {
        Collective& whole = found[known->second].collective;
        whole.span = whole.span.Hull(span);
        if (span.Length() > trace.RunSpan(whole.event).Length()) whole.event = event;
        continue;
      }
    }
    const EventId launch = trace.parent[event];
    found.push_back({event,
                     {.step = facts.StepIndex(event),
                      .issued = trace.start[launch == kNoEvent ? event : launch],
                      .span = span,
                      .device = device,
                      .event = event}});
  }
  return found;
}

}  // namespace

bool CollectiveShape::IsSynchronizing() const {
  using enum CollectiveOp;
  return op == kAllReduce || op == kAllGather || op == kReduceScatter || op == kAllToAll ||
         op == kBarrier;
}

bool CollectiveShape::IsPointToPoint() const {
  using enum CollectiveOp;
  return op == kSend || op == kRecv || op == kSendRecv;
}

std::optional<double> CollectiveShape::BusFactor() const {
  if (IsPointToPoint() || op == CollectiveOp::kBroadcast || op == CollectiveOp::kReduce) return 1;
  const bool has_root = op == CollectiveOp::kGather || op == CollectiveOp::kScatter;
  if (!(IsSynchronizing() || has_root) || group_size.value_or(0) <= 0) return std::nullopt;
  return (op == CollectiveOp::kAllReduce ? 2 : 1) * (1 - 1 / static_cast<double>(*group_size));
}

Collectives FindCollectives(const Facts& facts) {
  const Trace& trace = facts.trace;
  Collectives found;
  Describer describer(trace);
  std::map<CollectiveShape, std::uint32_t> shapes;
  const auto add_shape = [&](CollectiveShape shape, Collective collective) {
    const auto [known, is_new] = shapes.try_emplace(std::move(shape), found.shapes.size());
    if (is_new) found.shapes.push_back(known->first);
    collective.shape = known->second;
    found.all.push_back(collective);
  };
  for (const auto& [first, collective] : GatherDeviceWork(facts)) {
    CollectiveShape shape = describer.ShapeOf(first);
    const std::span<const EventId> batch = describer.BatchOf(trace.parent[first]);
    if (batch.empty() || !(shape.IsPointToPoint() || shape.op == CollectiveOp::kUnknown)) {
      add_shape(std::move(shape), collective);
    } else {
      for (const EventId posting : batch) add_shape(describer.ShapeOf(posting), collective);
    }
  }
  const auto add_range = [&](EventId range, bool is_timed) {
    add_shape(describer.ShapeOf(range), {.step = facts.StepIndex(range),
                                         .issued = trace.start[range],
                                         .span = trace.Span(range),
                                         .is_timed = is_timed,
                                         .event = range});
  };
  const auto& threads = facts.Shared<HostThreads>();
  if (found.all.empty()) {
    for (const EventId range : threads.WithRole(Role::kCollectiveRange)) add_range(range, false);
  }
  for (const EventId range : threads.WithRole(Role::kHostCollective)) add_range(range, true);
  if (std::ranges::any_of(found.shapes, [](const CollectiveShape& shape) {
        return shape.group_ranks.empty() || shape.peer_in_group;
      })) {
    for (const ProcessGroup& group : describer.Subgroups()) found.subgroups.push_back(group.ranks);
  }

  std::ranges::stable_sort(found.all, {}, &Collective::issued);
  for (Collective& collective : found.all)
    collective.exposed = facts.Shared<Computation>().Exposed(collective.span, collective.device);
  return found;
}

std::vector<CollectiveRequest> DescribeRequests(const Trace& trace,
                                                std::span<const EventId> ranges) {
  Describer describer(trace);
  const IntegerArg sequence(trace, kCollectiveSequence);
  std::vector<CollectiveRequest> requests(ranges.size());
  for (std::size_t index = 0; index < ranges.size(); ++index) {
    requests[index].shape = describer.ShapeOf(ranges[index]);
    if (const auto number = describer.Number(sequence); number >= 0)
      requests[index].sequence = number;
  }
  return requests;
}

void MeasureOverlap(const Facts& facts, const Collectives& collectives, std::span<Step> steps) {
  std::map<std::optional<std::int64_t>, BigVector<Interval>> by_device;
  for (const Collective& collective : collectives.all) {
    if (collective.is_timed) by_device[collective.device].push_back(collective.span);
  }
  const auto& computation = facts.Shared<Computation>();
  BigVector<Interval> all_spans;
  BigVector<Interval> exposed_spans;
  for (auto& [device, spans] : by_device) {
    const IntervalSet own = IntervalSet::FromUnsorted(std::move(spans));
    all_spans.Append(own.intervals());
    exposed_spans.Append(own.Minus(computation.Beside(device)).intervals());
  }
  const IntervalSet communication = IntervalSet::FromUnsorted(std::move(all_spans));
  const IntervalSet exposed = IntervalSet::FromUnsorted(std::move(exposed_spans));
  for (Step& step : steps) {
    step.computing = computation.time.LengthWithin(step.span);
    step.communicating = communication.LengthWithin(step.span);
    step.exposed_comm = exposed.LengthWithin(step.span);
  }
}

}  // namespace stepscope
