#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <vector>

namespace stepscope {

// A file's name as the system has it. In Python it is what os.fsdecode gives, so that a name that
// is not UTF-8 survives the round trip.
struct Path {
  std::string bytes;
};

[[nodiscard]] inline std::vector<std::string> BytesOf(const std::vector<Path>& paths) {
  std::vector<std::string> all;
  all.reserve(paths.size());
  for (const Path& path : paths) all.push_back(path.bytes);
  return all;
}

}  // namespace stepscope

// NOLINTBEGIN(readability-identifier-naming): nanobind's names.
template <>
struct nanobind::detail::type_caster<stepscope::Path> {
  NB_TYPE_CASTER(stepscope::Path, const_name("str"))

  bool from_python(handle text, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const auto encoded = steal<bytes>(PyUnicode_EncodeFSDefault(text.ptr()));
    if (!encoded.is_valid()) {
      PyErr_Clear();
      return false;
    }
    value.bytes.assign(encoded.c_str(), encoded.size());
    return true;
  }

  static handle from_cpp(const stepscope::Path& path, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return PyUnicode_DecodeFSDefaultAndSize(path.bytes.data(), std::ssize(path.bytes));
  }
};
// NOLINTEND(readability-identifier-naming)
