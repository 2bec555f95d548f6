#pragma once

#include <map>
#include <tuple>

#include "read/dialect/raw_form.h"
#include "trace/trace.h"

namespace stepscope {

// Gives a form as a file spells it its meaning, and adds it and its track to a Trace.
class FormMaker {
 public:
  explicit FormMaker(Trace& trace) : trace_(trace) {}

  // Always makes a new one. Throws Error when the trace has too many.
  FormId Add(RawForm raw);

 private:
  TrackId TrackOf(const RawForm& raw, Kind kind);

  Trace& trace_;
  std::size_t form_bytes_ = 0;
  std::map<std::tuple<bool, StringId, std::int64_t, std::int64_t>, TrackId> tracks_;
};

}  // namespace stepscope
