#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "run/run.h"

namespace stepscope {

// One collective, send or receive of one trace. A run has millions, so it is small.
struct Member {
  std::uint32_t file = 0;
  std::uint32_t index = 0;
};

// One collective on all the ranks that have it.
using Meeting = std::vector<Member>;

struct Transfer {
  Member send;
  Member receive;
};

// A run's traces while their matches are filled in.
struct Matching {
  [[nodiscard]] const Collectives& CollectivesOf(std::size_t file) const {
    return files[file].digest->collectives;
  }
  [[nodiscard]] const Collective& CollectiveOf(Member member) const {
    return CollectivesOf(member.file).all[member.index];
  }
  [[nodiscard]] const CollectiveShape& ShapeOf(Member member) const {
    return CollectivesOf(member.file).shapes[CollectiveOf(member).shape];
  }
  [[nodiscard]] CollectiveMatch& MatchOf(Member member) const {
    return matches[member.file].collectives[member.index];
  }
  [[nodiscard]] std::size_t WorkerOf(Member member) const { return files[member.file].worker; }
  [[nodiscard]] std::size_t JobStepOf(Member member) const {
    return matches[member.file].steps[CollectiveOf(member).step].job_step;
  }
  // From the run's first event, on the member's own clock.
  [[nodiscard]] Interval SpanOf(Member member) const {
    const Interval span = CollectiveOf(member).span;
    return {files[member.file].SinceStart(span.start), files[member.file].SinceStart(span.end)};
  }
  // Whether the host timed both, on machines of one name. Those most likely share a clock.
  [[nodiscard]] bool OnOneHost(Member a, Member b) const {
    const auto& host = files[a.file].info().host;
    return !host.empty() && host == files[b.file].info().host && !CollectiveOf(a).device;
  }
  // Whether it is timed, and in a step of which the trace has everything.
  [[nodiscard]] bool CanMatch(Member member) const {
    const Collective& collective = CollectiveOf(member);
    return collective.step != kNoStep && collective.is_timed &&
           !files[member.file].digest->steps[collective.step].is_cut;
  }

  std::span<const RunFile> files;
  std::span<Matches> matches;
};

}  // namespace stepscope
