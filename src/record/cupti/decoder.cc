#include "record/cupti/decoder.h"

#include "record/cupti/json_object.h"
#include "record/cupti/kernel_arguments.h"
#include "record/cupti/names.h"
#include "record/job/interface.h"

namespace stepscope::cupti {
namespace {

template <typename Record>
const Record& As(const CUpti_Activity& record) {
  return reinterpret_cast<const Record&>(record);
}

template <typename Record>
void Write(const Record& record, StepscopeActivity activity) {
  // A forced flush returns work that has not ended, without its times.
  if (record.start == 0 || record.end < record.start) return stepscope_dropped(1);
  activity.start = static_cast<std::int64_t>(record.start);
  activity.end = static_cast<std::int64_t>(record.end);
  activity.correlation = record.correlationId;
  stepscope_activity(&activity);
}

template <typename Transfer>
JsonObject DescribeTransfer(const Transfer& transfer) {
  JsonObject json;
  json.Integer("context", transfer.contextId).Integer("bytes", transfer.bytes);
  if (transfer.graphId != 0)
    json.Integer("graph id", transfer.graphId).Integer("graph node id", transfer.graphNodeId);
  return json;
}

}  // namespace

bool Decoder::Decode(std::span<std::uint8_t> buffer) {
  has_seen_work_ = false;
  if (!api_.ForEachRecord(buffer, [&](const CUpti_Activity& record) { DecodeRecord(record); }))
    stepscope_dropped(1);  // At least.
  return has_seen_work_;
}

void Decoder::DecodeRecord(const CUpti_Activity& record) {
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_RUNTIME:
      return DecodeCall(As<CUpti_ActivityAPI>(record), CUPTI_CB_DOMAIN_RUNTIME_API);
    case CUPTI_ACTIVITY_KIND_DRIVER:
      return DecodeCall(As<CUpti_ActivityAPI>(record), CUPTI_CB_DOMAIN_DRIVER_API);
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return DecodeKernel(As<CUpti_ActivityKernel9>(record));
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return DecodeCopy(As<CUpti_ActivityMemcpy5>(record));
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return DecodeCopy(As<CUpti_ActivityMemcpyPtoP4>(record));
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return DecodeMemset(As<CUpti_ActivityMemset4>(record));
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:
      return DecodeSync(As<CUpti_ActivitySynchronization>(record));
    case CUPTI_ACTIVITY_KIND_CONTEXT: {
      const auto& context = As<CUpti_ActivityContext>(record);
      device_of_context_[context.contextId] = context.deviceId;
      return;
    }
    default:
      return;
  }
}

void Decoder::DecodeCall(const CUpti_ActivityAPI& call, CUpti_CallbackDomain domain) {
  const char* name = other_names_.Get(Key(call.kind, call.cbid),
                                      [&] { return CallName(api_, domain, call.cbid); });
  if (*name == '\0') return;
  const char* arguments = arguments_.Get(
      Key(call.kind, call.cbid), [&] { return JsonObject().Integer("cbid", call.cbid).Finish(); });
  Write(call, {.category = domain == CUPTI_CB_DOMAIN_RUNTIME_API ? "cuda_runtime" : "cuda_driver",
               .name = name,
               .device = -1,
               .lane = call.threadId,
               .arguments = arguments});
}

void Decoder::DecodeKernel(const CUpti_ActivityKernel9& kernel) {
  const char* symbol = kernel.name != nullptr ? kernel.name : "";
  WriteWork(kernel, "kernel", kernel_names_.Get(symbol, [&] { return KernelName(symbol); }),
            arguments_.Get(KernelArgumentsKey(kernel),
                           [&] { return KernelArguments(kernel, DescribeOnce(kernel.deviceId)); }));
}

template <typename Copy>
void Decoder::DecodeCopy(const Copy& copy) {
  const char* name =
      other_names_.Get(Key(copy.kind, copy.copyKind, copy.srcKind, copy.dstKind),
                       [&] { return CopyName(copy.copyKind, copy.srcKind, copy.dstKind); });
  WriteWork(copy, "gpu_memcpy", name, TransferArguments(copy));
}

void Decoder::DecodeMemset(const CUpti_ActivityMemset4& memset) {
  const char* name = other_names_.Get(Key(memset.kind, memset.memoryKind),
                                      [&] { return MemsetName(memset.memoryKind); });
  WriteWork(memset, "gpu_memset", name, TransferArguments(memset));
}

void Decoder::DecodeSync(const CUpti_ActivitySynchronization& sync) {
  const char* name = SyncName(sync.type);
  const char* arguments = arguments_.Get(Key(sync.kind, sync.type, sync.contextId), [&] {
    JsonObject json;
    json.Text("cuda_sync_kind", name).Integer("context", sync.contextId);
    // Unknown, in Kineto's terms. Tracing CUDA events to find out can slow the device.
    if (sync.type == CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_EVENT_SYNCHRONIZE ||
        sync.type == CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_WAIT_EVENT)
      json.Integer("wait_on_stream", -1).Integer("wait_on_cuda_event_record_corr_id", -1);
    return json.Finish();
  });
  Write(sync, {.category = "cuda_sync",
               .name = name,
               .device = static_cast<std::int32_t>(device_of_context_[sync.contextId]),
               .lane = sync.streamId,  // All ones for none, which Kineto writes as -1.
               .arguments = arguments});
}

template <typename Transfer>
const char* Decoder::TransferArguments(const Transfer& transfer) {
  return arguments_.Get(Key(transfer.kind, transfer.contextId, transfer.bytes, transfer.graphId,
                            transfer.graphNodeId),
                        [&] { return DescribeTransfer(transfer).Finish(); });
}

const char* Decoder::TransferArguments(const CUpti_ActivityMemcpyPtoP4& copy) {
  const auto key = Key(copy.kind, copy.contextId, copy.bytes, copy.graphId, copy.graphNodeId,
                       copy.srcDeviceId, copy.dstDeviceId);
  return arguments_.Get(key, [&] {
    return DescribeTransfer(copy)
        .Integer("fromDevice", copy.srcDeviceId)
        .Integer("toDevice", copy.dstDeviceId)
        .Finish();
  });
}

template <typename Work>
void Decoder::WriteWork(const Work& work, const char* category, const char* name,
                        const char* arguments) {
  has_seen_work_ = true;
  DescribeOnce(work.deviceId);
  device_of_context_[work.contextId] = work.deviceId;
  Write(work, {.category = category,
               .name = name,
               .device = static_cast<std::int32_t>(work.deviceId),
               .lane = work.streamId,
               .arguments = arguments});
}

const std::optional<CudaDevice>& Decoder::DescribeOnce(std::uint32_t id) {
  const auto [entry, is_new] = devices_.try_emplace(id);
  std::optional<CudaDevice>& device = entry->second;
  if (is_new) {
    device = driver_.Describe(static_cast<int>(id));
    if (device) stepscope_device(static_cast<int>(id), device->properties.c_str());
  }
  return device;
}

}  // namespace stepscope::cupti
