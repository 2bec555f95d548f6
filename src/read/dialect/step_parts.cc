#include "read/dialect/step_parts.h"

#include "read/dialect/dialect.h"
#include "read/dialect/names.h"

namespace stepscope {

std::optional<StepPart> StepPartNamed(std::string_view name) {
  if (name.starts_with("aten::")) return std::nullopt;  // Most are, and the rest is slower.
  if (WrapsBackwardNode(name)) return StepPart::kBackward;
  RawForm form;
  form.name = name;
  const Role role = RoleOf(form, Kind::kOperator);
  if (role == Role::kDataLoading) return StepPart::kLoading;
  if (role == Role::kOptimizerStep) return StepPart::kOptimizer;
  if (role == Role::kHostCollective || role == Role::kCollectiveRange)
    return StepPart::kCollectives;
  return std::nullopt;
}

}  // namespace stepscope
