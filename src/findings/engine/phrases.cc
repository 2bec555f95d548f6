#include "findings/engine/phrases.h"

#include <fmt/format.h>

#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "facts/host/sampled_frames.h"
#include "read/dialect/kernel_name.h"
#include "symptoms/last_stacks.h"
#include "symptoms/lost_time.h"

namespace stepscope {
namespace {

constexpr Measure kInCall{"in_call_ns"};
constexpr Measure kSinceCall{"since_call_ns"};
constexpr Measure kLastFunction{"last_sampled_in", Unit::kFlag};

std::vector<Evidence::Item> NamedPlaces(const Evidence& evidence, const Measure& measure) {
  std::vector<Evidence::Item> places = evidence.Of(measure);
  std::erase_if(places, [](const Evidence::Item& place) { return place.subject == kOtherPlaces; });
  return places;
}

}  // namespace

std::string PerStep(const Finding& finding) {
  if (finding.step.step->source == StepSource::kWholeTrace) return "in all";
  return finding.has_other_phases && finding.phase != Phase::kUnknown
             ? fmt::format("per {} step", NameOf(finding.phase))
             : "per step";
}

std::string Cost(const Finding& finding) {
  return fmt::format("{} {} ({})", FormatDuration(finding.lost.value_or(0)), PerStep(finding),
                     FormatShare(finding.Share()));
}

std::string Percent(double share) { return fmt::format("{:g}%", 100 * share); }

std::string NamePlaces(const Evidence& evidence, const Measure& measure) {
  constexpr std::size_t kMostNamed = 2;
  constexpr double kWorthNaming = 0.1;
  constexpr double kNearlyAll = 0.95;
  double total = 0;
  for (const Evidence::Item& place : evidence.Of(measure)) total += place.value;
  std::vector<std::string> names;
  for (const Evidence::Item& place : NamedPlaces(evidence, measure)) {
    const double share = total == 0 ? 0 : place.value / total;
    if (names.size() == kMostNamed || (!names.empty() && share < kWorthNaming)) break;
    names.push_back(Place{ShortKernelName(place.subject), place.detail}.Text() +
                    (share < kNearlyAll ? fmt::format(" ({:.0f}%)", 100 * share) : ""));
  }
  return Join(names, " and ");
}

std::string WorstPlace(const Evidence& evidence, const Measure& measure) {
  const std::vector<Evidence::Item> places = NamedPlaces(evidence, measure);
  return places.empty() ? "" : places[0].subject;
}

std::string IfFewSamples(std::int64_t samples) {
  return samples == 0 || samples >= kFewSamples
             ? ""
             : fmt::format(" The function is known from only {}.", Counted(samples, "sample"));
}

bool HasLastStack(const Evidence& evidence) { return evidence.Has(kLastFunction); }

std::string ListOperators(const Trace& trace, std::span<const EventId> events) {
  constexpr std::size_t kMost = 4;
  std::vector<std::string> names;
  for (const EventId event : events) {
    const EventId op = IsDeviceWork(trace.KindOf(event)) ? trace.op[event] : kNoEvent;
    std::string name = ShortKernelName(trace.Name(op == kNoEvent ? event : op));
    if (std::ranges::count(names, name) == 0 && names.size() < kMost)
      names.push_back(std::move(name));
  }
  return Join(names, " + ");
}

void AddDoing(Evidence& evidence, const RunFile& file) {
  const Doing& doing = file.digest->Get<LastPosition>().doing;
  if (const std::string place = file.digest->Get<LastStacks>().Place(); !place.empty())
    evidence.Add(kLastFunction, true, place);
  if (!doing.open_calls.empty()) evidence.Add(kInCall, doing.open_for, doing.open_calls);
  if (!doing.ended_call.empty()) evidence.Add(kSinceCall, doing.ended_since, doing.ended_call);
}

std::string DescribeDoing(const Evidence& evidence) {
  const std::string function = "in " + evidence.Top(kLastFunction).subject;
  if (!evidence.Has(kInCall) && !evidence.Has(kSinceCall))
    return HasLastStack(evidence) ? function : "in no recorded call";
  std::string text = HasLastStack(evidence) ? function : "outside any operator";
  if (evidence.Has(kInCall))
    text = fmt::format("in {} for {}{}", evidence.Top(kInCall).subject,
                       FormatDuration(evidence.Integer(kInCall)),
                       HasLastStack(evidence) ? ", " + function : "");
  if (evidence.Has(kSinceCall))
    text += fmt::format(", {} after the end of {}", FormatDuration(evidence.Integer(kSinceCall)),
                        evidence.Top(kSinceCall).subject);
  return text;
}

}  // namespace stepscope
