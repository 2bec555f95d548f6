// Generation alternates between looking tokens up and choosing the next, whatever lies between:
//
//   set-up | embedding layers head argmax cat | embedding layers head argmax cat | set-up | ...
//            prefill                            decode
//
// So passes need not be alike, as those of a mixture of experts are not.

#include <map>

#include "base/statistics.h"
#include "facts/steps/repeated_steps.h"
#include "read/dialect/inputs.h"

namespace stepscope {
namespace {

// Calls [first, tail) are the model's, and [tail, end) all others before the next pass.
struct Pass {
  [[nodiscard]] Calls Body(Calls calls) const { return calls.subspan(first, tail - first); }
  [[nodiscard]] Calls Tail(Calls calls) const { return calls.subspan(tail, end - tail); }

  std::size_t first = 0;
  std::size_t tail = 0;
  std::size_t end = 0;
  std::vector<std::int64_t> dims;  // Of its tokens, if recorded.
  Phase phase = Phase::kUnknown;
};

std::vector<Pass> FindPasses(Calls calls) {
  std::vector<Pass> passes;
  bool has_chosen = true;
  std::optional<std::size_t> entry;  // Into the model, since the last of its work.
  for (std::size_t at = 0; at < calls.size(); ++at) {
    const Cues cues = calls[at].cues;
    if (cues.Has(Cue::kEntersModel)) entry = at;
    if (cues.Has(Cue::kEmbedding) && has_chosen) {
      const std::size_t first = entry.value_or(at);
      if (!passes.empty()) passes.back().end = first;
      passes.push_back({.first = first, .tail = at + 1, .end = calls.size()});
      has_chosen = false;
    }
    if (calls[at].products > 0 && !passes.empty()) {
      passes.back().tail = at + 1;
      has_chosen = false;
    }
    if (calls[at].IsModelWork() || cues.Has(Cue::kChoice)) entry.reset();
    has_chosen = has_chosen || cues.Has(Cue::kChoice);
  }
  return passes;
}

// Positions are looked up too, but often once for the whole batch.
void ReadSizes(const Trace& trace, Calls calls, std::span<Pass> passes) {
  std::map<FormId, Input> indices;
  for (Pass& pass : passes) {
    double most = 0;
    for (const OuterCall& call : pass.Body(calls)) {
      if (call.products > 0) break;
      if (!call.cues.Has(Cue::kEmbedding)) continue;
      const auto [entry, is_new] = indices.try_emplace(trace.form[call.event]);
      if (const Form& form = trace.FormOf(call.event);
          is_new && CuesOf(trace, form).Has(Cue::kEmbedding)) {
        if (const std::vector<Input> inputs = InputsOf(trace, form); inputs.size() > 1)
          entry->second = inputs[1];
      }
      const Input& input = entry->second;
      constexpr double kMostTokens = 1e12;
      if (input.dims.empty() || input.Elements() <= most || input.Elements() > kMostTokens)
        continue;
      most = input.Elements();
      pass.dims = input.dims;
    }
  }
}

// With a cache a pass takes one token of each request. Without, it takes one more than the pass
// before, until a window is full.
bool TellPhasesByShapes(Calls calls, std::span<Pass> passes) {
  const Pass* last = nullptr;
  for (Pass& pass : passes) {
    const std::int64_t length = pass.dims[1];
    const bool follows = last != nullptr && last->dims[0] == pass.dims[0];
    const bool grows = follows && length == last->dims[1] + 1;
    const bool slides = follows && length == last->dims[1] && last->phase == Phase::kDecode &&
                        CuesIn(last->Tail(calls)).Has(Cue::kConcatenation);
    pass.phase = length == 1 || grows || slides ? Phase::kDecode : Phase::kPrefill;
    last = &pass;
  }
  // A recommender looks up one item per row as well.
  return std::ranges::count(passes, Phase::kPrefill, &Pass::phase) > 0 ||
         CuesIn(passes[0].Body(calls)).Has(Cue::kAttention);
}

// A request's first pass fills the cache with other operators, or follows more set-up, or is
// slower.
bool TellPhasesByCalls(Calls calls, std::span<Pass> passes) {
  constexpr Nanos kSetUpCalls = 8;
  std::vector<std::uint64_t> bodies;
  std::map<std::uint64_t, std::size_t> counts;
  std::vector<Nanos> times;
  std::vector<Nanos> tails;
  for (const Pass& pass : passes) {
    std::uint64_t body = 0;
    for (const OuterCall& call : pass.Body(calls)) body += call.name;
    bodies.push_back(body);
    ++counts[body];
    times.push_back(calls[pass.tail - 1].span.end - calls[pass.first].span.start);
    tails.push_back(std::ssize(pass.Tail(calls)));
  }
  const auto usual = std::ranges::max_element(counts, {}, [](const auto& it) { return it.second; });
  const bool are_alike = usual->second * 2 > passes.size() && counts.size() <= 4;
  const Nanos usual_time = Median(times);
  const Nanos usual_tail = Median(tails);
  Cues after_decode;
  bool builds_cache = false;
  for (std::size_t i = 0; i < passes.size(); ++i) {
    const Nanos lead = i == 0 ? static_cast<Nanos>(passes[0].first) : tails[i - 1];
    const bool is_whole = passes[i].tail < passes[i].end;
    const bool differs = are_alike && is_whole && bodies[i] != usual->first;
    const bool is_slow = times[i] * 2 > usual_time * 3 && (i == 0 || lead != usual_tail);
    const bool is_set_up =
        lead >= usual_tail + kSetUpCalls ||
        (i == 0 && lead >= kSetUpCalls &&
         std::ranges::none_of(calls.first(passes[0].first), &OuterCall::products));
    passes[i].phase = differs || is_slow || is_set_up ? Phase::kPrefill : Phase::kDecode;
    if (passes[i].phase == Phase::kPrefill) continue;
    if (tails[i] == usual_tail) after_decode.Add(CuesIn(passes[i].Tail(calls)));
    builds_cache = builds_cache || (are_alike && bodies[0] != usual->first &&
                                    CuesIn(passes[i].Body(calls)).Has(Cue::kConcatenation));
  }
  // A classifier also looks tokens up and picks the best, but does not feed its choice back.
  return !after_decode.Has(Cue::kDataLoading) &&
         (after_decode.Has(Cue::kSampling) || after_decode.Has(Cue::kConcatenation) ||
          builds_cache);
}

// A request's last pass ends where it stops following the pass before it.
std::size_t EndOfRequest(Calls calls, const Pass& pass, const Pass* before) {
  std::size_t end = pass.tail;
  while (end < pass.end && !calls[end - 1].cues.Has(Cue::kChoice)) ++end;
  if (before == nullptr) return end;
  const Nanos longest_pause = calls[pass.tail - 1].span.end - calls[pass.first].span.start;
  for (std::size_t like = before->tail + (end - pass.tail);
       end < pass.end && like < before->end && calls[end].name == calls[like].name &&
       calls[end].span.start - calls[end - 1].span.end < longest_pause;
       ++like)
    ++end;
  return end;
}

}  // namespace

std::vector<Step> TokenSteps(const Trace& trace, Calls calls) {
  std::vector<Pass> passes = FindPasses(calls);
  if (passes.size() < 3 || CuesIn(calls.subspan(passes[0].first)).Has(Cue::kBackward)) return {};
  ReadSizes(trace, calls, passes);
  const bool has_shapes =
      std::ranges::all_of(passes, [](const Pass& pass) { return pass.dims.size() == 2; });
  if (!(has_shapes ? TellPhasesByShapes(calls, passes) : TellPhasesByCalls(calls, passes)) ||
      std::ranges::count(passes, Phase::kDecode, &Pass::phase) * 2 <= std::ssize(passes))
    return {};

  std::vector<Step> steps;
  const Calls before = calls.first(passes[0].first);
  const bool joined_late = passes[0].phase == Phase::kDecode && CuesIn(before).Has(Cue::kChoice) &&
                           std::ranges::any_of(before, &OuterCall::products);
  if (joined_late) AddStep(trace, calls, 0, before.size(), false, steps).is_cut = true;
  for (std::size_t i = 0; i < passes.size(); ++i) {
    const Pass& pass = passes[i];
    const bool is_decode = pass.phase == Phase::kDecode;
    const bool goes_on = i + 1 < passes.size() && passes[i + 1].phase == Phase::kDecode;
    const std::size_t end =
        goes_on ? pass.end : EndOfRequest(calls, pass, i > 0 && is_decode ? &pass - 1 : nullptr);
    Step& step = AddStep(trace, calls, pass.first, end, is_decode, steps);
    step.phase = pass.phase;
    step.is_cut = !CuesIn(calls.subspan(pass.tail - 1, end - pass.tail + 1)).Has(Cue::kChoice);
    if (pass.dims.size() == 1) step.tokens = pass.dims[0];
    if (pass.dims.size() == 2) {
      step.requests = pass.dims[0];
      step.tokens = pass.dims[0] * pass.dims[1];
    }
  }
  return steps;
}

}  // namespace stepscope
