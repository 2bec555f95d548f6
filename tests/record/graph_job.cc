// Stands for a server and its GPU's tracer: it captures a graph, waits for the file that it is
// given, overwrites its ring, and replays the graph.

#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <thread>

#include "record/job/interface.h"

namespace {

std::uint64_t correlation = 0;

// The pauses keep the events in order, however well the recorder's two clocks agree.
void Report(const char* category, const char* name, int device) {
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
  const std::int64_t now =
      std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  const StepscopeActivity activity{category,
                                   name,
                                   now,
                                   now + 1000,
                                   device,
                                   device < 0 ? static_cast<std::uint32_t>(getpid()) : 7U,
                                   device < 0 ? ++correlation : correlation,
                                   ""};
  stepscope_activity(&activity);
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

void Operate(const char* name, bool launches) {
  const StepscopeCall call{name, name, false, false, -1, 0, nullptr, 0};
  stepscope_begin_call(&call);
  if (launches) Report("cuda_runtime", "cudaLaunchKernel", -1);
  stepscope_end(name);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  Operate("aten::empty", false);
  Report("cuda_runtime", "cudaStreamBeginCapture", -1);
  Operate("aten::mm", true);
  Operate("aten::view", false);
  Operate("aten::relu", true);
  Report("cuda_runtime", "cudaStreamEndCapture", -1);
  std::puts("captured");
  static_cast<void>(std::fflush(stdout));
  while (!std::filesystem::exists(argv[1]))
    std::this_thread::sleep_for(std::chrono::milliseconds(10));

  for (int count = 0; count < 60'000; ++count) Operate("aten::empty", false);
  for (int step = 0; step < 3; ++step) {
    Report("cuda_runtime", "cudaGraphLaunch", -1);
    Report("kernel", "gemm", 0);
    Report("kernel", "clamp", 0);
    stepscope_step();
  }
}
