#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "facts/interval_cursor.h"
#include "symptoms/lost_time.h"

namespace stepscope {

// What a fused kernel would save of several, on the device and on the host. Start-up is left out.
class FusionSaving {
 public:
  explicit FusionSaving(const Facts& facts);

  // `left` is the share of the time that remains after the cure.
  void ShortenWork(EventId work, double left);
  // No two spans may share an instant.
  void ShortenHost(Interval span, double left);

  [[nodiscard]] bool Matters() const { return lost_.Matters(); }
  // The part of the loss in steady steps in which the device waits for the host.
  [[nodiscard]] Nanos idle() const { return idle_.total(); }
  [[nodiscard]] Symptom ToSymptom() const;

 private:
  [[nodiscard]] Nanos BusyWithin(Interval span);

  const Facts& facts_;
  LostTime lost_;
  LostTime idle_;
  IntervalCursor startup_;
  // The device's work is followed along with the spans on the host, which mostly come in time
  // order.
  const Work* next_work_;
  Nanos busy_until_;  // With the work before that.
  Nanos now_;
  std::optional<IntervalCursor> all_busy_;  // For a span that does not.
  std::vector<std::pair<EventId, double>> work_;
  std::map<int, BigVector<Interval>> host_;  // By the percentage left.
};

}  // namespace stepscope
