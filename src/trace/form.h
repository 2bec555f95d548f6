#pragma once

#include <cstdint>
#include <string_view>

#include "base/string_pool.h"

namespace stepscope {

using EventId = std::uint32_t;
using FormId = std::uint32_t;
using TrackId = std::uint32_t;

inline constexpr EventId kNoEvent = ~EventId{0};

enum class Kind : std::uint8_t {
  kOperator,
  kAnnotation,
  kRuntimeCall,
  kPythonCall,
  kKernel,
  kMemcpy,
  kMemset,
  kDeviceAnnotation,  // A host annotation mirrored on a stream.
  kDeviceSync,
  kCounterRange,  // CUPTI's hardware counters for one kernel.
  kMemory,        // An allocation or a free.
  kInstant,
  kCounter,
  kFlow,
  kOther,  // A span of a category that no analysis uses.
  // The rest describe the trace or other events, and no table lists them.
  kBackwardLink,
  kSpanEnd,
  kRecordingMark,
  kMetadata,
  kDiscarded,
};
inline constexpr std::size_t kKindCount = static_cast<std::size_t>(Kind::kDiscarded) + 1;

// Calls nest in one tree per thread. Python frames have a tree of their own.
constexpr bool IsCall(Kind kind) { return kind <= Kind::kRuntimeCall; }
constexpr bool IsDeviceWork(Kind kind) { return kind >= Kind::kKernel && kind <= Kind::kMemset; }
constexpr bool IsOnDevice(Kind kind) {
  return kind >= Kind::kKernel && kind <= Kind::kCounterRange;
}
constexpr bool IsListed(Kind kind) { return kind <= Kind::kOther; }
[[nodiscard]] std::string_view NameOf(Kind kind);

// What an event does, where that matters to an analysis. The same for every vendor.
enum class Role : std::uint8_t {
  kNone,
  kStepMark,
  kOptimizerStep,
  kDataLoading,
  kCompile,
  kCollectiveCall,   // An operator that asks for a collective.
  kCollectiveRange,  // The host's part of a collective that runs on the device.
  kHostCollective,   // A collective that runs on a host thread, beside the calls there.
  kCollectiveKernel,
  kCopyKernel,
  kKernelLaunch,
  kGraphLaunch,
  kCopyLaunch,
  kBlockingCopy,
  kDeviceSync,
  kStreamSync,
  kEventSync,
  kPoll,  // Asks whether work has ended, without blocking.
  kEventRecord,
  kStreamWait,
  kCaptureBegin,
  kCaptureEnd,
  kDeviceAllocation,
  kModule,
  kProfilerOverhead,  // The profiler's own work, such as getting a buffer.
  kDriverOverhead,    // What the driver would do without a profiler too, such as loading code.
  // Of Kind::kOther, so in Track::others: they interrupt calls and frames, and nest in neither.
  kGarbageCollection,
  kGilWait,
  // Of Kind::kRecordingMark: readings of the scheduler's counters, and of Python's stacks.
  kThreadTimes,
  kProcessors,
  kSample,
};

// What else a name says about an event. The same for every vendor.
enum class Trait : std::uint8_t {
  kAutograd,          // An operator of the engine that runs the backward pass.
  kBackward,          // That, or an annotation of a backward pass.
  kOnlyAllocates,     // An operator that passes on another's request for memory.
  kLoadsInProcess,    // A data loader without workers.
  kUserCode,          // A Python function outside the common libraries.
  kGridCountsBlocks,  // A launch whose grid is known to count blocks, and not threads.
  kFrameworkKernel,   // One of PyTorch's own, which never communicates.
  kMatrixCores,       // A guess: no trace says which units a kernel used.
  kPlainProduct,      // Likewise, a float32 product or convolution that does not use them.
  kPageable,          // A copy to or from host memory that is not pinned.
  kFusesCollective,   // An operator that both computes and exchanges data with other ranks.
  kReadsScalar,       // An operator that hands one element of a tensor to Python or C++.
  kSeeksNan,          // One of the two with which autograd's anomaly mode checks a gradient.
  kSampled,  // A Python frame made of samples: its edges are rough, and it is not one call.
};

enum class CopyDirection : std::uint8_t { kUnknown, kToDevice, kToHost, kWithinDevice, kToPeer };

enum class CollectiveOp : std::uint8_t {
  kUnknown,
  kAllReduce,
  kReduceScatter,
  kAllGather,
  kAllToAll,
  kBarrier,
  kBroadcast,
  kReduce,
  kGather,
  kScatter,
  kSend,
  kRecv,
  kSendRecv,
};

// As in all_reduce.
[[nodiscard]] std::string_view NameOf(CollectiveOp op);

enum class ArgType : std::uint8_t {
  kText,     // `value` is a string.
  kJson,     // `value` is a string that holds any other JSON value.
  kInteger,  // `value` is an index into the event's own numbers.
  kReal,     // The same, for the bits of a double.
};

struct Arg {
  StringId key = 0;
  ArgType type = ArgType::kText;
  std::uint32_t value = 0;
};

// All that an event has in common with its repeats in other steps: everything but its times and
// a few numbers such as ids. Millions of events share a few thousand forms.
struct Form {
  Kind kind = Kind::kOther;
  Role role = Role::kNone;
  char phase = 'X';
  StringId name = 0;
  StringId category = 0;
  TrackId track = 0;
  std::uint32_t first_arg = 0;  // In Trace::args.
  std::uint32_t arg_count = 0;
  std::uint16_t traits = 0;
  CopyDirection direction = CopyDirection::kUnknown;
  CollectiveOp collective = CollectiveOp::kUnknown;  // By its arguments, or else by its name.

  [[nodiscard]] bool Has(Trait trait) const { return (traits >> static_cast<int>(trait) & 1) != 0; }
  void Set(Trait trait, bool has) {
    traits |= static_cast<std::uint16_t>(int{has} << static_cast<int>(trait));
  }

  // Older traces file step marks and collective ranges under operators too.
  [[nodiscard]] bool OwnsWork() const {
    return kind == Kind::kOperator && role != Role::kStepMark && role != Role::kCollectiveRange;
  }
};

}  // namespace stepscope
