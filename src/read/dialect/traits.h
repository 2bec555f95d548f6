#pragma once

#include "read/dialect/raw_form.h"
#include "trace/form.h"

namespace stepscope {

// The operation in a name of any library.
[[nodiscard]] CollectiveOp CollectiveNamed(std::string_view spelling);

// Sets the traits, the copy's direction and the collective of a form whose kind and role are set.
void AddTraits(const RawForm& raw, Form& form);

}  // namespace stepscope
