#pragma once

#include <cstddef>
#include <cstdint>

// What libstepscope_record.so offers to the sources inside a job. No call waits or throws, and all
// do nothing outside `stepscope record`. Texts are copied, and cut at 8 KiB.

extern "C" {
#pragma GCC visibility push(default)

// The public header and the Python package call these five, so they never change. A token pairs
// an end with its beginning, from any thread: the address of something that lives as long serves.
void stepscope_begin(const char* name, const void* token);
void stepscope_end(const void* token);
void stepscope_counter(const char* name, double value);
void stepscope_step();
void stepscope_dump();

struct StepscopeCall {
  const void* token;
  const char* name;
  bool is_annotation;
  bool is_backward;
  std::int64_t sequence;          // Autograd's number, or -1.
  std::uint64_t autograd_thread;  // Of the forward pass.
  const char* arguments;          // See ArgumentTag.
  std::size_t arguments_size;
};
void stepscope_begin_call(const StepscopeCall* call);

// Steps come from the most trusted source that a process has used. stepscope_step is above both.
enum StepscopeStepSource : int { kStepFromProfiler = 1, kStepFromOptimizer = 2 };
void stepscope_infer_step(StepscopeStepSource source);

struct StepscopeAllocation {
  const void* address;
  std::int64_t bytes;  // Negative for a free.
  std::uint64_t total_allocated;
  std::uint64_t total_reserved;
  std::int8_t device_type;
  std::int8_t device_index;
};
void stepscope_allocation(const StepscopeAllocation* allocation);

// Something finished that a GPU's tracer reports, in Kineto's terms. The reader ties device work
// to its launch by the correlation id, and a launch to its operator by thread and time.
struct StepscopeActivity {
  const char* category;  // Such as kernel, gpu_memcpy or cuda_runtime.
  const char* name;
  std::int64_t start;  // Nanoseconds of CLOCK_REALTIME.
  std::int64_t end;
  std::int32_t device;  // -1 for a call on the host.
  std::uint32_t lane;   // The stream, or the kernel's id of the calling thread.
  std::uint64_t correlation;
  // A JSON object, or "". Cheapest if it repeats. The three members above are added to it.
  const char* arguments;
};
void stepscope_activity(const StepscopeActivity* activity);
// One entry of Kineto's deviceProperties, as a JSON object of under 512 bytes, for ids below 32.
void stepscope_device(int id, const char* properties);
// Records that a source lost before we saw them.
void stepscope_dropped(std::uint64_t count);

// How many steps have ended.
std::uint64_t stepscope_steps();
// The steps before this one are not judged as slow, since we hold them up ourselves.
void stepscope_excuse_steps(std::uint64_t end);

void stepscope_place(std::int64_t rank, std::int64_t world_size);
// One entry of Kineto's pg_config, as JSON on one line. It is kept outside the ring, if it fits.
void stepscope_group(const char* entry);
// Whether the process is ending as planned. The first call gives the time, and a failure stands.
void stepscope_leave(bool is_planned);

#pragma GCC visibility pop
}

namespace stepscope {

// A call's arguments are fields of a collective and inputs, and each begins with one of these.
// Numbers are zigzag varints. A layout is two lists, each a count and numbers: the sizes and the
// strides. kRowMajor may stand for the second.
enum ArgumentTag : char {
  kOtherInput = 1,
  kTensorInput,      // The type's name, a zero, and a layout.
  kTensorListInput,  // A count, and a layout for each.
  kIntegerInput,
  kBoolInput,
  kRealInput,        // Eight bytes.
  kScalarListInput,  // A count, and each as one of the three above.
  kNumberField,      // A CollectiveField and a number.
  kTextField,        // A CollectiveField, a length and the bytes.
};
inline constexpr std::int64_t kRowMajor = -1;

enum CollectiveField : char {
  kFieldName,
  kFieldType,
  kFieldElementsIn,
  kFieldElementsOut,
  kFieldGroupSize,
  kFieldGroup,
  kFieldGroupRanks,
  kFieldSequence,
  kFieldDestination,
  kFieldSource,
  kFieldTag,
};

}  // namespace stepscope
