#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "facts/host/places.h"
#include "symptoms/symptom.h"

namespace stepscope {

// In evidence, all the places that are too small to name.
inline constexpr std::string_view kOtherPlaces = "(others)";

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
  // Adds its largest parts, with the operator as their subject and the function as their detail.
  void AddPlaces(Evidence& evidence, const Measure& measure) const;
  [[nodiscard]] double ShareOfSteps() const;
  // Whether it is large enough to be worth describing.
  [[nodiscard]] bool Matters() const;

  [[nodiscard]] Symptom ToSymptom() const;

 private:
  Culprit& CulpritAt(const Place& place);
  void Blame(const Place& place, Nanos time, Nanos longest, Interval where);

  const Facts& facts_;
  std::vector<Nanos> by_step_;
  std::vector<Culprit> culprits_;
  std::map<Place, std::uint32_t> index_of_;
  // Guesses at that by the addresses of a place's texts, which spare comparing them.
  std::array<std::uint32_t, 256> guesses_{};
  Nanos total_ = 0;
  int step_ = kNoStep;  // The last one added to.
  bool is_steady_ = false;
};

}  // namespace stepscope
