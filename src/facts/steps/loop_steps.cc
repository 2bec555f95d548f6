// A model's layers repeat just as a loop's turns do, and so may several turns together. This
// decides which period, if any, is the step.

#include "base/statistics.h"
#include "facts/steps/repeated_steps.h"
#include "facts/steps/turns.h"

namespace stepscope {
namespace {

constexpr std::size_t kMostProductsOfLayer = 16;

struct Loop {
  std::vector<Turn> turns;
  Calls example;  // One period.
  Cues cues;      // In that.
  std::size_t products = 0;
  Phase phase = Phase::kUnknown;
  bool is_certain = false;  // A period does what no layer does.
  bool is_even = false;     // Four in five periods are alike.
};

Phase PhaseOf(Calls calls, const Loop& loop) {
  const Cues cues = loop.cues;
  if (cues.Has(Cue::kBackward)) return Phase::kTrain;
  // The timestep's sinusoidal embedding. Rotary positions take no exponential.
  const bool embeds_time = cues.Has(Cue::kSine) && cues.Has(Cue::kExponential) && loop.products > 0;
  return embeds_time && (cues.Has(Cue::kGroupNorm) ||
                         CuesIn(calls.first(loop.turns[0].first)).Has(Cue::kNoise))
             ? Phase::kDenoise
             : Phase::kUnknown;
}

std::size_t WorkOutside(Calls calls, const WorkCount& work, const Loop& loop) {
  return work.In(0, loop.turns[0].first) + work.In(loop.turns.back().end, calls.size());
}

bool MayBeLayer(const Loop& loop) {
  const Cues cues = loop.cues;
  if (cues.Has(Cue::kDeviceSync) || cues.Has(Cue::kEmbedding) ||
      loop.products > kMostProductsOfLayer)
    return false;
  if (loop.products == 0) return cues.Has(Cue::kGraphLaunch) && loop.example.size() > 1;
  if (cues.Has(Cue::kPooling) && loop.products > 2) return false;
  return cues.Has(Cue::kAttention) || cues.Has(Cue::kNorm) || cues.Has(Cue::kAddition) ||
         (cues.Has(Cue::kActivation) && loop.products == 1);
}

// Whether nine in ten turns have one set of shapes and kernels, unlike a sweep over sizes.
bool KeepsItsShapes(Calls calls, const Loop& loop) {
  const auto shapes = [](Calls of) {
    std::uint64_t sum = 0;
    for (const OuterCall& call : of) sum += call.IsModelWork() ? call.variant : 0;
    return sum;
  };
  const std::uint64_t usual = shapes(loop.example);
  const auto others = std::ranges::count_if(loop.turns, [&](Turn turn) {
    return !turn.is_cut && shapes(calls.subspan(turn.first, turn.end - turn.first)) != usual;
  });
  return others <= std::max<std::ptrdiff_t>(1, std::ssize(loop.turns) / 10);
}

// For a loop in which nothing but the repetition speaks for steps.
bool LooksLikeBenchmark(Calls calls, const WorkCount& work, const Loop& loop,
                        const Period& period) {
  constexpr std::size_t kFew = 8;
  constexpr Nanos kShortestPlainTurn = 1'000'000;
  const std::vector<Turn>& turns = loop.turns;
  const std::size_t turn_work = work.In(period.regular[0], period.regular[0] + period.length);
  const bool is_deep = loop.products > kMostProductsOfLayer;
  if (loop.cues.Has(Cue::kInModel) || MayBeLayer(loop)) return false;
  if (is_deep && loop.cues.Has(Cue::kEmbedding)) return true;
  if (!is_deep && period.length < kFew && turns.size() < kFew) return false;
  // Layers lie between a model's stem and its head.
  if (WorkOutside(calls, work, loop) > 0 || std::ranges::any_of(turns, [&](Turn turn) {
        return !turn.is_cut && work.In(turn.first, turn.end) != turn_work;
      }))
    return false;
  if ((calls.size() - turns.back().end) * 10 > calls.size() + 10 * kFew) return false;
  if (turn_work > 0)
    return is_deep || loop.cues.Has(Cue::kEmbedding) || KeepsItsShapes(calls, loop);
  // A loop over a tensor's elements or a model's parameters is one piece of work.
  std::vector<Nanos> lengths;
  lengths.reserve(period.regular.size());
  for (const std::size_t at : period.regular)
    lengths.push_back(calls[at + period.length].span.start - calls[at].span.start);
  return Median(std::move(lengths)) >= kShortestPlainTurn &&
         (turns.back().end - turns[0].first) * 10 >= calls.size() * 9;
}

std::optional<Loop> Judge(Calls calls, std::span<const std::uint32_t> symbols,
                          const WorkCount& work, const Period& period) {
  Loop loop{.turns = TurnsOf(calls, symbols, work, period),
            .example = calls.subspan(period.regular[period.regular.size() / 2], period.length),
            .is_even = (period.regular.size() + 1) * 5 >= period.anchors.size() * 4};
  if (std::ranges::count(loop.turns, false, &Turn::is_cut) < 2 || loop.turns.size() < 3)
    return std::nullopt;
  bool goes_forward = false;
  for (const OuterCall& call : loop.example) {
    loop.cues.Add(call.cues);
    loop.products += call.products;
    goes_forward = goes_forward || (call.IsModelWork() && !call.cues.Has(Cue::kBackward));
  }
  if (loop.cues.Has(Cue::kBackward) && !goes_forward) return std::nullopt;
  loop.phase = PhaseOf(calls, loop);
  // A model that is a plain function may call one small module for each chunk or time step.
  const bool calls_model =
      loop.cues.Has(Cue::kEntersModel) &&
      (loop.products > kMostProductsOfLayer || WorkOutside(calls, work, loop) == 0);
  loop.is_certain = loop.phase != Phase::kUnknown || calls_model ||
                    (loop.cues.Has(Cue::kDataLoading) && goes_forward);
  if (!loop.is_certain && !LooksLikeBenchmark(calls, work, loop, period)) return std::nullopt;
  return loop;
}

// The outermost loop, unless it is only an image's denoising steps, or the turns between two logs.
std::optional<Loop> FindLoop(Calls calls, const WorkCount& work, std::uint32_t OuterCall::*symbol) {
  BigVector<std::uint32_t> symbols;
  symbols.reserve(calls.size());
  for (const OuterCall& call : calls) symbols.push_back(call.*symbol);
  std::optional<Loop> found;
  for (const Period& period : FindPeriods(symbols)) {
    std::optional<Loop> inner = Judge(calls, symbols, work, period);
    if (!inner) continue;
    const auto replaces = [&](const Loop& outer) {
      if (inner->turns.size() <= outer.turns.size()) return false;
      if (outer.cues.Has(Cue::kDataLoading) && !inner->cues.Has(Cue::kDataLoading)) return false;
      if (outer.phase == Phase::kTrain && !inner->is_even) return false;
      if (outer.phase != Phase::kUnknown) return inner->phase == outer.phase;
      return inner->is_certain ||
             (!outer.is_certain && inner->is_even && !outer.cues.Has(Cue::kDeviceSync));
    };
    if (!found || replaces(*found)) found = std::move(inner);
  }
  return found;
}

}  // namespace

std::vector<Step> LoopSteps(const Trace& trace, Calls calls) {
  const WorkCount work(calls);
  // Shapes may change from step to step, but may also be all that tells a model's layers apart.
  std::optional<Loop> loop = FindLoop(calls, work, &OuterCall::name);
  if (!loop) loop = FindLoop(calls, work, &OuterCall::variant);
  std::vector<Step> steps;
  if (!loop) return steps;
  const std::size_t length = loop->example.size();
  const auto turn_work =
      static_cast<std::size_t>(std::ranges::count_if(loop->example, &OuterCall::IsModelWork));
  std::size_t last_end = 0;
  for (Turn turn : loop->turns) {
    // One image is decoded and the next prompt encoded between two denoising steps.
    if (loop->phase == Phase::kDenoise && work.In(turn.first, turn.end) > turn_work)
      turn.end = std::min(turn.end, turn.first + length);
    Step& step = AddStep(trace, calls, turn.first, turn.end, turn.first == last_end, steps);
    step.is_cut = turn.is_cut;
    step.phase = loop->phase;
    last_end = turn.end;
  }
  return steps;
}

}  // namespace stepscope
