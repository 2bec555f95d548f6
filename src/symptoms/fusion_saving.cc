#include "symptoms/fusion_saving.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "facts/host/startup.h"

namespace stepscope {
namespace {

struct BusyTime {
  explicit BusyTime(const Trace& trace) {
    for (const Work work : trace.work) spans.Add(trace.RunSpan(work.event));
  }

  IntervalSet spans;
};

}  // namespace

FusionSaving::FusionSaving(const Facts& facts)
    : facts_(facts),
      lost_(facts),
      idle_(facts),
      startup_(facts.Shared<Startup>().time),
      next_work_(facts.trace.work.begin()),
      busy_until_(std::numeric_limits<Nanos>::min()),
      now_(busy_until_) {}

Nanos FusionSaving::BusyWithin(Interval span) {
  if (span.start < now_) {
    if (!all_busy_) all_busy_.emplace(facts_.Shared<BusyTime>().spans);
    return all_busy_->LengthWithin(span);
  }
  now_ = span.end;
  const Trace& trace = facts_.trace;
  Nanos busy = span.Overlap({span.start, std::max(span.start, busy_until_)});
  for (; next_work_ != trace.work.end(); ++next_work_) {
    const Interval work = trace.RunSpan(next_work_->event);
    if (work.start >= span.end) break;
    busy += span.Overlap({std::max(work.start, busy_until_), work.end});
    busy_until_ = std::max(busy_until_, work.end);
  }
  return busy;
}

void FusionSaving::ShortenWork(EventId work, double left) {
  if (left >= 1) return;
  lost_.Add(facts_.trace.RunSpan(work), {}, 1 - left);
  work_.emplace_back(work, left);
}

void FusionSaving::ShortenHost(Interval span, double left) {
  if (left >= 1 || span.Length() <= 0 || startup_.LengthWithin(span) > 0) return;
  host_[static_cast<int>(std::lround(100 * left))].push_back(span);
  const double idle =
      1 - static_cast<double>(BusyWithin(span)) / static_cast<double>(span.Length());
  lost_.Add(span, {}, idle * (1 - left));
  if (!facts_.trace.work.empty()) idle_.Add(span, {}, idle * (1 - left));
}

Symptom FusionSaving::ToSymptom() const {
  Change cure(facts_);
  for (const auto& [work, left] : work_) cure.ScaleWork(work, left);
  for (const auto& [percent, spans] : host_)
    cure.ScaleHost(IntervalSet::FromUnsorted(spans), percent / 100.0);
  Symptom symptom = lost_.ToSymptom();
  symptom.Cure(facts_, cure);
  return symptom;
}

}  // namespace stepscope
