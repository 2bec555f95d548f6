#include "symptoms/lost_time.h"

#include <cstdint>
#include <functional>

#include "base/units.h"

namespace stepscope {

void LostTime::Add(Interval span, const Place& place, double weight) {
  const std::vector<Step>& steps = facts_.steps;
  if (step_ == kNoStep || !steps[step_].span.Holds(span.start)) {
    const auto next = std::ranges::partition_point(
        steps, [&](const Step& step) { return step.span.end <= span.start; });
    if (next == steps.end()) return;
    step_ = static_cast<int>(next - steps.begin());
    is_steady_ = facts_.IsSteady(step_);
  }
  for (int step = step_; step < std::ssize(steps) && steps[step].span.start < span.end; ++step) {
    const Interval own = steps[step].span;
    const auto time = static_cast<Nanos>(weight * static_cast<double>(span.Overlap(own)));
    by_step_[step] += time;
    if (step == step_ ? is_steady_ : facts_.IsSteady(step))
      Blame(place, time, time, span.Within(own));
  }
}

void LostTime::Add(const LostTime& other) {
  for (std::size_t step = 0; step < by_step_.size(); ++step) by_step_[step] += other.by_step_[step];
  for (const Culprit& culprit : other.culprits_)
    Blame(culprit.place, culprit.time, culprit.longest, culprit.where);
}

LostTime::Culprit& LostTime::CulpritAt(const Place& place) {
  const auto address = [](std::string_view text) {
    return text.empty() ? std::uint64_t{0} : std::hash<const char*>()(text.data());
  };
  const auto is_same = [&](std::string_view a, std::string_view b) {
    return address(a) == address(b) && a.size() == b.size();
  };
  constexpr std::uint64_t kMixer = 0x9E3779B97F4A7C15;
  std::uint32_t& guess = guesses_[(address(place.op) + 3 * address(place.line)) * kMixer >> 56];
  if (guess >= culprits_.size() || !is_same(culprits_[guess].place.op, place.op) ||
      !is_same(culprits_[guess].place.line, place.line)) [[unlikely]] {
    guess = index_of_.try_emplace(place, culprits_.size()).first->second;
    if (guess == culprits_.size()) culprits_.push_back({place});
  }
  return culprits_[guess];
}

void LostTime::Blame(const Place& place, Nanos time, Nanos longest, Interval where) {
  Culprit& known = CulpritAt(place);
  known.time += time;
  total_ += time;
  if (longest < known.longest) return;
  known.longest = longest;
  known.where = where;
}

LostTime::Culprit LostTime::Worst() const {
  const auto worst = std::ranges::max_element(
      index_of_, {}, [&](const auto& entry) { return culprits_[entry.second].time; });
  return worst == index_of_.end() ? Culprit() : culprits_[worst->second];
}

void LostTime::AddPlaces(Evidence& evidence, const Measure& measure) const {
  constexpr std::size_t kMostPlaces = 8;
  std::vector<Culprit> ranked;
  ranked.reserve(culprits_.size());
  for (const auto& [place, index] : index_of_) ranked.push_back(culprits_[index]);
  std::ranges::stable_sort(ranked, std::greater(), &Culprit::time);
  Nanos rest = total_;
  for (const Culprit& culprit : std::span(ranked).first(std::min(ranked.size(), kMostPlaces))) {
    evidence.Add(measure, culprit.time, culprit.place.op, culprit.place.line);
    rest -= culprit.time;
  }
  if (rest > 0) evidence.Add(measure, rest, kOtherPlaces);
}

bool LostTime::Matters() const { return ShareOfSteps() > 0.01; }

double LostTime::ShareOfSteps() const {
  Nanos steady = 0;
  for (int step = 0; step < std::ssize(facts_.steps); ++step)
    steady += facts_.IsSteady(step) ? facts_.steps[step].span.Length() : 0;
  return Share(total_, steady);
}

Symptom LostTime::ToSymptom() const {
  Symptom symptom = Symptom::At(facts_, Worst().where);
  symptom.lost = by_step_;
  return symptom;
}

}  // namespace stepscope
