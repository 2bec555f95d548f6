#include <fmt/format.h>

#include "support.h"

namespace stepscope {
namespace {

// Each test has three steps of 10 ms. Times are microseconds, and `at` is a step's start.
template <typename Fill>
TraceText ThreeSteps(Fill fill) {
  TraceText text;
  text.Metadata(
      R"("deviceProperties": [{"id": 0, "name": "X", "computeMajor": 8, "totalGlobalMem": 1073741824}])");
  for (int step = 0; step < 3; ++step) {
    const double at = 1000 + 10'000 * step;
    fill(text.Step(step, at, 10'000), at);
  }
  return text;
}

// The same with a host that launches everything at once, so that the device sets the pace.
template <typename Fill>
TraceText ThreeBusySteps(Fill fill) {
  return ThreeSteps([&](TraceText& text, double at) {
    fill(text, at);
    text.Call("cudaDeviceSynchronize", at + 20, 9980);
  });
}

Strings Found(const TraceText& text) { return Report("findings", {text}, "kind lost_ns"); }

// Savings are a little under the gaps, since a stream takes a microsecond to change kernels.

// A kernel that starts as it is launched, and runs to the end of the step.
void BusyFrom(TraceText& text, double at, double offset) {
  text.Kernel("rest", at + offset, at + offset, 10'000 - offset);
}

TEST(DataLoading, CostsTheTimeThatTheGpuWaits) {
  const auto loading_for = [](double length) {
    return ThreeSteps([=](TraceText& text, double at) {
      BusyFrom(text.Range("enumerate(DataLoader)#x", at, length), at, length);
    });
  };
  EXPECT_THAT(Found(loading_for(600)), ElementsAre("data_loading 599.333"));
  EXPECT_THAT(Found(loading_for(400)), IsEmpty());
}

TEST(BlockingSync, CostsTheIdleTimeAfterIt) {
  const auto idle_for = [](double length) {
    return ThreeSteps([=](TraceText& text, double at) {
      text.Kernel("first", at, at, 5000)
          .Op("aten::item", at + 10, 4990)
          .Call("cudaStreamSynchronize", at + 10, 4990);
      BusyFrom(text, at, 5000 + length);
    });
  };
  EXPECT_THAT(
      Report("findings", {idle_for(600)}, "kind lost_ns message"),
      ElementsAre(testing::AllOf(HasSubstr("blocking_sync 599"),
                                 HasSubstr("1 such call per step. The costliest: aten::item."))));
  EXPECT_THAT(Found(idle_for(400)), IsEmpty());
}

TEST(PageableCopy, CostsTheCopyIfNothingRunsBesideIt) {
  const auto copying = [](const char* name) {
    return ThreeBusySteps([=](TraceText& text, double at) {
      text.Call("cudaMemcpyAsync", at, 1)
          .Device("gpu_memcpy", name, at, 2000, 7, R"("bytes": 20000000)")
          .Kernel("rest", at + 10, at + 2000, 8000);
    });
  };
  EXPECT_THAT(
      Report("findings", {copying("Memcpy HtoD (Pageable -> Device)")}, "kind lost_ns message"),
      ElementsAre(testing::AllOf(HasSubstr("pageable_copy 1985"), HasSubstr("10.0 GB/s"))));
  EXPECT_THAT(Found(copying("Memcpy HtoD (Pinned -> Device)")), IsEmpty());
}

TEST(LaunchBound, CostsTheGapsBetweenManyShortKernels) {
  const auto kernels = [](int count, double busy_share) {
    return ThreeSteps([=](TraceText& text, double at) {
      const double pitch = 10'000.0 / count;
      for (int kernel = 0; kernel < count; ++kernel)
        text.Kernel("small", at + kernel * pitch, at + kernel * pitch, pitch * busy_share);
    });
  };
  EXPECT_THAT(Found(kernels(100, 0.25)), ElementsAre("launch_bound 7400.333"));
  EXPECT_THAT(Found(kernels(100, 0.92)), IsEmpty());
  EXPECT_THAT(Found(kernels(16, 0.25)), IsEmpty());
}

TEST(MatrixCoresUnused, CostsThreeQuartersOfPlainProducts) {
  const auto product = [](const char* name) {
    return ThreeBusySteps([=](TraceText& text, double at) {
      text.Kernel(name, at, at, 4000).Kernel("rest", at + 10, at + 4000, 6000);
    });
  };
  EXPECT_THAT(Found(product("ampere_sgemm_128x64_nn")), ElementsAre("matrix_cores_unused 3000"));
  EXPECT_THAT(Found(product("cutlass_80_tensorop_s1688sgemm")), IsEmpty());
}

TEST(MatrixCoresUnused, SavesNothingWhileTheHostIsTheLimit) {
  EXPECT_THAT(Found(ThreeSteps([](TraceText& text, double at) {
                BusyFrom(text.Kernel("ampere_sgemm_128x64_nn", at, at, 4000), at, 4000);
              })),
              IsEmpty());
}

TEST(LowOccupancy, CostsTheUnusedShareWhileAKernelRunsAlone) {
  const auto small_kernel = [](double rest_from) {
    return ThreeBusySteps([=](TraceText& text, double at) {
      text.Kernel("small", at, at, 4000, 8, R"("blocks per SM": 0.25)")
          .Kernel("rest", at + 10, at + rest_from, 10'000 - rest_from);
    });
  };
  EXPECT_THAT(Found(small_kernel(4000)), ElementsAre("low_occupancy 3000"));
  EXPECT_THAT(Found(small_kernel(1000)), IsEmpty());
}

void Allocate(TraceText& text, double at, std::int64_t total_mebibytes) {
  text.Raw(fmt::format(
      R"({{"ph": "i", "name": "[memory]", "pid": 9, "tid": 1, "ts": {}, "args": {{"Device Type": 1, "Device Id": 0, "Bytes": 512, "Total Allocated": {}}}}})",
      at, total_mebibytes << 20));
}

TEST(MemoryPressure, IsOverNineTenthsOfTheDevice) {
  const auto using_up = [](int mebibytes) {
    return ThreeSteps([=](TraceText& text, double at) {
      BusyFrom(text, at, 0);
      Allocate(text, at + 5, mebibytes);
    });
  };
  EXPECT_THAT(Report("findings", {using_up(960)}, "kind lost_ns message"),
              ElementsAre(testing::AllOf(HasSubstr("memory_pressure null"),
                                         HasSubstr("960 MiB of its 1.00 GiB"))));
  EXPECT_THAT(Found(using_up(920)), IsEmpty());
}

TEST(MemoryGrowth, IsARiseInEveryStep) {
  const auto levels = [](const std::vector<int>& mebibytes) {
    TraceText text;
    for (int step = 0; step < std::ssize(mebibytes); ++step)
      Allocate(text.Step(step, 1000 + 1000 * step, 1000), 1500 + 1000 * step, mebibytes[step]);
    return text;
  };
  EXPECT_THAT(Report("findings", {levels({10, 12, 14, 16})}, "kind message"),
              ElementsAre("memory_growth Memory on gpu0 grows by 2.00 MiB per step. It rose in "
                          "each of 3 steps, from 10.0 MiB to 16.0 MiB."));
  EXPECT_THAT(Found(levels({10, 12, 12, 16})), IsEmpty());
}

TEST(MemoryGrowth, ComesBeforeSmallLosses) {
  const auto with_a_stall_of = [](double stall) {
    TraceText text;
    double at = 1;
    for (int step = 0; step < 60; ++step) {
      const double own = step == 30 ? stall : 0;
      text.Step(step, at, 10'000 + own).Op("aten::mm", at, 10'000);
      if (own > 0) text.Op("flush", at + 10'000, own);
      Allocate(text, at + 5, 10 + 2 * step);
      at += 10'000 + own;
    }
    return Report("findings", {text}, "kind");
  };
  EXPECT_THAT(with_a_stall_of(15'000), ElementsAre("memory_growth", "slow_step"));
  EXPECT_THAT(with_a_stall_of(90'000), ElementsAre("slow_step", "memory_growth"));
}

}  // namespace

}  // namespace stepscope
