// Prints the entry of src/record/python/layouts.cc for the Python whose headers it is built with.
#define Py_BUILD_CORE
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#endif

#define VALUE(name, value) printf(".%s = %d,\n", #name, (int)(value))
#define FIELD(name, type, member) VALUE(name, offsetof(type, member))
#define PUBLISHED(name, member) \
  printf("{&PythonLayout::%s, %d},\n", #name, (int)offsetof(_Py_DebugOffsets, member))

static void PrintThreads(void) {
  FIELD(runtime_interpreters, _PyRuntimeState, interpreters.head);
  FIELD(interpreter_next, PyInterpreterState, next);
#if PY_MINOR_VERSION == 10
  FIELD(interpreter_threads, PyInterpreterState, tstate_head);
#else
  FIELD(interpreter_threads, PyInterpreterState, threads.head);
#endif
#if PY_MINOR_VERSION <= 11
  FIELD(interpreter_modules, PyInterpreterState, modules);
  FIELD(runtime_gil, _PyRuntimeState, ceval.gil);
#else
  FIELD(interpreter_modules, PyInterpreterState, imports.modules);
  FIELD(interpreter_gil, PyInterpreterState, ceval.gil);
#endif
  FIELD(gil_holder, struct _gil_runtime_state, last_holder);
  FIELD(gil_locked, struct _gil_runtime_state, locked);
  FIELD(gil_switches, struct _gil_runtime_state, switch_number);
  FIELD(gil_condition, struct _gil_runtime_state, cond);
  VALUE(gil_size, sizeof(struct _gil_runtime_state));
  FIELD(thread_next, PyThreadState, next);
  FIELD(thread_interpreter, PyThreadState, interp);
  FIELD(thread_handle, PyThreadState, thread_id);
#if PY_MINOR_VERSION == 10
  FIELD(thread_frame, PyThreadState, frame);
#else
  FIELD(thread_native_id, PyThreadState, native_thread_id);
  FIELD(thread_chunk, PyThreadState, datastack_chunk);
  VALUE(chunk_to_top,
        offsetof(PyThreadState, datastack_top) - offsetof(PyThreadState, datastack_chunk));
#if PY_MINOR_VERSION <= 12
  FIELD(thread_frame, PyThreadState, cframe);
  FIELD(cframe_frame, _PyCFrame, current_frame);
#else
  FIELD(thread_frame, PyThreadState, current_frame);
#endif
#endif
}

static void PrintFrames(void) {
#if PY_MINOR_VERSION == 10
  FIELD(frame_previous, PyFrameObject, f_back);
  FIELD(frame_code, PyFrameObject, f_code);
  FIELD(frame_instruction, PyFrameObject, f_lasti);
  FIELD(frame_state, PyFrameObject, f_state);
#else
  FIELD(frame_previous, _PyInterpreterFrame, previous);
#if PY_MINOR_VERSION <= 12
  FIELD(frame_code, _PyInterpreterFrame, f_code);
  FIELD(frame_instruction, _PyInterpreterFrame, prev_instr);
#else
  FIELD(frame_code, _PyInterpreterFrame, f_executable);
  FIELD(frame_instruction, _PyInterpreterFrame, instr_ptr);
#endif
  FIELD(frame_state, _PyInterpreterFrame, owner);
  VALUE(owned_by_generator, FRAME_OWNED_BY_GENERATOR);
#if PY_MINOR_VERSION >= 14
  VALUE(owned_by_shim, FRAME_OWNED_BY_INTERPRETER);
#elif PY_MINOR_VERSION >= 12
  VALUE(owned_by_shim, FRAME_OWNED_BY_CSTACK);
#endif
#endif
  FIELD(code_file, PyCodeObject, co_filename);
  FIELD(code_name, PyCodeObject, co_name);
  FIELD(code_lines, PyCodeObject, co_linetable);
  FIELD(code_first_line, PyCodeObject, co_firstlineno);
#if PY_MINOR_VERSION >= 11
  FIELD(code_instructions, PyCodeObject, co_code_adaptive);
#endif
}

static void PrintObjects(void) {
  FIELD(bytes_data, PyBytesObject, ob_sval);
  FIELD(text_state, PyASCIIObject, state);
  VALUE(text_ascii_data, sizeof(PyASCIIObject));
  VALUE(text_wide_data, sizeof(PyCompactUnicodeObject));
  FIELD(dict_keys, PyDictObject, ma_keys);
  FIELD(dict_values, PyDictObject, ma_values);
  FIELD(type_dict_offset, PyTypeObject, tp_dictoffset);
  FIELD(type_shared_keys, PyHeapTypeObject, ht_cached_keys);
#if PY_MINOR_VERSION >= 11
  FIELD(values_data, PyDictValues, values);
#endif
}

int main(void) {
  VALUE(minor, PY_MINOR_VERSION);
  PrintThreads();
  PrintFrames();
  PrintObjects();
#if PY_MINOR_VERSION >= 13
  puts(".published = {");
  PUBLISHED(runtime_interpreters, runtime_state.interpreters_head);
  PUBLISHED(interpreter_next, interpreter_state.next);
  PUBLISHED(interpreter_threads, interpreter_state.threads_head);
  PUBLISHED(interpreter_modules, interpreter_state.imports_modules);
  PUBLISHED(interpreter_gil, interpreter_state.ceval_gil);
  PUBLISHED(thread_next, thread_state.next);
  PUBLISHED(thread_interpreter, thread_state.interp);
  PUBLISHED(thread_handle, thread_state.thread_id);
  PUBLISHED(thread_native_id, thread_state.native_thread_id);
  PUBLISHED(thread_chunk, thread_state.datastack_chunk);
  PUBLISHED(thread_frame, thread_state.current_frame);
  PUBLISHED(frame_previous, interpreter_frame.previous);
  PUBLISHED(frame_code, interpreter_frame.executable);
  PUBLISHED(frame_instruction, interpreter_frame.instr_ptr);
  PUBLISHED(frame_state, interpreter_frame.owner);
  PUBLISHED(code_file, code_object.filename);
  PUBLISHED(code_name, code_object.name);
  PUBLISHED(code_lines, code_object.linetable);
  PUBLISHED(code_first_line, code_object.firstlineno);
  PUBLISHED(code_instructions, code_object.co_code_adaptive);
  puts("},");
#endif
  return 0;
}
