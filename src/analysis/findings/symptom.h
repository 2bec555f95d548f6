#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/facts.h"
#include "analysis/host/places.h"

namespace stepscope {

// A problem that one trace shows. Whether it is a finding depends on the whole run.
struct Symptom {
  std::string kind;
  std::vector<Nanos> lost;  // By step. Empty if it costs no time.
  std::string what;         // A clause that its cost can follow, or a sentence if it has none.
  std::string evidence;
  std::string advice;
  Interval where;
};

// Adds up lost time by step and by where it was lost.
class LostTime {
 public:
  struct Culprit {
    Place place;
    Nanos time = 0;
    Nanos longest = 0;
    Interval where;
  };

  explicit LostTime(const Facts& facts) : facts_(facts), by_step_(facts.steps.size()) {}

  // The share `weight` of `span` is lost.
  void Add(Interval span, const Place& place = {}, double weight = 1);
  void Add(const LostTime& other);

  [[nodiscard]] const std::vector<Nanos>& by_step() const { return by_step_; }

  // These count only steady steps.
  [[nodiscard]] Nanos total() const { return total_; }
  [[nodiscard]] Culprit Worst() const;
  // As in "aten::item (80.0%) and aten::to (15.0%)".
  [[nodiscard]] std::string NameWorst() const;
  // Whether it is large enough to be worth describing.
  [[nodiscard]] bool Matters() const;

  [[nodiscard]] Symptom Describe(std::string what, std::string evidence, std::string advice) const;

 private:
  void Blame(const Culprit& culprit);

  const Facts& facts_;
  std::vector<Nanos> by_step_;
  std::map<Place, Culprit> culprits_;
  Nanos total_ = 0;
  int step_ = kNoStep;  // The last one added to.
};

// A total over the steady steps, as a mean for each.
[[nodiscard]] std::int64_t PerSteadyStep(const Facts& facts, std::int64_t total);
// "per step", or "in all" for a trace without steps.
[[nodiscard]] std::string_view PerStepWords(const Step& step);

}  // namespace stepscope
