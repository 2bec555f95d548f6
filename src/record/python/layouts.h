#pragma once

#include <cstddef>
#include <vector>

namespace stepscope::python {

// Offsets that all versions share.
inline constexpr size_t kObjectType = 8;
inline constexpr size_t kObjectSize = 16;
inline constexpr size_t kThreadPrevious = 0;

// Where one minor version of 64-bit CPython keeps what is read. `a_b` is the offset of b within a,
// and is 0 where a version has no such member.
struct PythonLayout {
  // From 3.13 the runtime begins with a table of offsets, which even a patch release may change.
  struct Published {
    size_t PythonLayout::*member;
    size_t place;  // In that table.
  };

  size_t minor = 0;

  size_t runtime_interpreters = 0;
  size_t interpreter_next = 0, interpreter_threads = 0, interpreter_modules = 0;
  size_t runtime_gil = 0;      // The GIL itself, until 3.11.
  size_t interpreter_gil = 0;  // A pointer to it, from 3.12.
  size_t gil_holder = 0, gil_locked = 0, gil_switches = 0, gil_condition = 0, gil_size = 0;

  size_t thread_next = 0, thread_interpreter = 0, thread_handle = 0, thread_native_id = 0;
  size_t thread_chunk = 0, chunk_to_top = 0;  // The block that holds the innermost frames.
  size_t thread_frame = 0;                    // In 3.11 and 3.12, points to a C frame...
  size_t cframe_frame = 0;                    // ...which points to the innermost frame.

  size_t frame_previous = 0, frame_code = 0;
  size_t frame_instruction = 0;  // An index in 3.10, and then a pointer.
  size_t frame_state = 0;        // Whether it is executing in 3.10, and then who owns it.
  size_t owned_by_generator = 0;
  size_t owned_by_shim = 0;  // From this owner up, a frame only marks an entry from C.

  size_t code_file = 0, code_name = 0, code_lines = 0, code_first_line = 0, code_instructions = 0;

  size_t bytes_data = 0;
  size_t text_state = 0, text_ascii_data = 0, text_wide_data = 0;
  size_t dict_keys = 0, dict_values = 0;
  size_t type_dict_offset = 0, type_shared_keys = 0, values_data = 0;

  std::vector<Published> published;
};

// Of Python 3.minor. Null if it is not known.
[[nodiscard]] const PythonLayout* LayoutOf(int minor);

}  // namespace stepscope::python
