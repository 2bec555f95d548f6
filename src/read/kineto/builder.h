#pragma once

#include <vector>

#include "read/kineto/batch.h"
#include "read/model/form_maker.h"
#include "trace/trace.h"

namespace stepscope {

// Appends batches, in file order, to a Trace's columns. Forms, strings and tracks are numbered as
// they first appear, which makes the Trace the same for any number of threads.
class TraceBuilder {
 public:
  TraceBuilder(Trace& trace, RawForms& raw_forms)
      : trace_(trace), raw_forms_(raw_forms), forms_(trace) {}

  void Append(const Batch& batch);

  [[nodiscard]] const Damage& damage() const { return damage_; }

 private:
  FormId AddForm(RawFormId raw_id);

  Trace& trace_;
  RawForms& raw_forms_;
  std::vector<FormId> form_of_raw_;
  FormMaker forms_;
  Damage damage_;
};

}  // namespace stepscope
