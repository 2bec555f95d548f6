#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "facts/host/modules.h"
#include "findings/engine/phrases.h"
#include "symptoms/lost_time.h"
#include "symptoms/slow_operators.h"

namespace stepscope::findings::low_efficiency {
namespace {

using enum Slowness;

constexpr double kLeastShare = 0.05;
constexpr double kWorthNaming = 0.2;  // Of the loss, for a second reason.
constexpr std::size_t kMostPerReason = 4;
constexpr std::size_t kMostShapes = 3;

constexpr Measure LostTo(std::string_view name) {
  return {name, Unit::kDuration, Combine::kPerStep};
}
// By Slowness.
constexpr std::array<Measure, kSlownesses> kLost = {
    LostTo("lost_to_transposes_ns"), LostTo("lost_to_alignment_ns"),
    LostTo("lost_in_copy_ns"),       LostTo("lost_to_shuffling_ns"),
    LostTo("lost_to_small_size_ns"), LostTo("lost_in_product_ns"),
    LostTo("lost_in_attention_ns"),  LostTo("lost_in_convolution_ns"),
    LostTo("lost_in_operator_ns")};
constexpr Measure kEfficiency{"efficiency", Unit::kShare};
constexpr Measure kSize{"unaligned_size", Unit::kCount};
constexpr Measure kAlignment{"alignment", Unit::kCount};

// As in "aten::mm on bfloat16 [8, 16], [16, 4]".
std::string Describe(const Trace& trace, const SlowOperator& slow) {
  if (slow.work == nullptr) return "transposes around convolutions";
  std::vector<std::string> shapes;
  for (const Input& input : InputsOf(trace, trace.FormOf(slow.call))) {
    if (input.dtype && !input.dims.empty() && shapes.size() < kMostShapes)
      shapes.push_back(fmt::format("{}", input.dims));
  }
  if (std::ranges::adjacent_find(shapes, std::not_equal_to()) == shapes.end() && !shapes.empty())
    shapes.resize(1);
  return fmt::format("{} on {} {}", trace.Name(slow.call), slow.work->dtype, Join(shapes, ", "));
}

// The module and the line of one of its calls, as far as they are known.
std::string Locate(const Facts& facts, const SlowOperator& slow) {
  const EventId kernel = slow.kernels[0].event;
  const EventId launch = facts.trace.parent[kernel];
  if (launch == kNoEvent) return "";
  const auto& modules = facts.Shared<Modules>();
  const std::uint32_t node = modules.OwnerOf(slow.call == kNoEvent ? launch : slow.call).node;
  const std::string_view module = node == 0 ? "" : modules.nodes()[node].name;
  const std::string_view line = Places(facts).Of(launch).line;
  return fmt::format("{}{}{}", module, module.empty() || line.empty() ? "" : " at ", line);
}

std::optional<Symptom> Observe(const Facts& facts) {
  const Trace& trace = facts.trace;
  const std::vector<SlowOperator> found = FindSlowOperators(facts);
  LostTime lost(facts);
  std::vector<std::pair<Nanos, const SlowOperator*>> ranked;
  for (const SlowOperator& slow : found) {
    const Nanos before = lost.total();
    for (const auto& [kernel, kept] : slow.kernels)
      lost.Add(trace.RunSpan(kernel), {trace.Name(slow.kernels[0].event), ""}, 1 - kept);
    if (lost.total() > before) ranked.emplace_back(lost.total() - before, &slow);
  }
  if (!lost.Matters()) return std::nullopt;

  Symptom symptom = lost.ToSymptom();
  Change cure(facts);
  for (const SlowOperator& slow : found) {
    for (const auto& [kernel, kept] : slow.kernels) cure.ScaleWork(kernel, kept);
  }
  symptom.Cure(facts, cure);

  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.first; });
  std::array<std::size_t, kSlownesses> named{};
  for (const auto& [time, slow] : ranked) {
    const auto reason = static_cast<std::size_t>(slow->reason);
    if (++named[reason] > kMostPerReason) {
      symptom.evidence.Add(kLost[reason], time, kOtherPlaces);
      continue;
    }
    const std::string subject = Describe(trace, *slow);
    symptom.evidence.Add(kLost[reason], time, subject, Locate(facts, *slow));
    if (slow->work != nullptr) symptom.evidence.Add(kEfficiency, slow->efficiency, subject);
    if (slow->work != nullptr && slow->reason == kUnaligned) {
      symptom.evidence.Add(kSize, slow->work->unaligned_size, subject);
      symptom.evidence.Add(kAlignment, slow->work->alignment, subject);
    }
  }
  return symptom;
}

double ValueFor(const Evidence& evidence, const Measure& measure, std::string_view subject) {
  const std::vector<Evidence::Item> items = evidence.Of(measure);
  const auto item = std::ranges::find(items, subject, &Evidence::Item::subject);
  return item == items.end() ? 0 : item->value;
}

// What follows an operator's description, and what to do about it.
Wording Explain(Slowness reason, const Finding& finding, std::string_view subject) {
  const bool on_amd = finding.job.is_on_amd;
  switch (reason) {
    case kTransposes:
      return {"",
              fmt::format(
                  "Convert the model and its inputs with .to(memory_format=torch.channels_last){}.",
                  on_amd ? ", and set PYTORCH_MIOPEN_SUGGEST_NHWC=1" : "")};
    case kUnaligned: {
      const double size = ValueFor(finding.evidence, kSize, subject);
      const double alignment = ValueFor(finding.evidence, kAlignment, subject);
      return {fmt::format(", likely because {:.0f} is not a multiple of {:.0f}", size, alignment),
              fmt::format("Pad the size {:.0f} to {:.0f}.", size,
                          std::ceil(size / alignment) * alignment)};
    }
    case kCopy:
    case kShuffling:
      return {reason == kCopy
                  ? ", and only changes layout or type"
                  : ", and only changes layout or type; such copies are taken to go altogether",
              "Produce the tensor in the layout and type that its consumer needs, so that "
              ".contiguous(), .reshape() or .to() has nothing to copy."};
    case kSmall:
      return {
          ", likely because the problem is too small for this GPU",
          "Give each call more work: raise the batch size, or merge calls that share an input."};
    case kProduct:
      return {", though its sizes are aligned",
              on_amd ? "Let PyTorch pick faster products with PYTORCH_TUNABLEOP_ENABLED=1."
                     : "Try other product kernels with torch.compile(mode=\"max-autotune\") or "
                       "torch.backends.cuda.preferred_blas_library(\"cublaslt\")."};
    case kAttention:
      return {"",
              on_amd ? "Try another attention kernel: "
                       "torch.backends.cuda.preferred_rocm_fa_library(\"ck\"), or AITER's."
                     : "Try another attention kernel: sdpa_kernel(SDPBackend.CUDNN_ATTENTION) from "
                       "torch.nn.attention, or the newest FlashAttention for this GPU."};
    case kConvolution:
      return {
          "",
          fmt::format(
              "Let {} search for faster convolutions with torch.backends.cudnn.benchmark = True.",
              on_amd ? "MIOpen" : "cuDNN")};
    case kSimple:
      break;
  }
  return {"",
          "Make the operator's inputs contiguous along the dimension that it works on, or let "
          "torch.compile generate its kernel."};
}

Wording Word(const Finding& finding) {
  const Evidence& evidence = finding.evidence;
  std::vector<std::pair<double, std::size_t>> reasons(kSlownesses);
  double total = 0;
  for (std::size_t reason = 0; reason < kSlownesses; ++reason) {
    reasons[reason].second = reason;
    for (const Evidence::Item& item : evidence.Of(kLost[reason]))
      reasons[reason].first += item.value;
    total += reasons[reason].first;
  }
  std::ranges::sort(reasons, std::greater());
  std::vector<std::string> causes;
  std::vector<std::string> advice;
  for (const auto& [time, reason] : std::span(reasons).first(2)) {
    std::vector<Evidence::Item> items = evidence.Of(kLost[reason]);
    std::erase_if(items, [](const Evidence::Item& item) { return item.subject == kOtherPlaces; });
    if (items.empty() || (!causes.empty() && time < kWorthNaming * total)) break;
    const Evidence::Item& worst = items[0];
    const auto slowness = static_cast<Slowness>(reason);
    Wording words = Explain(slowness, finding, worst.subject);
    const std::string place = worst.detail.empty() ? "" : fmt::format(", as in {}", worst.detail);
    causes.push_back(
        slowness == kTransposes
            ? fmt::format("{:.0f}% of it goes to kernels that only turn convolutions' operands to "
                          "channels-last and back{}.",
                          100 * time / total, place)
            : fmt::format("{:.0f}% of it is in {}{}, which reaches {:.0f}% of its roofline{}.",
                          100 * worst.value / total, worst.subject, place,
                          100 * ValueFor(evidence, kEfficiency, worst.subject), words.message));
    advice.push_back(std::move(words.advice));
  }
  return {fmt::format("Inefficient operators hold up the GPU for {}. {} The cost is an estimate, "
                      "from what good kernels reach.",
                      Cost(finding), Join(causes, " ")),
          Join(advice, " ")};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "low_efficiency",
      .title = "Operators run far below the roofline",
      .saving =
          fmt::format("An estimate: slow operators reach {} of peak FLOPs or {} of peak bandwidth "
                      "({} and {} on AMD), and transposes around convolutions go",
                      Percent(kGoodRates.flops), Percent(kGoodRates.bandwidth),
                      Percent(kGoodRatesOnAmd.flops), Percent(kGoodRatesOnAmd.bandwidth)),
      .threshold = Percent(kLeastShare),
      .observe = Observe,
      .least_share = kLeastShare,
      .saves_computation = true,
      .word = Word,
  };
}

}  // namespace stepscope::findings::low_efficiency
