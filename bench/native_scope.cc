// Prints the nanoseconds of one scope and of two clock reads, each the best of many rounds.

#include <stepscope/stepscope.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

template <typename Work>
double BestNanoseconds(Work work) {
  constexpr int kCalls = 100'000;
  double best = 1e9;
  for (int round = 0; round < 100; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < kCalls; ++call) work();
    best = std::min(
        best,
        std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() /
            kCalls);
  }
  return best;
}

int main() {
  const double scope = BestNanoseconds([] { const stepscope::Scope timed("decode_request"); });
  const double clock = BestNanoseconds([] { static_cast<void>(std::chrono::steady_clock::now()); });
  std::printf("{\"scope\": %f, \"clocks\": %f}\n", scope, 2 * clock);
}
