#pragma once

#include <cstdint>

// What libstepscope_record.so offers to our own Python code inside a job. None of it makes a
// process known to the recorder, so launchers stay out.

extern "C" {
#pragma GCC visibility push(default)

bool stepscope_is_attached();
// A new reference to a function for gc.callbacks. Call it with the GIL.
void* stepscope_gc_callback();
void stepscope_loader_worker(std::int32_t pid, std::int32_t number);
void stepscope_intra_op_threads(std::int32_t count);
// See SegmentHeader.
void stepscope_raised(const char* stack);
void stepscope_unobserved(const char* reason);

#pragma GCC visibility pop
}
