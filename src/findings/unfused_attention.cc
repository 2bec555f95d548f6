#include "symptoms/unfused_attention.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "facts/host/modules.h"
#include "facts/roofline/peaks.h"
#include "findings/engine/phrases.h"
#include "read/dialect/inputs.h"
#include "read/dialect/kernel_name.h"
#include "symptoms/fusion_saving.h"

namespace stepscope::findings::unfused_attention {
namespace {

using Chain = UnfusedAttention::Chain;

constexpr double kLeastShare = 0.05;
// A fused kernel does the softmax between its products, so it reaches less than a plain product.
constexpr double kOfPeakFlops = 0.4;
constexpr double kOfPeakBandwidth = 0.8;
// Its backward pass computes the scores again: five products for four.
constexpr double kBackwardProducts = 1.25;
// Measured at 128 to 1,536 tokens. The products gain from scores that stay in the cache.
constexpr double kOfProductsOnCpu = 0.7;
// Of the host's time, when one operator stands for five or more.
constexpr double kHostLeft = 0.3;

constexpr Measure kTime{"attention_ns", Unit::kDuration, Combine::kPerStep};
constexpr Measure kCalls{"forward_calls", Unit::kNumber, Combine::kPerStep};
constexpr Measure kForwardIn{"forward_in_ns", Unit::kDuration, Combine::kPerStep};
constexpr Measure kSequence{"longest_call_ns"};
constexpr Measure kScores{"scores_bytes", Unit::kBytes};
constexpr Measure kMathPath{"is_math_path", Unit::kFlag};
constexpr Measure kFallbackReason{"likely_reason", Unit::kFlag};
constexpr Measure kDropsOnCpu{"has_dropout_on_cpu", Unit::kFlag};

std::vector<Input> InputsIfAny(const Trace& trace, EventId op) {
  return op == kNoEvent ? std::vector<Input>() : InputsOf(trace, trace.FormOf(op));
}

// The two matrices of a batched product, without its bias. Empty if unknown.
std::vector<Input> Operands(const Trace& trace, EventId product) {
  std::vector<Input> inputs = InputsIfAny(trace, product);
  std::erase_if(inputs, [](const Input& input) { return input.dims.size() != 3 || !input.dtype; });
  if (inputs.size() < 2) return {};
  inputs.erase(inputs.begin(), inputs.end() - 2);
  return inputs;
}

// In nanoseconds, for 16-bit types on a known part. Float32 kernels are no faster than the
// products.
std::optional<double> RooflineTime(const Trace& trace, const Peaks& peaks, const Chain& chain) {
  const std::vector<Input> operands = Operands(trace, chain.last_product);
  if (operands.empty()) return std::nullopt;
  // The math path widens its inputs.
  const std::vector<Input> given = InputsIfAny(trace, chain.math_path);
  const std::optional<Dtype> dtype = (given.empty() ? operands : given)[0].dtype;
  if (!dtype || dtype->width != 2) return std::nullopt;
  const std::optional<double> flops = peaks.Flops(dtype->name, true);
  const std::optional<double> bandwidth = peaks.Bandwidth();
  if (!flops || !bandwidth) return std::nullopt;

  // Every product of attention has the same three sizes. The two longest are taken for the tokens.
  std::vector<double> sizes = {static_cast<double>(operands[0].dims[1]),
                               static_cast<double>(operands[0].dims[2]),
                               static_cast<double>(operands[1].dims[2])};
  std::ranges::sort(sizes);
  const auto batch = static_cast<double>(operands[0].dims[0]);
  const double passes = chain.is_backward ? 2 : 1;
  const double products = 2 * passes * (chain.is_backward ? kBackwardProducts : 1);
  const double work = products * 2 * batch * sizes[0] * sizes[1] * sizes[2];
  const double bytes = passes * 2 * batch * sizes[0] * (sizes[1] + sizes[2]) * dtype->width;
  return 1e9 * std::max(work / (kOfPeakFlops * *flops), bytes / (kOfPeakBandwidth * *bandwidth));
}

double FusedTime(const Trace& trace, const Peaks& peaks, const Chain& chain) {
  // However little the work, a kernel takes some time.
  constexpr double kShortestKernel = 5 * kMicrosecond;
  const double products =
      static_cast<double>(chain.product_time) * (chain.is_backward ? kBackwardProducts : 1);
  if (trace.work.empty()) return kOfProductsOnCpu * products;
  const std::optional<double> modelled = RooflineTime(trace, peaks, chain);
  return modelled ? std::max(*modelled, kShortestKernel) : products;
}

// From the first launch to the last. Empty in a graph, where the host has no part in it.
Interval LaunchSpan(const Trace& trace, const Chain& chain) {
  const EventId first = trace.parent[chain.events.front()];
  const EventId last = trace.parent[chain.events.back()];
  if (first == kNoEvent || last == kNoEvent || trace.RoleOf(first) == Role::kGraphLaunch) return {};
  return {trace.start[first], trace.End(last)};
}

// Empty unless the inputs show it.
std::string WhyMathPath(const Trace& trace, const Chain& chain) {
  constexpr std::size_t kMask = 3;
  constexpr std::int64_t kHeadAlignment = 8;
  const bool on_cpu = trace.work.empty();
  if (on_cpu && chain.has_dropout) return "the CPU's fused kernel has no dropout";
  const std::vector<Input> inputs = InputsIfAny(trace, chain.math_path);
  if (inputs.size() <= kMask || inputs[0].dims.empty()) return "";
  const std::vector<std::int64_t>& query = inputs[0].dims;
  const std::vector<std::int64_t>& key = inputs[1].dims;
  const std::vector<std::int64_t>& value = inputs[2].dims;
  if (query.size() != 4 || key.size() != 4 || value.size() != 4)
    return "its inputs do not have the four dimensions batch, heads, tokens and head size";
  if (query[0] != key[0]) return "queries and keys differ in batch size";
  if (on_cpu) return query[3] == value[3] ? "" : "queries and values differ in head size";
  const int width = inputs[0].dtype ? inputs[0].dtype->width : 0;
  if (width == 8) return "its inputs are float64";
  if (query[1] != key[1] && (width == 4 || inputs[kMask].dtype))
    return "grouped queries come with float32 or a mask";
  if (query[3] % kHeadAlignment != 0)
    return fmt::format("the head size, {}, is no multiple of {}", query[3], kHeadAlignment);
  return "";
}

EventId HostCallOf(const Trace& trace, EventId event) {
  if (!IsDeviceWork(trace.KindOf(event))) return event;
  return trace.op[event] != kNoEvent ? trace.op[event] : trace.parent[event];
}

// As in "SelfAttention, model.py(12): forward": what all layers' attention has in common.
std::string PlaceOf(const Facts& facts, const Places& places, const Chain& chain) {
  const EventId call = HostCallOf(facts.trace, chain.softmax);
  if (call == kNoEvent) return "";
  const auto& modules = facts.Shared<Modules>();
  std::string_view module = modules.nodes()[modules.OwnerOf(call).node].name;
  if (const std::size_t cut = module.rfind('_');
      cut != std::string_view::npos && ParseInteger(module.substr(cut + 1)))
    module = module.substr(0, cut);
  const std::string_view line = places.Of(call).line;
  return fmt::format("{}{}{}", module, module.empty() || line.empty() ? "" : ", ", line);
}

void DescribeChain(const Trace& trace, const Chain& chain, Nanos time, Evidence& evidence) {
  constexpr std::size_t kMostNames = 8;
  std::vector<std::string> names;
  for (const EventId event : chain.events) {
    const EventId op = trace.work.empty() ? event : trace.op[event];
    std::string name = ShortKernelName(trace.Name(op == kNoEvent ? event : op));
    // Views and small copies say nothing.
    if (trace.RunSpan(event).Length() * 40 >= time) names.push_back(std::move(name));
  }
  if (names.size() > kMostNames) {
    names.resize(kMostNames);
    names.emplace_back("...");
  }
  evidence.Add(kSequence, time, Join(names, ", "));
  if (const std::vector<Input> scores = InputsIfAny(trace, HostCallOf(trace, chain.softmax));
      !scores.empty() && WholeBytes(scores[0].Bytes()).value_or(0) > 0)
    evidence.Add(kScores, scores[0].Bytes());
  evidence.Add(kMathPath, chain.math_path != kNoEvent);
  evidence.Add(kDropsOnCpu, trace.work.empty() && chain.has_dropout);
  if (chain.math_path == kNoEvent) return;
  if (const std::string reason = WhyMathPath(trace, chain); !reason.empty())
    evidence.Add(kFallbackReason, true, reason);
}

// On a CPU. Autograd's operator around the last product goes on to free the scores.
Interval HostSpan(const Trace& trace, const Chain& chain) {
  const EventId node = trace.op[chain.events.back()];
  const EventId engine = node == kNoEvent ? kNoEvent : trace.op[node];
  const bool frees = engine != kNoEvent && trace.FormOf(engine).Has(Trait::kAutograd) &&
                     trace.start[engine] > trace.start[chain.softmax];
  return {trace.start[chain.events.front()], trace.End(frees ? engine : chain.events.back())};
}

Nanos TimeOf(const Trace& trace, const Chain& chain) {
  if (trace.work.empty()) return HostSpan(trace, chain).Length();
  Nanos time = 0;
  for (const EventId work : chain.events) time += trace.RunSpan(work).Length();
  return time;
}

// Products that bypass the matrix cores stay as they are, since another finding prices those.
void ShortenKernels(const Trace& trace, const Chain& chain, double fused, FusionSaving& saving) {
  const auto is_kept = [&](EventId work) { return trace.FormOf(work).Has(Trait::kPlainProduct); };
  double kept = 0;
  double rest = 0;
  for (const EventId work : chain.events)
    (is_kept(work) ? kept : rest) += static_cast<double>(trace.RunSpan(work).Length());
  for (const EventId work : chain.events) {
    if (!is_kept(work) && rest > 0) saving.ShortenWork(work, std::max(0.0, fused - kept) / rest);
  }
}

std::optional<Symptom> Observe(const Facts& facts) {
  const Trace& trace = facts.trace;
  const std::vector<Chain>& chains = facts.Shared<UnfusedAttention>().chains();
  if (chains.empty()) return std::nullopt;
  const Peaks peaks(trace.info, facts.settings.peaks);
  FusionSaving saving(facts);
  for (const Chain& chain : chains) {
    const Nanos time = TimeOf(trace, chain);
    if (time <= 0) continue;
    const double fused = FusedTime(trace, peaks, chain);
    if (trace.work.empty()) {
      saving.ShortenHost(HostSpan(trace, chain), fused / static_cast<double>(time));
      continue;
    }
    ShortenKernels(trace, chain, fused, saving);
    saving.ShortenHost(LaunchSpan(trace, chain), kHostLeft);
  }
  if (!saving.Matters()) return std::nullopt;

  Symptom symptom = saving.ToSymptom();
  Evidence& evidence = symptom.evidence;
  const Places places(facts);
  const Chain* longest = nullptr;
  for (const Chain& chain : chains) {
    if (!facts.IsSteady(facts.StepIndex(chain.softmax))) continue;
    const Nanos time = TimeOf(trace, chain);
    evidence.Add(kTime, time);
    if (chain.is_backward) continue;
    evidence.Add(kCalls, 1);
    evidence.Add(kForwardIn, time, PlaceOf(facts, places, chain));
    if (longest == nullptr || time > TimeOf(trace, *longest)) longest = &chain;
  }
  if (longest == nullptr) return std::nullopt;
  DescribeChain(trace, *longest, TimeOf(trace, *longest), evidence);
  symptom.where = {trace.start[longest->events.front()], trace.End(longest->events.back())};
  evidence.Add(kIdleWithin, saving.idle());
  return symptom;
}

std::string AdviceFor(const Evidence& evidence) {
  const std::string_view dropout =
      evidence.Integer(kDropsOnCpu) != 0 ? " On a CPU, that is fused only with dropout_p=0." : "";
  if (evidence.Integer(kMathPath) == 0)
    return fmt::format(
        "Call torch.nn.functional.scaled_dot_product_attention instead.{} In Transformers, pass "
        "attn_implementation=\"sdpa\", and to nn.MultiheadAttention, need_weights=False.",
        dropout);
  return fmt::format(
      "{}Call it under torch.nn.attention.sdpa_kernel without SDPBackend.MATH, and PyTorch says "
      "why each fused kernel refuses.",
      evidence.Has(kFallbackReason)
          ? fmt::format("The likely reason is that {}. ", evidence.Top(kFallbackReason).subject)
          : "");
}

Wording Word(const Finding& finding) {
  const Evidence& evidence = finding.evidence;
  const std::string place = evidence.Top(kForwardIn).subject;
  return {fmt::format("{}{}, which costs an estimated {} more than a fused kernel. The longest "
                      "forward call takes {}, as {}{}.",
                      evidence.Integer(kMathPath) != 0
                          ? "scaled_dot_product_attention falls back to its math path"
                          : "Attention runs as a product, a softmax and a product",
                      place.empty() ? "" : " in " + place, Cost(finding),
                      FormatDuration(evidence.Integer(kSequence)), evidence.Top(kSequence).subject,
                      evidence.Has(kScores) ? fmt::format(", and writes {} of scores to memory",
                                                          FormatBytes(evidence.Integer(kScores)))
                                            : ""),
          AdviceFor(evidence)};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "unfused_attention",
      .title = "Attention is not fused",
      .saving = fmt::format(
          "An estimate: one kernel at {} of peak FLOPs or {} of peak bandwidth. Without shapes or "
          "16-bit types it takes as long as the products, and on a CPU {} of that.",
          Percent(kOfPeakFlops), Percent(kOfPeakBandwidth), Percent(kOfProductsOnCpu)),
      .threshold = Percent(kLeastShare),
      .observe = Observe,
      .least_share = kLeastShare,
      .saves_computation = true,
      .word = Word,
  };
}

}  // namespace stepscope::findings::unfused_attention
