#include "read/kineto/builder.h"

#include "base/error.h"

namespace stepscope {

constexpr FormId kUnseen = ~FormId{0};

void TraceBuilder::Append(const Batch& batch) {
  damage_.Append(batch.damage);
  const std::size_t first = trace_.form.size();
  const std::size_t size = first + batch.events.size();
  const std::size_t first_number = trace_.numbers.size();
  if (std::max(size, first_number + batch.numbers.size()) >= kNoEvent) {
    throw Error("holds more than 4 billion events or ids. Record fewer steps per file.");
  }
  trace_.numbers.Append(batch.numbers);
  trace_.start.ResizeUnfilled(size);
  trace_.duration.ResizeUnfilled(size);
  trace_.form.ResizeUnfilled(size);
  trace_.first_number.ResizeUnfilled(size);

  std::size_t at = first;
  for (const Batch::Event& event : batch.events) {
    const FormId form = event.form < form_of_raw_.size() ? form_of_raw_[event.form] : kUnseen;
    trace_.form[at] = form == kUnseen ? AddForm(event.form) : form;
    trace_.start[at] = event.start;
    trace_.duration.Set(at, event.duration);
    trace_.first_number[at] = static_cast<std::uint32_t>(first_number) + event.first_number;
    ++at;
  }
}

FormId TraceBuilder::AddForm(RawFormId raw_id) {
  if (raw_id >= form_of_raw_.size()) form_of_raw_.resize(raw_id + 1, kUnseen);
  return form_of_raw_[raw_id] = forms_.Add(raw_forms_.Get(raw_id));
}

}  // namespace stepscope
