#include "facts/device/categories.h"

#include <string_view>
#include <utility>
#include <vector>

namespace stepscope {
namespace {

Category CategoryOf(const Form& form, std::string_view name) {
  if (form.role == Role::kCollectiveCall) return Category::kCommunication;
  if (form.kind == Kind::kOperator) return CategoryOfOperator(name);
  if (form.kind == Kind::kKernel && form.role != Role::kCopyKernel) return CategoryOfKernel(name);
  return IsDeviceWork(form.kind) ? Category::kCopy : Category::kOther;
}

}  // namespace

Categories::Categories(const Trace& trace) : trace_(trace), communicates_(trace.form.size()) {
  // Shapes make many forms of one name.
  constexpr FormId kNoForm = ~FormId{0};
  std::vector<FormId> last_named(trace.strings.size(), kNoForm);
  by_form_.reserve(trace.forms.size());
  for (const Form& form : trace.forms) {
    const FormId like = std::exchange(last_named[form.name], static_cast<FormId>(by_form_.size()));
    const std::string_view name = trace.strings[form.name];
    by_form_.push_back(like != kNoForm && trace.forms[like].kind == form.kind
                           ? Named(by_form_[like])
                           : Named{CategoryOf(form, name), IsPrimitiveOperator(name)});
  }
  for (const Work work : trace.work) {
    if (work.work_class == WorkClass::kComm) communicates_[work.event] = true;
  }
}

Category Categories::Of(EventId event) const {
  using enum Category;
  if (communicates_[event]) return kCommunication;
  const Category own = by_form_[trace_.form[event]].category;
  const EventId op = trace_.KindOf(event) == Kind::kKernel ? trace_.op[event] : kNoEvent;
  // A transpose or cast is a copy, whichever operator needs it.
  if (op == kNoEvent || own == kCopy) return own;
  const Named of_op = by_form_[trace_.form[op]];
  // A collective's operator also launches kernels that compute.
  if (of_op.category == kOther || of_op.category == kCommunication) return own;
  return of_op.is_primitive || own == kOther ? of_op.category : own;
}

}  // namespace stepscope
