// stepscope record --output traces -- ./native

#include <stepscope/stepscope.h>

#include <algorithm>
#include <random>
#include <vector>

int main() {
  std::mt19937 random(std::random_device{}());
  std::vector<std::mt19937::result_type> keys(100'000);
  for (int step = 0; step < 20; ++step) {
    {
      const stepscope::Scope scope("fill");
      std::generate(keys.begin(), keys.end(), random);
    }
    {
      const stepscope::Scope scope("sort");
      std::sort(keys.begin(), keys.end());
    }
    stepscope::SetCounter("smallest key", static_cast<double>(keys[0]));
    stepscope::EndStep();
  }
}
