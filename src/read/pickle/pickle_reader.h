#pragma once

#include <span>
#include <vector>

#include "read/pickle/pickle.h"
#include "read/reader.h"

namespace stepscope {

// A format that is stored as a pickle. Each has a line in read_trace.cc.
struct PickledFormat {
  bool (*recognises)(PickleValue root);
  // As Reader::read. It may free the pickle early. That it was cut or damaged is reported for it.
  std::vector<Trace> (*read)(Pickle pickle, FileReading& reading);
};

[[nodiscard]] bool IsPickle(std::string_view head);

// Parses the file and hands it to the first of `formats` that recognises it.
[[nodiscard]] std::vector<Trace> ReadPickled(FileReading& reading,
                                             std::span<const PickledFormat> formats);

}  // namespace stepscope
