#include "symptoms/unfused_attention.h"

#include <algorithm>
#include <cstddef>
#include <span>

#include "read/dialect/inputs.h"
#include "read/dialect/patterns.h"

namespace stepscope {
namespace {

using enum AttentionPart;
using Chain = UnfusedAttention::Chain;

// A product, a softmax or something foreign, as a range in a track's work or calls.
struct Landmark {
  AttentionPart part = kNone;
  EventId op = kNoEvent;
  std::size_t first = 0;
  std::size_t last = 0;
};

class AttentionFinder {
 public:
  explicit AttentionFinder(const Facts& facts) : facts_(facts), trace_(facts.trace) {
    parts_.reserve(trace_.forms.size());
    for (const Form& form : trace_.forms) {
      const std::string_view name = trace_.strings[form.name];
      parts_.push_back(form.kind == Kind::kOperator ? AttentionPartOfOperator(name)
                       : form.kind == Kind::kKernel ? AttentionPartOfKernel(name)
                                                    : kNone);
    }
    has_fused_ = Has(kFused);
  }

  [[nodiscard]] bool Has(AttentionPart part) const {
    return std::ranges::find(parts_, part) != parts_.end();
  }

  void Search(std::span<const EventId> events, std::vector<Chain>& chains) const {
    const std::vector<Landmark> marks = LandmarksIn(events);
    std::size_t free_from = 0;
    for (std::size_t at = 0; at < marks.size(); ++at) {
      if (marks[at].part != kSoftmax && marks[at].part != kSoftmaxBackward) continue;
      // Each forward product has two gradients.
      const std::size_t reach = marks[at].part == kSoftmax ? 1 : 2;
      if (at < free_from + reach || at + reach >= marks.size()) continue;
      const auto around = std::span(marks).subspan(at - reach, 2 * reach + 1);
      if (!IsAttention(events, around)) continue;
      chains.push_back(ChainOf(events, around));
      free_from = at + reach + 1;
    }
  }

 private:
  [[nodiscard]] AttentionPart PartOf(EventId event) const {
    return event == kNoEvent ? kNone : parts_[trace_.form[event]];
  }
  [[nodiscard]] bool IsWork(EventId event) const { return IsDeviceWork(trace_.KindOf(event)); }

  [[nodiscard]] EventId Enclosing(EventId op, AttentionPart part) const {
    constexpr int kDeepest = 8;
    for (int level = 0; level < kDeepest && op != kNoEvent; ++level, op = trace_.op[op]) {
      if (PartOf(op) == part) return op;
    }
    return kNoEvent;
  }

  [[nodiscard]] std::vector<Landmark> LandmarksIn(std::span<const EventId> events) const {
    std::vector<Landmark> marks;
    for (std::size_t at = 0; at < events.size(); ++at) {
      const EventId event = events[at];
      const EventId op = IsWork(event) ? trace_.op[event] : event;
      if (!marks.empty() && op != kNoEvent && PartOf(marks.back().op) != kNone &&
          (IsWork(event) ? op == marks.back().op
                         : trace_.start[event] < trace_.End(marks.back().op))) {
        marks.back().last = at;
        continue;
      }
      const AttentionPart part = PartOf(op) != kNone ? PartOf(op) : PartOf(event);
      if (part != kNone && part != kDropout && part != kProductWrapper && part != kMathPath)
        marks.push_back({part, op, at, at});
    }
    return marks;
  }

  [[nodiscard]] bool IsAttention(std::span<const EventId> events,
                                 std::span<const Landmark> marks) const {
    constexpr std::size_t kMostKernels = 48;
    const std::size_t middle = marks.size() / 2;
    for (std::size_t at = 0; at < marks.size(); ++at) {
      // Going by kernels' names, a router or a classifier can look the same. It is the likelier in
      // a model whose attention is fused.
      const bool is_product =
          marks[at].part == kBatchedProduct || (marks[at].part == kSomeProduct && !has_fused_);
      if (at != middle && !is_product) return false;
    }
    const EventId first = events[marks.front().first];
    const EventId last = events[marks.back().last];
    if (facts_.StepIndex(first) != facts_.StepIndex(last)) return false;
    if (IsWork(first) && marks.back().last - marks.front().first > kMostKernels) return false;
    return marks[middle].part == kSoftmaxBackward || Consumes(marks.back().op, marks[middle].op);
  }

  // Whether the product has an operand of the softmax's size, as far as shapes tell.
  [[nodiscard]] bool Consumes(EventId product, EventId softmax) const {
    // An attention sink adds a column for the softmax alone.
    constexpr double kLeastKept = 0.8;
    if (PartOf(product) != kBatchedProduct || PartOf(softmax) != kSoftmax) return true;
    const std::vector<Input> scores = InputsOf(trace_, trace_.FormOf(softmax));
    const std::vector<Input> operands = InputsOf(trace_, trace_.FormOf(product));
    if (scores.empty() || scores[0].dims.empty() || operands.empty()) return true;
    return std::ranges::any_of(operands, [size = scores[0].Elements()](const Input& operand) {
      return operand.Elements() <= size && operand.Elements() >= kLeastKept * size;
    });
  }

  [[nodiscard]] Chain ChainOf(std::span<const EventId> events,
                              std::span<const Landmark> marks) const {
    const Landmark& softmax = marks[marks.size() / 2];
    Chain chain{.first_product = marks.front().op,
                .last_product = marks.back().op,
                .math_path = Enclosing(softmax.op, kMathPath),
                .softmax = events[softmax.first],
                .is_backward = softmax.part == kSoftmaxBackward};
    const bool on_device = IsWork(chain.softmax);
    for (const Landmark& mark : marks) {
      if (&mark == &softmax) continue;
      for (std::size_t at = mark.first; at <= (on_device ? mark.last : mark.first); ++at)
        chain.product_time += trace_.RunSpan(events[at]).Length();
    }

    // A fused kernel also spares the copies that lay out the first product's operands.
    const AttentionPart outer = chain.math_path == kNoEvent ? kProductWrapper : kMathPath;
    const EventId wrapper = Enclosing(chain.first_product, outer);
    const auto is_wrapped = [&](EventId event) {
      return wrapper != kNoEvent && (on_device ? Enclosing(trace_.op[event], outer) == wrapper
                                               : trace_.start[event] >= trace_.start[wrapper]);
    };
    std::size_t first = marks.front().first;
    while (first > 0 && is_wrapped(events[first - 1]) && (on_device || events[first] != wrapper))
      --first;
    for (const EventId event : events.subspan(first, marks.back().last - first + 1)) {
      chain.has_dropout |= PartOf(event) == kDropout;
      if (on_device ||
          (trace_.FormOf(event).OwnsWork() &&
           (chain.events.empty() || trace_.start[event] >= trace_.End(chain.events.back()))))
        chain.events.push_back(event);
    }
    return chain;
  }

  const Facts& facts_;
  const Trace& trace_;
  std::vector<AttentionPart> parts_;  // By form.
  bool has_fused_ = false;
};

}  // namespace

UnfusedAttention::UnfusedAttention(const Facts& facts) {
  const Trace& trace = facts.trace;
  const AttentionFinder finder(facts);
  if (!finder.Has(kSoftmax)) return;
  for (const Track& track : trace.tracks)
    finder.Search(trace.work.empty() ? track.calls : track.work, chains_);
  std::erase_if(chains_, [](const Chain& chain) { return chain.events.empty(); });
  if (chains_.empty()) return;

  is_held_.resize(trace.size());
  for (const Chain& chain : chains_) {
    for (const EventId event : chain.events) is_held_[event] = true;
    if (!trace.work.empty()) continue;
    // A backward pass begins inside autograd's operator around its first product.
    for (EventId op = trace.op[chain.events[0]]; op != kNoEvent && !is_held_[op]; op = trace.op[op])
      is_held_[op] = true;
  }
}

}  // namespace stepscope
