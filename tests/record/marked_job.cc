// A job without PyTorch: marked_job STEPS [HABIT]. The habit shows in step 10.

#include <stepscope/stepscope.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <latch>
#include <string>
#include <thread>
#include <vector>

namespace {

void Sleep(int milliseconds) {
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

// More at once than the recorder has quick ways to their writers.
void RunCrowd() {
  constexpr int kThreads = 300;
  std::latch everyone(kThreads);
  std::vector<std::jthread> crowd(kThreads);
  for (std::jthread& member : crowd) {
    member = std::jthread([&] {
      const stepscope::Scope scope(std::to_string(gettid()).c_str());
      everyone.arrive_and_wait();
    });
  }
}

void Indulge(const std::string& habit) {
  const stepscope::Scope scope(habit.c_str());
  if (habit == "slow") Sleep(1000);
  if (habit == "dump") stepscope::Dump();
  if (habit == "die") static_cast<void>(std::raise(SIGKILL));
  if (habit == "fail") std::exit(4);
  if (habit == "crowds") {
    RunCrowd();
    RunCrowd();
  }
  if (habit == "hang") {
    std::puts("hanging");
    static_cast<void>(std::fflush(stdout));
    pause();
  }
  if (habit == "fork") {
    if (fork() == 0) {
      std::thread([] { const stepscope::Scope inner("child"); }).join();
      _exit(0);
    }
    wait(nullptr);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const auto steps = std::strtol(argv[1], nullptr, 10);
  for (int step = 0; step < steps; ++step) {
    {
      const stepscope::Scope scope("work");
      std::thread([] { const stepscope::Scope inner("helper"); }).join();
      Sleep(5);
    }
    if (step == 10 && argc > 2) Indulge(argv[2]);
    stepscope::SetCounter("loss", step / 2.0);
    stepscope::EndStep();
  }
  std::puts("done");
}
