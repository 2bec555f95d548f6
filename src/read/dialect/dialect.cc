#include "read/dialect/dialect.h"

#include <fmt/format.h>

#include <cctype>

#include "base/text.h"
#include "read/dialect/communication.h"
#include "read/dialect/kernel_name.h"
#include "read/dialect/names.h"
#include "trace/args.h"
#include "trace/sampling_marks.h"

namespace stepscope {
namespace {

constexpr std::string_view kMtiaCategory = "mtia_ccp_events";

Role InterruptionRole(const RawForm& form) {
  if (form.name == kGcSpan && form.category == kGcCategory) return Role::kGarbageCollection;
  return form.name == kGilWaitSpan && form.category == kGilCategory ? Role::kGilWait : Role::kNone;
}

Role ReadingRole(const RawForm& form) {
  if (form.category != kRecorderCategory) return Role::kNone;
  if (form.name == kSampleMark) return Role::kSample;
  if (form.name == kThreadTimesMark) return Role::kThreadTimes;
  return form.name == kProcessorsMark ? Role::kProcessors : Role::kNone;
}

Kind SpanKind(const RawForm& form) {
  const std::string_view category = form.category;
  if (InterruptionRole(form) != Role::kNone) return Kind::kOther;
  // Builds without Kineto write no categories. Their "CUDA functions" repeat the operators.
  if (category.empty()) return form.process == "CUDA functions" ? Kind::kOther : Kind::kOperator;
  if (IsAnyOf(category, {"cpu_op", "Operator"})) return Kind::kOperator;
  if (category == "user_annotation") return Kind::kAnnotation;
  if (category == "python_function") return Kind::kPythonCall;
  if (category == "Runtime" || category.ends_with("_runtime") || category.ends_with("_driver"))
    return Kind::kRuntimeCall;
  if (IsAnyOf(category, {"kernel", "Kernel"})) return Kind::kKernel;
  if (IsAnyOf(category, {"gpu_memcpy", "Memcpy"})) return Kind::kMemcpy;
  if (IsAnyOf(category, {"gpu_memset", "Memset"})) return Kind::kMemset;
  if (category == "gpu_user_annotation") return Kind::kDeviceAnnotation;
  if (category == "cuda_sync") return Kind::kDeviceSync;
  if (category == "cuda_profiler_range") return Kind::kCounterRange;
  if (category == "Trace") return Kind::kRecordingMark;
  if (category != kMtiaCategory) return Kind::kOther;
  if (form.name == "dma_request") return Kind::kMemcpy;
  return form.name.starts_with("event_") ? Kind::kDeviceSync : Kind::kKernel;
}

Role CallRole(std::string_view name, Kind kind) {
  constexpr std::string_view kStep = "ProfilerStep#";
  if (name.starts_with(kStep) && name.size() > kStep.size() &&
      std::ranges::all_of(name.substr(kStep.size()), IsDigit)) {
    return Role::kStepMark;
  }
  if (name.starts_with("Optimizer.step#")) return Role::kOptimizerStep;
  if (StartsWithAny(name, {"enumerate(DataLoader)#", "enumerate(DataPipe)#"}))
    return Role::kDataLoading;
  if (IsAnyOf(name, {"entire_frame_compile", "backend_compile"}) ||
      name.ends_with("(dynamo_timed)"))
    return Role::kCompile;
  if (name.starts_with("[pl][module]")) return Role::kModule;
  if (Contains(name, "::")) {
    const bool asks =
        name.starts_with("c10d::") ||
        (kind == Kind::kOperator && NamesACollective(name) && !Contains(name, "fuse"));
    return asks ? Role::kCollectiveCall : Role::kNone;
  }
  if (StartsWithAny(name, {"gloo:", "mpi:"})) return Role::kHostCollective;
  if (StartsWithAny(name, {"nccl:", "rccl:", "xccl:", "hccl:", "ucc:"}))
    return Role::kCollectiveRange;
  return WrapsAnyCollective(name) ? Role::kCollectiveCall : Role::kNone;
}

Role RuntimeRole(std::string_view name) {
  if (Contains(name, "GraphLaunch")) return Role::kGraphLaunch;
  if (Contains(name, "Launch") && Contains(name, "Kernel")) return Role::kKernelLaunch;
  if (ContainsAny(name, {"DeviceSynchronize", "CtxSynchronize", "ThreadSynchronize"}))
    return Role::kDeviceSync;
  if (ContainsAny(name, {"StreamSynchronize", "QueueFinish", "synchronizeStream"}))
    return Role::kStreamSync;
  if (ContainsAny(name, {"EventSynchronize", "urEventWait", "EventHostSynchronize"}))
    return Role::kEventSync;
  if (ContainsAny(name, {"EventQuery", "StreamQuery"})) return Role::kPoll;
  if (Contains(name, "StreamWaitEvent")) return Role::kStreamWait;
  if (Contains(name, "EventRecord")) return Role::kEventRecord;
  if (Contains(name, "StreamBeginCapture")) return Role::kCaptureBegin;
  if (Contains(name, "StreamEndCapture")) return Role::kCaptureEnd;
  if (IsAnyOf(name, {"cudaMemcpy", "hipMemcpy", "hipMemcpyWithStream"})) return Role::kBlockingCopy;
  if (ContainsAny(name, {"Memcpy", "memcpy", "Memset"})) return Role::kCopyLaunch;
  if (IsAnyOf(name, {"cudaMalloc", "cudaFree", "hipMalloc", "hipFree"}))
    return Role::kDeviceAllocation;
  return Role::kNone;
}

Role KernelRole(const RawForm& form) {
  if (StartsWithAny(form.name, {"MEMORY_COPY_", "__amd_rocclr_copyBuffer"}))
    return Role::kCopyKernel;
  // Inductor names a kernel after all the graph nodes near it, collectives included.
  if (form.name.starts_with("triton_") && Contains(form.name, "fused")) return Role::kNone;
  const std::string name = BareKernelName(form.name);
  if (name.starts_with("at::native::")) return Role::kNone;
  const bool communicates =
      !form.ArgValue(arg::kCollective).empty() || NamesCommunicationKernel(name, name != form.name);
  return communicates ? Role::kCollectiveKernel : Role::kNone;
}

// CUPTI files both its own work and the driver's under one category.
Role OverheadRole(std::string_view name) {
  return IsAnyOf(name, {"Activity Buffer Request", "Buffer Flush", "Instrumentation", "Resource",
                        "UVM Activity Init"})
             ? Role::kProfilerOverhead
             : Role::kDriverOverhead;
}

// From "device_static" to "Device Static".
std::string MemoryName(std::string_view kind) {
  std::string name(kind.empty() ? "unknown" : kind);
  std::ranges::replace(name, '_', ' ');
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (at == 0 || name[at - 1] == ' ')
      name[at] = static_cast<char>(std::toupper(static_cast<unsigned char>(name[at])));
  }
  return name;
}

std::int64_t FirstInteger(Words texts) {
  for (const std::string_view text : texts) {
    if (const auto value = ParseInteger(text)) return *value;
  }
  return -1;
}

}  // namespace

Kind KindOf(const RawForm& form) {
  switch (form.phase) {
    case 'X':
    case 'B':
      return SpanKind(form);
    case 'E':
      return Kind::kSpanEnd;
    case 'M':
      return Kind::kMetadata;
    case 'C':
      return Kind::kCounter;
    case 's':
    case 't':
    case 'f':
      return IsAnyOf(form.category, {"fwdbwd", "forward_backward"}) ? Kind::kBackwardLink
                                                                    : Kind::kFlow;
    default:
      break;
  }
  if (form.name == "[memory]") return Kind::kMemory;
  if (form.name == "Record Window End" || form.name.starts_with("Iteration Start:") ||
      ReadingRole(form) != Role::kNone)
    return Kind::kRecordingMark;
  return Kind::kInstant;
}

Role RoleOf(const RawForm& form, Kind kind) {
  switch (kind) {
    case Kind::kOperator:
    case Kind::kAnnotation:
      return CallRole(form.name, kind);
    case Kind::kRuntimeCall:
      return RuntimeRole(form.name);
    case Kind::kKernel:
      return KernelRole(form);
    case Kind::kPythonCall:
      return form.name.starts_with("nn.Module: ") ? Role::kModule : Role::kNone;
    case Kind::kOther:
      return form.category == "overhead" ? OverheadRole(form.name) : InterruptionRole(form);
    case Kind::kRecordingMark:
      return ReadingRole(form);
    default:
      return Role::kNone;
  }
}

std::string CanonicalName(const RawForm& form, Kind kind) {
  // PyTorch's cupti_monitor backend. Kineto's spelling lets runs of both be compared.
  if (kind == Kind::kMemcpy && form.name == "Memcpy") {
    if (const std::string_view direction = form.ArgValue("copy kind"); Contains(direction, "to"))
      return fmt::format("Memcpy {} ({} -> {})", direction, MemoryName(form.ArgValue("src kind")),
                         MemoryName(form.ArgValue("dst kind")));
  }
  return std::string(form.name);
}

std::string_view CanonicalKey(std::string_view key, Kind kind) {
  if (key == "external id") return arg::kExternalId;
  if (key == "Input dims") return arg::kInputDims;
  if (key == "size" &&
      (kind == Kind::kRuntimeCall || kind == Kind::kMemcpy || kind == Kind::kMemset))
    return arg::kBytes;
  return key;
}

StreamId StreamOf(const RawForm& form) {
  // In a merged file, a label comes before the number.
  const std::string_view process = form.process;
  return {FirstInteger({form.ArgValue("device"), process,
                        process.substr(process.find_last_not_of("0123456789") + 1)}),
          FirstInteger(
              {form.ArgValue("stream"), form.ArgValue("sycl queue"), BareStream(form.thread)})};
}

bool StreamsRunConcurrently(std::string_view category) { return category == kMtiaCategory; }

}  // namespace stepscope
