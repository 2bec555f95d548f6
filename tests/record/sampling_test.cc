#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "record/collect/sample_events.h"
#include "record/collect/sampling_thread.h"
#include "trace/defect.h"

namespace stepscope {
namespace {

const std::string& MainFrame() {
  static const std::string kName = "a.py(1): main";
  return kName;
}

const std::string& LoadFrame() {
  static const std::string kName = "a.py(5): load";
  return kName;
}

const std::string& SaveFrame() {
  static const std::string kName = "a.py(9): save";
  return kName;
}

// A tick is a microsecond, as are a trace's times.
nlohmann::ordered_json SampledTrace(Samples samples, const Window& window,
                                    const std::vector<Interval>& exact = {}) {
  Excerpt excerpt{.clock = TickClock({{0, 0}, {1, kMicrosecond}}, 0), .pid = 1};
  excerpt.samples = std::make_shared<const Samples>(std::move(samples));
  const SampleEvents events(excerpt, window);
  nlohmann::ordered_json metadata = {{"schemaVersion", 1}};
  events.Describe(metadata);
  std::string text;
  const Output output = [&](std::string_view piece) { text += piece; };
  KinetoWriter out(metadata, output);
  events.Write(out, 0, {{1, exact}});
  out.Finish();
  return nlohmann::ordered_json::parse(text);
}

std::vector<std::string> SampledLines(const nlohmann::ordered_json& trace) {
  std::vector<std::string> lines;
  for (const auto& event : trace["traceEvents"])
    lines.push_back(fmt::format("{} {:.0f}+{:.0f} {}", event["name"].get<std::string>(),
                                event["ts"].get<double>(), event.value("dur", 0.0),
                                event["args"].dump()));
  return lines;
}

void SampleInside(SampleLog& log, Word ticks, const std::string& inner, std::int32_t awaited = 0) {
  log.AddSample(ticks, false);
  log.AddStack(ticks, 1, std::vector<SampleLog::Frame>{{&MainFrame(), 2}, {&inner, 11}}, awaited);
}

TEST(Sampling, FramesMergeAndMeetMidway) {
  SampleLog log(1 << 20);
  SampleInside(log, 100, LoadFrame());
  SampleInside(log, 200, LoadFrame(), 7);
  log.AddSample(300, true);
  SampleInside(log, 400, SaveFrame(), 7);
  const auto trace = SampledTrace(log.Copy(), {.from = 1, .to = 451, .open_end = 450});
  EXPECT_EQ(
      SampledLines(trace),
      (std::vector<std::string>{
          R"(a.py(1): main 100+350 {"sampled":true,"samples":3,"finished":false,"line":2})",
          R"(a.py(5): load 100+200 {"sampled":true,"samples":2})",
          R"(a.py(9): save 300+150 {"sampled":true,"samples":1,"finished":false,"line":11})",
          R"(Waiting for the GIL 150+150 {"sampled":true,"holder":7})",
          R"(Waiting for the GIL 300+100 {"sampled":true,"holder":7})", "Recorder: sample 100+0 {}",
          "Recorder: sample 200+0 {}", "Recorder: sample 400+0 {}"}));
  EXPECT_EQ(trace["sampling"]["samples"], 3);
  EXPECT_EQ(trace["sampling"]["torn"], 1);
}

TEST(Sampling, FramesAreCutSoThatTheyNestWithOperators) {
  SampleLog log(1 << 20);
  for (const Word ticks : {100, 200, 300, 400, 500}) SampleInside(log, ticks, LoadFrame());
  const auto lines = SampledLines(
      SampledTrace(log.Copy(), {.from = 1, .to = 600, .reaches_present = false},
                   {{50'000, 260'000}, {60'000, 70'000}, {300'000, 310'000}, {420'000, 550'000}}));
  ASSERT_EQ(lines.size(), 6 + 5);  // With an instant for each sample.
  EXPECT_EQ(lines[3], R"(a.py(5): load 100+160 {"sampled":true,"continues":true})");
  EXPECT_EQ(lines[4], R"(a.py(5): load 260+160 {"sampled":true,"continues":true})");
  EXPECT_EQ(lines[5], R"(a.py(5): load 420+80 {"sampled":true,"samples":5})");
}

TEST(Sampling, MemoryIsBoundedAndBlocksLeaveNoSeam) {
  constexpr std::size_t kMost = 64 << 10;
  SampleLog log(kMost);
  for (Word index = 1; index <= 10'000; ++index)
    SampleInside(log, index * 100, index % 4 == 0 ? SaveFrame() : LoadFrame());
  std::size_t bytes = 0;
  for (const auto& block : log.Copy().blocks) bytes += block->Bytes();
  EXPECT_LT(bytes, kMost * 9 / 8);

  const auto late =
      SampledTrace(log.Copy(), {.from = 900'050, .to = 980'050, .reaches_present = false});
  EXPECT_EQ(SampledLines(late)[0], R"(a.py(1): main 900050+80000 {"sampled":true,"samples":800})");
  EXPECT_EQ(late["traceEvents"].size(), 401 + 800);
  EXPECT_EQ(late["sampling"]["interval_ns"], 100 * kMicrosecond);
  EXPECT_FALSE(late.contains(kLossesKey));
  const auto whole = SampledTrace(log.Copy(), {.from = 1, .to = 980'050, .reaches_present = false});
  EXPECT_EQ(whole[std::string(kLossesKey)]["defects"][0]["kind"], "stacks_unavailable");
}

TEST(Sampling, ThreadTimesReachTheEndsAndARestStaysOne) {
  SampleLog log(1 << 20);
  Word ticks = 0;
  for (const Nanos running : {0, 80, 80, 80, 80, 120}) {
    ticks += 100;
    log.AddTimes({.ticks = ticks}, std::vector<SampleBlock::ThreadTimes>{{ticks, 1, running, 5}});
  }
  auto lines =
      SampledLines(SampledTrace(log.Copy(), {.from = 150, .to = 575, .reaches_present = false}));
  lines.resize(4);
  EXPECT_EQ(lines, (std::vector<std::string>{
                       R"(Recorder: thread times 150+0 {"running_ns":40,"queued_ns":5})",
                       R"(Recorder: thread times 200+0 {"running_ns":80,"queued_ns":5})",
                       R"(Recorder: thread times 500+0 {"running_ns":80,"queued_ns":5})",
                       R"(Recorder: thread times 575+0 {"running_ns":110,"queued_ns":5})"}));
}

TEST(Sampling, ThePaceHoldsTheBudget) {
  for (const Nanos cost : {20 * kMicrosecond, 150 * kMicrosecond, 600 * kMicrosecond}) {
    SamplingPace pace(10 * kMillisecond);
    Nanos elapsed = 0;
    for (int round = 0; round < 100'000; ++round) elapsed += pace.After(2 * cost, 2);
    EXPECT_LT(100'000 * cost, elapsed / 100);
    EXPECT_LE(elapsed, 100'000 * std::max(10 * kMillisecond, 130 * cost));
  }
}

TEST(Sampling, AShortJobKeepsItsRateThoughSamplesAreDear) {
  SamplingPace pace(10 * kMillisecond);
  Nanos elapsed = 0;
  // PyTorch's imports have deep stacks of new code, and real steps leave the caches cold.
  for (int round = 0; round < 150; ++round) elapsed += pace.After(kMillisecond, 1);
  for (int round = 0; round < 1000; ++round) elapsed += pace.After(300 * kMicrosecond, 1);
  EXPECT_LE(elapsed, 1150 * 12'500 * kMicrosecond);
}

TEST(Sampling, ALowRateHasTheSameShareOfACore) {
  SamplingPace pace(100 * kMillisecond);
  for (int round = 0; round < 10'000; ++round)
    ASSERT_EQ(pace.After(700 * kMicrosecond, 1), 100 * kMillisecond);
}

TEST(Sampling, PathsAreShortenedAsPyTorchDoes) {
  const FrameNames names({"/", "/home/a", "/home/a/src/"});
  EXPECT_EQ(names.Name("/home/a/env/lib/python3.12/site-packages/torch/nn/x.py", 3, "f"),
            "torch/nn/x.py(3): f");
  EXPECT_EQ(names.Name("/usr/lib/python3.13t/json/decoder.py", 1, "f"), "json/decoder.py(1): f");
  EXPECT_EQ(names.Name("/home/a/src/data/set.py", 1, "f"), "data/set.py(1): f");
  EXPECT_EQ(names.Name("/home/ab/x.py", 1, "f"), "/home/ab/x.py(1): f");
}

TEST(Sampling, TheTightestQuotaCountsInBothVersions) {
  const std::filesystem::path root = testing::TempDir() + "cgroups" + RandomHex(8);
  const auto write = [&](const char* name, const char* text) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  write("two/pod/cpu.max", "150000 100000\n");
  write("two/pod/cpu.stat", "usage_usec 9\nnr_throttled 2\nthrottled_usec 7\n");
  write("two/pod/job/cpu.max", "max 100000\n");
  write("one/cpu.cfs_quota_us", "50000\n");
  write("one/cpu.cfs_period_us", "100000\n");
  write("one/cpu.stat", "nr_periods 3\nthrottled_time 42\n");
  const std::string mounts = fmt::format(
      "30 20 0:26 / {0}/two rw shared:4 - cgroup2 cgroup2 rw\n"
      "31 20 0:27 /docker/x {0}/one rw - cgroup cgroup rw,cpu,cpuacct\n",
      root.string());

  const ProcessorQuota two("0::/pod/job\n", mounts);
  EXPECT_EQ(two.cores(), 1.5);
  EXPECT_EQ(two.Throttled(), 7000);
  const ProcessorQuota one("3:cpuset:/\n2:cpu,cpuacct:/docker/x\n0::/\n", mounts);
  EXPECT_EQ(one.cores(), 0.5);
  EXPECT_EQ(one.Throttled(), 42);
  EXPECT_EQ(ProcessorQuota("0::/\n", mounts).Throttled(), 0);
  EXPECT_EQ(ProcessorQuota("0::/\n", "").Throttled(), std::nullopt);
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace stepscope
