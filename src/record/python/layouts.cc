// The entries are the output of tests/record/python_layout.c, less the offsets that an interpreter
// publishes. A test holds them to each version's headers.
#include "record/python/layouts.h"

namespace stepscope::python {

const PythonLayout* LayoutOf(int minor) {
  // clang-format off
  static const PythonLayout kLayouts[] = {
    {.minor = 10, .runtime_interpreters = 32, .interpreter_next = 0, .interpreter_threads = 8,
     .interpreter_modules = 856, .runtime_gil = 352, .gil_holder = 8, .gil_locked = 16,
     .gil_switches = 24, .gil_condition = 32, .gil_size = 208, .thread_next = 8,
     .thread_interpreter = 16, .thread_handle = 176, .thread_frame = 24, .frame_previous = 24,
     .frame_code = 32, .frame_instruction = 96, .frame_state = 108, .code_file = 104,
     .code_name = 112, .code_lines = 120, .code_first_line = 40, .bytes_data = 32, .text_state = 32,
     .text_ascii_data = 48, .text_wide_data = 72, .dict_keys = 32, .dict_values = 40,
     .type_dict_offset = 288, .type_shared_keys = 872},

    {.minor = 11, .runtime_interpreters = 40, .interpreter_next = 0, .interpreter_threads = 16,
     .interpreter_modules = 888, .runtime_gil = 360, .gil_holder = 8, .gil_locked = 16,
     .gil_switches = 24, .gil_condition = 32, .gil_size = 208, .thread_next = 8,
     .thread_interpreter = 16, .thread_handle = 152, .thread_native_id = 160, .thread_chunk = 296,
     .chunk_to_top = 8, .thread_frame = 56, .cframe_frame = 8, .frame_previous = 48,
     .frame_code = 32, .frame_instruction = 56, .frame_state = 69, .owned_by_generator = 1,
     .code_file = 112, .code_name = 120, .code_lines = 136, .code_first_line = 72,
     .code_instructions = 184, .bytes_data = 32, .text_state = 32, .text_ascii_data = 48,
     .text_wide_data = 72, .dict_keys = 32, .dict_values = 40, .type_dict_offset = 288,
     .type_shared_keys = 872, .values_data = 0},

    {.minor = 12, .runtime_interpreters = 40, .interpreter_next = 0, .interpreter_threads = 72,
     .interpreter_modules = 944, .interpreter_gil = 384, .gil_holder = 8, .gil_locked = 16,
     .gil_switches = 24, .gil_condition = 32, .gil_size = 208, .thread_next = 8,
     .thread_interpreter = 16, .thread_handle = 136, .thread_native_id = 144, .thread_chunk = 232,
     .chunk_to_top = 8, .thread_frame = 56, .cframe_frame = 0, .frame_previous = 8, .frame_code = 0,
     .frame_instruction = 56, .frame_state = 70, .owned_by_generator = 1, .owned_by_shim = 3,
     .code_file = 112, .code_name = 120, .code_lines = 136, .code_first_line = 68,
     .code_instructions = 192, .bytes_data = 32, .text_state = 32, .text_ascii_data = 40,
     .text_wide_data = 56, .dict_keys = 32, .dict_values = 40, .type_dict_offset = 288,
     .type_shared_keys = 880, .values_data = 0},

    {.minor = 13, .gil_holder = 8, .gil_locked = 16, .gil_switches = 24, .gil_condition = 32,
     .gil_size = 208, .chunk_to_top = 8, .owned_by_generator = 1, .owned_by_shim = 3,
     .bytes_data = 32, .text_state = 32, .text_ascii_data = 40, .text_wide_data = 56,
     .dict_keys = 32, .dict_values = 40, .type_dict_offset = 288, .type_shared_keys = 880,
     .values_data = 8, .published = {{&PythonLayout::runtime_interpreters, 40},
     {&PythonLayout::interpreter_next, 64}, {&PythonLayout::interpreter_threads, 72},
     {&PythonLayout::interpreter_modules, 88}, {&PythonLayout::interpreter_gil, 112},
     {&PythonLayout::thread_next, 168}, {&PythonLayout::thread_interpreter, 176},
     {&PythonLayout::thread_handle, 192}, {&PythonLayout::thread_native_id, 200},
     {&PythonLayout::thread_chunk, 208}, {&PythonLayout::thread_frame, 184},
     {&PythonLayout::frame_previous, 232}, {&PythonLayout::frame_code, 240},
     {&PythonLayout::frame_instruction, 248}, {&PythonLayout::frame_state, 264},
     {&PythonLayout::code_file, 280}, {&PythonLayout::code_name, 288},
     {&PythonLayout::code_lines, 304}, {&PythonLayout::code_first_line, 312},
     {&PythonLayout::code_instructions, 344}}},

    {.minor = 14, .gil_holder = 8, .gil_locked = 16, .gil_switches = 24, .gil_condition = 32,
     .gil_size = 208, .chunk_to_top = 8, .owned_by_generator = 1, .owned_by_shim = 3,
     .bytes_data = 32, .text_state = 32, .text_ascii_data = 40, .text_wide_data = 56,
     .dict_keys = 32, .dict_values = 40, .type_dict_offset = 288, .type_shared_keys = 880,
     .values_data = 8, .published = {{&PythonLayout::runtime_interpreters, 40},
     {&PythonLayout::interpreter_next, 64}, {&PythonLayout::interpreter_threads, 72},
     {&PythonLayout::interpreter_modules, 96}, {&PythonLayout::interpreter_gil, 120},
     {&PythonLayout::thread_next, 192}, {&PythonLayout::thread_interpreter, 200},
     {&PythonLayout::thread_handle, 216}, {&PythonLayout::thread_native_id, 224},
     {&PythonLayout::thread_chunk, 232}, {&PythonLayout::thread_frame, 208},
     {&PythonLayout::frame_previous, 256}, {&PythonLayout::frame_code, 264},
     {&PythonLayout::frame_instruction, 272}, {&PythonLayout::frame_state, 288},
     {&PythonLayout::code_file, 320}, {&PythonLayout::code_name, 328},
     {&PythonLayout::code_lines, 344}, {&PythonLayout::code_first_line, 352},
     {&PythonLayout::code_instructions, 384}}},
  };
  // clang-format on
  for (const PythonLayout& layout : kLayouts) {
    if (static_cast<int>(layout.minor) == minor) return &layout;
  }
  return nullptr;
}

}  // namespace stepscope::python
