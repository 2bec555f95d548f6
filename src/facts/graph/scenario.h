#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "facts/graph/replay_graph.h"

namespace stepscope {

// A trace's graph with the durations that the query's what-if gives it.
struct Scenario {
  static constexpr std::string_view kName = "scenario";
  static Scenario From(const Facts& facts) { return With(facts, facts.what_if); }
  // For facts that are kept across what-ifs. They must have been made for one, but any will do.
  static Scenario With(const Facts& facts, const WhatIf& what_if);

  ReplayGraph graph;
  std::vector<std::int64_t> matches;  // For each of its names, how many events have it.

  // Of a function that is known only from samples.
  struct Sampled {
    std::int64_t in_steps = 0;  // On the threads that the replay follows.
    std::int64_t elsewhere = 0;
  };
  std::vector<Sampled> sampled;  // Likewise for each.
  bool has_traced_frames = false;
};

}  // namespace stepscope
