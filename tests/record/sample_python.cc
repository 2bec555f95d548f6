// sample_python PID SAMPLES MICROSECONDS samples a process at that interval, until it has so many
// samples, or the process has gone. It prints an empty line after the first sample, and then how
// often it saw each stack.
#include <chrono>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <random>
#include <thread>

#include "record/python/python_process.h"

namespace {

using namespace stepscope::python;

constexpr const char* kOutcomes[] = {"sampled",   "torn",    "no python",
                                     "forbidden", "unknown", "gone"};
constexpr const char* kGilStates[] = {"released", "held", "awaited"};

// The thread, its hold on the GIL, whether it is torn, and its functions and lines.
using Sight = std::tuple<pid_t, Gil, bool, std::vector<std::pair<FunctionId, int>>>;

nlohmann::json Watch(pid_t pid, int samples, int interval) {
  PythonProcess process(pid);
  Sample sample;
  std::map<std::string, int> outcomes;
  std::map<Sight, int> sights;
  std::map<pid_t, std::string> names;
  std::minstd_rand random(1);
  for (int count = 0; count < samples; ++count) {
    const Outcome outcome = process.Read(sample);
    ++outcomes[kOutcomes[static_cast<int>(outcome)]];
    if (count == 0) std::cout << '\n' << std::flush;
    if (outcome == Outcome::kGone) break;
    for (const ThreadSample& thread : sample.threads) {
      Sight sight{thread.thread, thread.gil, thread.is_torn, {}};
      for (const Frame& frame : thread.stack) {
        std::get<3>(sight).emplace_back(frame.function, frame.line);
      }
      ++sights[sight];
      if (!names.contains(thread.thread)) names[thread.thread] = process.ThreadName(thread.thread);
    }
    std::this_thread::sleep_for(
        std::chrono::microseconds(interval / 2 + random() % (interval + 1)));
  }

  nlohmann::json rows = nlohmann::json::array();
  for (const auto& [sight, count] : sights) {
    const auto& [thread, gil, is_torn, frames] = sight;
    nlohmann::json stack = nlohmann::json::array();
    for (const auto& [id, line] : frames) {
      const Function& function = process.FunctionOf(id);
      stack.push_back({function.name, function.file, function.first_line, line});
    }
    rows.push_back({{"thread", thread},
                    {"name", names[thread]},
                    {"gil", kGilStates[static_cast<int>(gil)]},
                    {"torn", is_torn},
                    {"stack", stack},
                    {"count", count}});
  }
  return {{"outcomes", outcomes}, {"problem", process.Problem()}, {"seen", rows}};
}

}  // namespace

int main(int count, char** words) try {
  if (count != 4) return 2;
  std::cout << Watch(std::stoi(words[1]), std::stoi(words[2]), std::stoi(words[3])) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
