#pragma once

#include <optional>
#include <string>

#include "base/output.h"
#include "record/collect/kept_captures.h"
#include "record/collect/sample_log.h"
#include "record/collect/snapshot.h"
#include "record/collect/tick_clock.h"

namespace stepscope {

struct StepRange {
  Word first = 0;
  std::optional<Word> last;    // Null for up to now.
  bool must_be_whole = false;  // Then a start that has been overwritten is a loss.
};

// All that it takes to write one trace, so that it can be done on any thread.
struct Excerpt {
  Snapshot snapshot;
  TickClock clock;
  StepRange steps;
  int pid = 0;
  std::string host;
  std::optional<std::int64_t> rank;
  std::optional<std::int64_t> world_size;
  Word last_alive = 0;
  bool is_stalled = false;
  std::string_view ending;  // One of the recorder's marks, or empty.
  KeptCaptures captures;
  std::shared_ptr<const Samples> samples;  // Null if sampling is off.
};

// As Kineto JSON.
void WriteExcerpt(const Excerpt& excerpt, const Output& output);

}  // namespace stepscope
