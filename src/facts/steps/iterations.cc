#include "facts/steps/iterations.h"

#include <algorithm>

#include "facts/steps/host_events.h"

namespace stepscope {
namespace {

bool IsDraft(const Iteration& pass) {
  return pass.batch.pass == ServingPass::kDraft || pass.batch.pass == ServingPass::kDraftExtend;
}

void Absorb(Iteration& iteration, const Iteration& part) {
  iteration.marked = iteration.marked.Hull(part.marked);
  iteration.is_cut = iteration.is_cut || part.is_cut;
}

int Detail(const ServingMark& mark) {
  return int{mark.tokens.has_value()} + int{mark.context.sums.sqsk || mark.generation.sums.sqsk};
}

// A patched server puts one spelling of a mark around another.
std::vector<Iteration> OutermostMarks(const Trace& trace) {
  const std::vector<EventId> marks = HostEventsWhere(trace, [&](const Form& form) {
    return (form.kind == Kind::kAnnotation || form.kind == Kind::kOperator) &&
           ParseServingMark(trace.strings[form.name]);
  });
  std::vector<std::size_t> counts(trace.tracks.size());
  for (const EventId mark : marks) ++counts[trace.TrackIdOf(mark)];
  const auto thread = static_cast<TrackId>(std::ranges::max_element(counts) - counts.begin());

  std::vector<Iteration> passes;
  for (const EventId mark : marks) {
    const std::optional<ServingMark> batch = ParseServingMark(trace.Name(mark));
    if (!batch || trace.TrackIdOf(mark) != thread) continue;
    const Iteration pass{*batch, trace.Span(mark), thread, IsPartlyRecorded(trace, mark)};
    if (passes.empty() || passes.back().marked.end <= pass.marked.start) {
      passes.push_back(pass);
      continue;
    }
    Absorb(passes.back(), pass);
    if (!IsDraft(pass) && Detail(pass.batch) > Detail(passes.back().batch))
      passes.back().batch = pass.batch;
  }
  return passes;
}

// Before drafts had a name of their own, they were marked like the served model's passes: as
// decodes before a verification, and as a second prefill of the same batch.
void NameDrafts(std::vector<Iteration>& passes) {
  const auto has = [&](ServingPass wanted) {
    return std::ranges::any_of(passes,
                               [&](const Iteration& pass) { return pass.batch.pass == wanted; });
  };
  if (has(ServingPass::kDraft) || !has(ServingPass::kVerify)) return;
  for (std::size_t index = passes.size() - 1; index-- > 0;) {
    ServingMark& batch = passes[index].batch;
    const ServingMark& next = passes[index + 1].batch;
    if (batch.pass == ServingPass::kDecode &&
        (next.pass == ServingPass::kVerify || next.pass == ServingPass::kDraft))
      batch.pass = ServingPass::kDraft;
  }
  if (!has(ServingPass::kDraft) && !has(ServingPass::kDraftExtend)) return;
  for (std::size_t index = 1; index < passes.size(); ++index) {
    const ServingMark& before = passes[index - 1].batch;
    ServingMark& batch = passes[index].batch;
    if (before.pass == ServingPass::kPrefill && batch.pass == ServingPass::kPrefill &&
        before.requests == batch.requests && before.tokens == batch.tokens)
      batch.pass = ServingPass::kDraftExtend;
  }
}

}  // namespace

std::vector<Iteration> FindIterations(const Trace& trace) {
  std::vector<Iteration> passes = OutermostMarks(trace);
  NameDrafts(passes);
  // Drafts belong to the verification that follows, unless they catch up with the pass before.
  std::vector<Iteration> iterations;
  Iteration drafts;
  bool has_drafts = false;
  const auto join_previous = [&](const Iteration& part) {
    if (!iterations.empty()) Absorb(iterations.back(), part);
  };
  ServingPass previous = ServingPass::kOther;
  for (const Iteration& pass : passes) {
    if (!IsDraft(pass)) {
      if (has_drafts && pass.batch.pass != ServingPass::kVerify) join_previous(drafts);
      iterations.push_back(pass);
      if (has_drafts && pass.batch.pass == ServingPass::kVerify) join_previous(drafts);
      has_drafts = false;
    } else if (has_drafts) {
      Absorb(drafts, pass);
    } else if (pass.batch.pass == ServingPass::kDraftExtend || previous == ServingPass::kPrefill ||
               previous == ServingPass::kMixed) {
      join_previous(pass);
    } else {
      drafts = pass;
      has_drafts = true;
    }
    previous = pass.batch.pass;
  }
  if (has_drafts) join_previous(drafts);
  return iterations;
}

}  // namespace stepscope
