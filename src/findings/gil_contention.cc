#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "facts/host/threads.h"
#include "findings/engine/host_phrases.h"
#include "findings/engine/phrases.h"
#include "read/dialect/frame_names.h"
#include "symptoms/host/interruptions.h"
#include "symptoms/host/python_time.h"
#include "trace/args.h"
#include "trace/sampling_marks.h"

namespace stepscope::findings::gil_contention {
namespace {

constexpr double kLeastShare = GilWaits::kLeastShare;

constexpr Measure kWaiting{"gil_wait_ns", Unit::kDuration, Combine::kPerStep};
// Its subject is a thread, and its detail the function that the thread is in most.
constexpr Measure kHeldBy{"held_by_ns", Unit::kDuration, Combine::kPerStep};
constexpr Measure kIsInferred{"is_inferred", Unit::kFlag};

// The time in which each thread held up the steps, by its function.
using Holders = std::map<TrackId, std::map<std::string_view, Nanos>>;

void Blame(const Facts& facts, TrackId holder, Interval wait, Holders& holders) {
  constexpr Nanos kLooks = 4;
  const Nanos each = wait.Length() / kLooks;
  for (Nanos look = 0; look < kLooks; ++look) {
    const Nanos instant = wait.start + each * look + each / 2;
    if (facts.IsSteady(facts.StepAt(instant)))
      holders[holder][OwnFunctionAt(facts, holder, instant)] += each;
  }
}

Holders RecordedHolders(const Facts& facts, const GilWaits& waits) {
  const Trace& trace = facts.trace;
  std::map<std::int64_t, TrackId> by_id;
  for (TrackId track = 0; track < trace.tracks.size(); ++track) {
    const auto id = ParseInteger(trace.strings[trace.tracks[track].thread]);
    if (id && !trace.tracks[track].on_device) by_id[*id] = track;
  }
  const IntegerArg holder_of(trace, kHolderArg);
  Holders holders;
  for (const EventId event : waits.events) {
    const auto holder = by_id.find(holder_of(event).value_or(-1));
    if (holder != by_id.end()) Blame(facts, holder->second, trace.Span(event), holders);
  }
  return holders;
}

// Where every call is traced, a thread that is blocked is in a library or a built-in function.
Holders InferredHolders(const Facts& facts, const GilWaits& waits) {
  const Trace& trace = facts.trace;
  Holders holders;
  for (TrackId thread = 0; thread < trace.tracks.size(); ++thread) {
    const Track& track = trace.tracks[thread];
    if (track.frames.empty() || track.is_loader_worker ||
        facts.Shared<HostThreads>().IsStepping(thread))
      continue;
    for (const Interval wait : waits.time.intervals()) {
      const EventId leaf = trace.InnermostAt(track.frames, wait.start + wait.Length() / 2);
      if (leaf != kNoEvent && trace.FormOf(leaf).Has(Trait::kUserCode))
        Blame(facts, thread, wait, holders);
    }
  }
  return holders;
}

std::optional<Symptom> Observe(const Facts& facts) {
  const Trace& trace = facts.trace;
  const auto& waits = facts.Shared<GilWaits>();
  const Nanos lost = waits.loss.InSteadySteps(facts);
  if (lost == 0) return std::nullopt;
  const Nanos interval = waits.is_inferred ? 0 : trace.info.sampling_interval.value_or(0);
  if (lost < interval * PythonTime::kFewestSamples) return std::nullopt;

  Symptom symptom = waits.loss.ToSymptom(facts);
  Evidence& evidence = symptom.evidence;
  evidence.Add(kWaiting, lost);
  for (const auto& [thread, functions] :
       waits.is_inferred ? InferredHolders(facts, waits) : RecordedHolders(facts, waits)) {
    Nanos total = 0;
    for (const auto& [function, time] : functions) total += time;
    const auto busiest =
        std::ranges::max_element(functions, {}, [](const auto& entry) { return entry.second; });
    const Track& track = trace.tracks[thread];
    evidence.Add(kHeldBy, total,
                 BareThreadName(trace.strings[track.label != 0 ? track.label : track.thread]),
                 busiest->first);
  }
  if (interval > 0) evidence.Add(kSamplesBehind, lost / interval);
  evidence.Add(kIsInferred, waits.is_inferred);
  return symptom;
}

std::string NameHolders(const Evidence& evidence) {
  const std::vector<Evidence::Item> holders = evidence.Of(kHeldBy);
  if (holders.empty()) return "";
  const auto others = std::count_if(holders.begin() + 1, holders.end(), [&](const auto& holder) {
    return holder.value * 4 >= holders[0].value && holder.subject != holders[0].subject;
  });
  return fmt::format(" The thread \"{}\" holds it{}{}.", holders[0].subject,
                     holders[0].detail.empty() ? "" : ", in " + holders[0].detail,
                     others == 0 ? "" : ", in turn with " + Counted(others, "other"));
}

Wording Word(const Finding& finding) {
  const Evidence& evidence = finding.evidence;
  const bool is_inferred = evidence.Integer(kIsInferred) != 0;
  return {fmt::format("The thread that runs the steps waits for the GIL for {}.{}{}{}",
                      Cost(finding), NameHolders(evidence),
                      is_inferred ? " This is inferred: pauses of 5 ms, Python's switch interval, "
                                    "follow operators of all sorts."
                                  : "",
                      FewSamplesNote(evidence)),
          fmt::format(
              "Move that thread's Python work to another process, or let it sleep. Each "
              "operator gives up the GIL and must win it back, so "
              "sys.setswitchinterval(0.0001) recovers a part.{}",
              is_inferred ? " `stepscope record` measures the waits and names the holder." : "")};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "gil_contention",
      .title = "Another thread holds the GIL",
      .saving = "The threads that run the steps never wait for the GIL",
      .threshold = Percent(kLeastShare),
      .observe = Observe,
      .least_share = kLeastShare,
      .claims_slow_steps_from = 2,
      .word = Word,
  };
}

}  // namespace stepscope::findings::gil_contention
