#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <typeindex>

#include "analysis/query.h"
#include "analysis/steps/step.h"
#include "trace/trace.h"

namespace stepscope {

// A trace in memory, with the steps and the choice among them that all its analyses share.
class Facts {
 public:
  Facts(const Trace& of, const Query& asked, int threads);

  [[nodiscard]] int StepIndex(EventId event) const { return StepOf(trace, steps, event); }
  [[nodiscard]] std::optional<std::int64_t> StepNumber(int index) const {
    return index == kNoStep ? std::nullopt : std::optional(steps[index].number);
  }
  // The step whose span holds the instant.
  [[nodiscard]] int StepAt(Nanos instant) const;

  // Whether an event or an instant belongs to the chosen steps and time.
  [[nodiscard]] bool IsChosen(EventId event) const {
    if (query.within && !query.within->Holds(trace.start[event])) return false;
    return query.steps.is_all() || query.steps.Holds(StepNumber(StepIndex(event)));
  }
  [[nodiscard]] bool IsChosenAt(Nanos instant) const {
    if (query.within && !query.within->Holds(instant)) return false;
    return query.steps.is_all() || query.steps.Holds(StepNumber(StepAt(instant)));
  }
  // Whether findings may draw on the step.
  [[nodiscard]] bool IsSteady(int index) const {
    return index != kNoStep && !steps[index].is_cut && !steps[index].is_warm_up &&
           query.steps.Holds(steps[index].number);
  }

  // The one T made from these facts or their trace, built on first use by whichever thread asks.
  template <typename T>
  const T& Shared() const {
    Slot& slot = SlotFor(typeid(T));
    std::call_once(slot.once, [&] {
      if constexpr (std::is_constructible_v<T, const Trace&>) {
        slot.value = std::make_shared<T>(trace);
      } else {
        slot.value = std::make_shared<T>(*this);
      }
    });
    return *static_cast<const T*>(slot.value.get());
  }

  const Trace& trace;
  const Query& query;
  std::vector<Step> steps;  // All of them, chosen or not.
  std::string steps_inferred_from;

 private:
  struct Slot {
    std::once_flag once;
    std::shared_ptr<void> value;
  };
  Slot& SlotFor(std::type_index type) const;

  mutable std::mutex mutex_;
  mutable std::map<std::type_index, Slot> shared_;
};

}  // namespace stepscope
