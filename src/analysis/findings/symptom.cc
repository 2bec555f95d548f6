#include "analysis/findings/symptom.h"

#include <fmt/format.h>

#include "base/text.h"
#include "base/units.h"
#include "trace/kernel_name.h"

namespace stepscope {

void LostTime::Add(Interval span, const Place& place, double weight) {
  const std::vector<Step>& steps = facts_.steps;
  if (step_ == kNoStep || !steps[step_].span.Holds(span.start))
    step_ =
        static_cast<int>(std::ranges::partition_point(
                             steps, [&](const Step& step) { return step.span.end <= span.start; }) -
                         steps.begin());
  for (int step = step_; step < std::ssize(steps) && steps[step].span.start < span.end; ++step) {
    const auto time =
        static_cast<Nanos>(weight * static_cast<double>(span.Overlap(steps[step].span)));
    by_step_[step] += time;
    if (facts_.IsSteady(step)) Blame({place, time, time, span.Within(steps[step].span)});
  }
  if (step_ == std::ssize(steps)) step_ = kNoStep;
}

void LostTime::Add(const LostTime& other) {
  for (std::size_t step = 0; step < by_step_.size(); ++step) by_step_[step] += other.by_step_[step];
  for (const auto& [place, culprit] : other.culprits_) Blame(culprit);
}

void LostTime::Blame(const Culprit& culprit) {
  Culprit& known = culprits_[culprit.place];
  const Nanos time = known.time + culprit.time;
  if (culprit.longest >= known.longest) known = culprit;
  known.time = time;
  total_ += culprit.time;
}

LostTime::Culprit LostTime::Worst() const {
  const auto worst =
      std::ranges::max_element(culprits_, {}, [](const auto& entry) { return entry.second.time; });
  return worst == culprits_.end() ? Culprit() : worst->second;
}

std::string LostTime::NameWorst() const {
  std::vector<Culprit> ranked;
  ranked.reserve(culprits_.size());
  for (const auto& [place, culprit] : culprits_) ranked.push_back(culprit);
  std::ranges::stable_sort(ranked, std::greater(), &Culprit::time);
  std::vector<std::string> names;
  for (const Culprit& culprit : ranked) {
    const double share = Share(culprit.time, total_);
    if (names.size() == 2 || (!names.empty() && share < 0.1)) break;
    const std::string op = ShortKernelName(culprit.place.op);
    names.push_back(Place{op, culprit.place.line}.Text() +
                    (share < 0.95 ? fmt::format(" ({:.0f}%)", 100 * share) : ""));
  }
  return Join(names, " and ");
}

bool LostTime::Matters() const {
  Nanos steady = 0;
  for (int step = 0; step < std::ssize(facts_.steps); ++step)
    steady += facts_.IsSteady(step) ? facts_.steps[step].span.Length() : 0;
  return total_ > steady / 100;
}

Symptom LostTime::Describe(std::string what, std::string evidence, std::string advice) const {
  return {"", by_step_, std::move(what), std::move(evidence), std::move(advice), Worst().where};
}

std::int64_t PerSteadyStep(const Facts& facts, std::int64_t total) {
  std::int64_t steady = 0;
  for (int step = 0; step < std::ssize(facts.steps); ++step) steady += facts.IsSteady(step) ? 1 : 0;
  return steady == 0 ? 0 : (total + steady / 2) / steady;
}

std::string_view PerStepWords(const Step& step) {
  return step.source == StepSource::kWholeTrace ? "in all" : "per step";
}

}  // namespace stepscope
