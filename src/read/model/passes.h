#pragma once

#include <functional>
#include <span>
#include <string>

#include "trace/defect_kinds.h"
#include "trace/trace.h"

namespace stepscope {

// Runs all the passes below. Throws Error if nothing usable is left.
void BuildModel(Trace& trace, int threads);

// The passes that turn a Trace's bare columns into the full model, in the order they run. Each
// records what it mended or missed in `trace.info.defects`.

// Gives each begin event the duration up to its end event.
void PairSpans(Trace& trace);

// Makes one of the pieces in which the recorder wrote a sampled span.
void JoinSampledPieces(Trace& trace);

// Discards events whose times cannot be true by themselves, and sorts the rest into their tracks'
// lists in file order. Makes the columns `parent` and `op`.
void FillTracks(Trace& trace, int threads);

// Sorts a track's lists. On a host thread, also sets `parent` and `op`.
void NestTrack(Trace& trace, Track& track);

// Sets `parent` of device events. May run beside NestTrack.
void MatchLaunches(Trace& trace);

// Sets `op` of device events, and finds the launches that have no kernel.
void LinkLaunches(Trace& trace);

// Discards device work whose times contradict other events, and shifts the device clock if
// causality proves it wrong. Fills `syncs`.
void CheckDeviceTimes(Trace& trace);

// Reads the top-level metadata and the metadata events into `info` and the tracks' labels.
void ReadMetadata(Trace& trace);
// Those that an export or the recorder noted in the file. Comes last.
void ReadCarriedLosses(Trace& trace);

void InferRank(Trace& trace);

// May run beside the next two.
void LinkBackward(Trace& trace);

// Fills `work` and `early_by`, and tells computation from copies and communication.
void ClassifyWork(Trace& trace);

// Counts events and says what the trace lacks.
void CheckHealth(Trace& trace);

// For the passes' own use.
void Discard(Trace& trace, std::span<const EventId> events);
// Does nothing if `count` is 0.
void Report(Trace& trace, DefectName kind, std::int64_t count, std::string message);
// In file order.
[[nodiscard]] BigVector<EventId> EventsWhere(const Trace& trace,
                                             const std::function<bool(const Form&)>& is_wanted);
[[nodiscard]] BigVector<EventId> EventsOfKind(const Trace& trace, Kind kind);
void SortByStart(const Trace& trace, BigVector<EventId>& events);

}  // namespace stepscope
