#pragma once

#include <nlohmann/json_fwd.hpp>

#include "record/collect/window.h"
#include "write/kineto_writer.h"

namespace stepscope {

// The samples that a window holds, as a trace's metadata and events.
class SampleEvents {
 public:
  using SpansByThread = std::map<std::int64_t, std::vector<Interval>>;

  SampleEvents(const Excerpt& excerpt, const Window& window);

  // Adds its own member, and to the recorder's defects.
  void Describe(nlohmann::ordered_json& metadata) const;
  [[nodiscard]] std::map<std::int32_t, std::string> ThreadNames() const;
  // Where sampled spans may begin or end, in order. Times count from `base`, as below.
  [[nodiscard]] std::vector<Nanos> Edges(Nanos base) const;
  // Times count from `base`, which is on the wall clock. `exact` are the trace's other spans, or
  // at least those with an edge inside.
  void Write(KinetoWriter& out, Nanos base, SpansByThread exact) const;

 private:
  const Excerpt& excerpt_;
  Word from_;
  Word to_;
  bool shows_last_stacks_;
  std::vector<const SampleBlock*> blocks_;
};

}  // namespace stepscope
