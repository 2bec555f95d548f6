#pragma once

#include <string_view>

// How `stepscope record` spells what it sees of Python and of the scheduler.
namespace stepscope {

// A Python frame that was sampled is Kineto's python_function, with these arguments.
inline constexpr std::string_view kSampledArg = "sampled";
inline constexpr std::string_view kSamplesArg = "samples";
inline constexpr std::string_view kLineArg =
    "line";  // Only on the last stack, which is unfinished.
// A sampled span is cut where it would straddle another. Its pieces follow each other in the file.
// All but the last have this, and the last has the arguments of the whole.
inline constexpr std::string_view kContinuesArg = "continues";

// The name of a data-loader worker's thread in its rank's trace, before its number.
inline constexpr std::string_view kLoaderWorkerPrefix = "loader worker ";

// As PyTorch writes it, with one more argument.
inline constexpr std::string_view kGcCategory = "python_function";
inline constexpr std::string_view kGcSpan = "Python GC";
inline constexpr std::string_view kGenerationArg = "generation";

inline constexpr std::string_view kGilCategory = "gil";
inline constexpr std::string_view kGilWaitSpan = "Waiting for the GIL";
inline constexpr std::string_view kHolderArg = "holder";  // A thread's id.

inline constexpr std::string_view kRecorderCategory = "recorder";

// An instant on each thread. All are sums since the thread began; only Python's have the last two.
inline constexpr std::string_view kThreadTimesMark = "Recorder: thread times";
inline constexpr std::string_view kRunningArg = "running_ns";
inline constexpr std::string_view kQueuedArg = "queued_ns";
inline constexpr std::string_view kGilHeldArg = "gil_held_ns";
inline constexpr std::string_view kGilWaitArg = "gil_wait_ns";

// An instant on the process's first thread, at which its stacks were read.
inline constexpr std::string_view kSampleMark = "Recorder: sample";

// Another on that thread.
inline constexpr std::string_view kProcessorsMark = "Recorder: processors";
inline constexpr std::string_view kCoresArg = "cores";  // Fractional under a cgroup's quota.
inline constexpr std::string_view kThreadsArg = "threads";
inline constexpr std::string_view kJobRunnableThreadsArg = "job_runnable_threads";
inline constexpr std::string_view kIntraOpThreadsArg = "intra_op_threads";
inline constexpr std::string_view kThrottledArg = "throttled_ns";  // A sum.

// A top-level object, and its members.
inline constexpr std::string_view kSamplingKey = "sampling";
inline constexpr std::string_view kSamplingInterval = "interval_ns";
inline constexpr std::string_view kSamplingSamples = "samples";
inline constexpr std::string_view kSamplingTorn = "torn";

}  // namespace stepscope
