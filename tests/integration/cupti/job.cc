// Plays a CUDA program to the doubles, doing what its arguments name in turn. It fills the newest
// record types that its headers have.

#include <cupti_activity.h>
#include <cupti_driver_cbid.h>
#include <cupti_runtime_cbid.h>
#include <cupti_version.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string_view>
#include <thread>

#include "record/job/interface.h"

extern "C" {
void FakeCuptiAdd(const void* record, std::size_t size, bool has_ended);
void FakeCuptiFinish(const void* record, std::size_t size);
int FakeCuptiFlushes();
void FakeCuptiDrop(std::size_t count);
std::uint32_t FakeCuptiThread();
bool FakeCuptiIsEnabled(CUpti_ActivityKind kind);
bool FakeCuptiHoldsRecords();
}

namespace {

#if CUPTI_API_VERSION >= 130500
using Kernel = CUpti_ActivityKernel13;
using Copy = CUpti_ActivityMemcpy7;
using PeerCopy = CUpti_ActivityMemcpyPtoP5;
using Memset = CUpti_ActivityMemset5;
using Sync = CUpti_ActivitySynchronization2;
using Context = CUpti_ActivityContext4;
#else
using Kernel = CUpti_ActivityKernel9;
using Copy = CUpti_ActivityMemcpy5;
using PeerCopy = CUpti_ActivityMemcpyPtoP4;
using Memset = CUpti_ActivityMemset4;
using Sync = CUpti_ActivitySynchronization;
using Context = CUpti_ActivityContext;
#endif

constexpr std::uint32_t kDevice = 1, kContext = 3, kStream = 7;
std::uint32_t correlation = 0;

std::uint64_t Now() {
  std::uint64_t time = 0;
  cuptiGetTimestamp(&time);
  return time;
}

template <typename Record>
void Add(const Record& record, bool has_ended = true) {
  FakeCuptiAdd(&record, sizeof record, has_ended);
}

void Call(CUpti_CallbackId call, CUpti_ActivityKind kind = CUPTI_ACTIVITY_KIND_RUNTIME) {
  usleep(200);  // Clear of the scope's edges, which another clock measures.
  Add(CUpti_ActivityAPI{.kind = kind,
                        .cbid = call,
                        .start = Now(),
                        .end = Now() + 1,
                        .threadId = FakeCuptiThread(),
                        .correlationId = ++correlation});
  usleep(200);
}

template <typename Record>
Record OnStream(Record record) {
  record.start = Now();
  record.end = record.start + 5000;
  record.contextId = kContext;
  record.streamId = kStream;
  record.correlationId = correlation;
  if constexpr (requires { record.deviceId; }) record.deviceId = kDevice;
  usleep(10);
  return record;
}

// The settings of a kernel in a real trace.
Kernel MakeKernel(const char* symbol) {
  return OnStream(Kernel{.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                         .registersPerThread = 122,
                         .gridX = 8,
                         .gridY = 16,
                         .gridZ = 5,
                         .blockX = 128,
                         .blockY = 1,
                         .blockZ = 1,
                         .staticSharedMemory = 12000,
                         .dynamicSharedMemory = 544,
                         .name = symbol});
}

void Scope(const char* name, void (*body)()) {
  stepscope_begin(name, &body);
  body();
  stepscope_end(&body);
}

void Operator(const char* name, void (*body)()) {
  const StepscopeCall call{.token = &body, .name = name, .sequence = -1};
  stepscope_begin_call(&call);
  body();
  stepscope_end(&body);
}

void Launch() {
  Scope("forward", [] {
    Call(CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020);
    Call(CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000);
    Add(MakeKernel("_ZN2at6native4fillIfEEvPT_"));
  });
}

void LaunchByDriver() {
  Operator("backward", [] {
    Call(CUPTI_DRIVER_TRACE_CBID_cuCtxGetCurrent, CUPTI_ACTIVITY_KIND_DRIVER);
    Call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, CUPTI_ACTIVITY_KIND_DRIVER);
    Add(MakeKernel("f"));
  });
}

void LaunchGraph() {
  Scope("replay", [] {
    Call(CUPTI_RUNTIME_TRACE_CBID_cudaGraphLaunch_v10000);
    for (const int node : {1, 2}) {
      Kernel kernel = MakeKernel("node");
      kernel.graphId = 9;
      kernel.graphNodeId = node;
      Add(kernel);
    }
  });
}

void Transfer() {
  Scope("transfer", [] {
    Call(CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyAsync_v3020);
    Add(OnStream(Copy{.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                      .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD,
                      .srcKind = CUPTI_ACTIVITY_MEMORY_KIND_PINNED,
                      .dstKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                      .bytes = 5'000'000'000}));
    Call(CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoDAsync_v2, CUPTI_ACTIVITY_KIND_DRIVER);
    Add(OnStream(PeerCopy{.kind = CUPTI_ACTIVITY_KIND_MEMCPY2,
                          .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP,
                          .srcKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                          .dstKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                          .bytes = 64,
                          .srcDeviceId = kDevice}));
    Call(CUPTI_RUNTIME_TRACE_CBID_cudaMemsetAsync_v3020);
    Add(OnStream(Memset{.kind = CUPTI_ACTIVITY_KIND_MEMSET,
                        .bytes = 512,
                        .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE}));
  });
}

void Synchronize() {
  Call(CUPTI_RUNTIME_TRACE_CBID_cudaStreamSynchronize_v3020);
  Add(OnStream(Sync{.kind = CUPTI_ACTIVITY_KIND_SYNCHRONIZATION,
                    .type = CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_SYNCHRONIZE}));
  Call(CUPTI_RUNTIME_TRACE_CBID_cudaDeviceSynchronize_v3020);
  Sync sync = OnStream(Sync{.kind = CUPTI_ACTIVITY_KIND_SYNCHRONIZATION,
                            .type = CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_CONTEXT_SYNCHRONIZE});
  sync.streamId = CUPTI_SYNCHRONIZATION_INVALID_VALUE;
  Add(sync);
}

void Initialize() {
  if (cuInit(0) != CUDA_SUCCESS) std::abort();
  Add(Context{.kind = CUPTI_ACTIVITY_KIND_CONTEXT, .contextId = kContext, .deviceId = kDevice});
}

void Hang() {
  Kernel kernel = MakeKernel("stuck");
  kernel.start = kernel.end = 0;
  Add(kernel, false);
}

// Flushes are at least 100 ms apart.
void AwaitFlushes(int count) {
  const int last = FakeCuptiFlushes() + count;
  while (FakeCuptiFlushes() < last) usleep(1000);
}

// A collective that ends well, after waiting over 10 s for a late rank.
void WaitForLateRank() {
  Call(CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000);
  Kernel kernel = MakeKernel("ncclDevKernel_AllReduce");
  const std::uint64_t start = kernel.start;
  kernel.start = kernel.end = 0;
  Add(kernel, false);
  AwaitFlushes(105);
  kernel.start = start;
  kernel.end = Now();
  FakeCuptiFinish(&kernel, sizeof kernel);
}

// As NCCL's does, until the job is killed.
void StartWatchdog() {
  std::thread([] {
    for (;; usleep(5000)) {
      Add(CUpti_ActivityAPI{.kind = CUPTI_ACTIVITY_KIND_RUNTIME,
                            .cbid = CUPTI_RUNTIME_TRACE_CBID_cudaEventQuery_v3020,
                            .start = Now(),
                            .end = Now() + 1,
                            .threadId = FakeCuptiThread()});
    }
  }).detach();
}

// A second flush shows that the records of the first have been decoded.
void AwaitFlush() {
  for (int flush = 0; flush < 2; ++flush) {
    Call(CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020);
    while (FakeCuptiHoldsRecords()) usleep(1000);
  }
}

void AwaitStop() {
  while (FakeCuptiIsEnabled(CUPTI_ACTIVITY_KIND_SYNCHRONIZATION)) usleep(1000);
}

void Fork() {
  const pid_t child = fork();
  if (child == 0) std::exit(0);
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0) std::abort();
}

// As Kineto begins in PyTorch 2.10.
void Subscribe() {
  CUpti_SubscriberHandle subscriber = nullptr;
  std::printf("subscribe: %d\n", cuptiSubscribe(&subscriber, nullptr, nullptr));
}

// As newer releases begin.
void TakeOver() {
  cuptiActivityRegisterTimestampCallback([]() -> std::uint64_t { return 1; });
  cuptiActivityRegisterCallbacks(
      [](std::uint8_t** buffer, std::size_t* size, std::size_t*) {
        alignas(8) static std::uint8_t bytes[1 << 16];
        *buffer = bytes;
        *size = sizeof bytes;
      },
      [](CUcontext, std::uint32_t, std::uint8_t*, std::size_t, std::size_t) {});
  cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

void SayWhetherTraced() {
  std::printf("traced: %d\n", FakeCuptiIsEnabled(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
}

void Flood() {
  Call(CUPTI_RUNTIME_TRACE_CBID_cudaGraphLaunch_v10000);
  Kernel kernel = MakeKernel("many");
  for (int i = 0; i < 5000; ++i, ++kernel.gridX) {
    kernel.end = ++kernel.start + 1;
    Add(kernel);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string_view, void (*)()> actions = {
      {"init", Initialize},
      {"launch", Launch},
      {"thread", [] { std::thread(LaunchByDriver).join(); }},
      {"graph", LaunchGraph},
      {"transfer", Transfer},
      {"sync", [] { Scope("wait", Synchronize); }},
      {"flood", [] { Scope("flood", Flood); }},
      {"hang", Hang},
      {"late-rank", WaitForLateRank},
      {"watchdog", StartWatchdog},
      {"drop", [] { FakeCuptiDrop(41); }},
      {"await-flush", AwaitFlush},
      {"await-stop", AwaitStop},
      {"fork", Fork},
      {"kill", [] { std::raise(SIGKILL); }},
      {"subscribe", Subscribe},
      {"take-over", TakeOver},
      {"traced", SayWhetherTraced},
  };
  for (int i = 1; i < argc; ++i) actions.at(argv[i])();
}
