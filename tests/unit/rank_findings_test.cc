#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "support.h"

namespace stepscope {
namespace {

using testing::AllOf;

// What a rank does before its all-reduce, in microseconds.
struct Doings {
  double pause = 0;
  double work = 10'000;
  int rows = 8;
  std::string_view pauses_in;  // A Python function.
};

// Ranks on the CPU that meet once in each step, for 100 µs.
std::vector<TraceText> Lockstep(int ranks, const std::function<Doings(int, int)>& doings,
                                int steps = 6) {
  std::vector<TraceText> texts(ranks);
  for (int rank = 0; rank < ranks; ++rank) texts[rank].Rank(rank);
  double at = 1;
  for (int step = 0; step < steps; ++step) {
    double length = 0;
    for (int rank = 0; rank < ranks; ++rank)
      length = std::max(length, doings(rank, step).pause + doings(rank, step).work + 100);
    for (int rank = 0; rank < ranks; ++rank) {
      const auto [pause, work, rows, pauses_in] = doings(rank, step);
      if (pause > 0 && !pauses_in.empty())
        texts[rank].Span("python_function", pauses_in, at, pause);
      texts[rank]
          .Step(step, at, length)
          .Op("aten::mm", at + pause, work,
              fmt::format(R"("Input Dims": [[{}, 64]], "Input type": ["float"])", rows))
          .Range("gloo:all_reduce", at + pause + work, length - pause - work, "", 2);
    }
    at += length;
  }
  return texts;
}

TEST(Straggler, IsFoundThoughLateInOnlySomeSteps) {
  const auto ranks = Lockstep(3, [](int rank, int step) {
    return Doings{.pause = rank == 2 && step % 3 == 1 ? 12'000.0 : 0};
  });
  EXPECT_THAT(Report("findings", ranks, "kind rank lost_ns message"),
              ElementsAre(AllOf(HasSubstr("straggler 2 4000"), HasSubstr("in 2 of 6 steps"),
                                HasSubstr("Python"))));
}

TEST(Straggler, IsNoRankThatSavesOrEvaluatesAtAFixedInterval) {
  const auto findings = [](std::string_view function) {
    const auto doings = [&](int rank, int step) {
      return Doings{.pause = rank == 0 && step % 4 == 2 ? 20'000.0 : 0, .pauses_in = function};
    };
    return Report("findings", Lockstep(2, doings, 16), "kind rank lost_ns message");
  };
  EXPECT_THAT(
      findings("job.py(9): save_state"),
      ElementsAre(AllOf(HasSubstr("periodic_work 0 5000 Every 4th"), HasSubstr("checkpoint"))));
  EXPECT_THAT(
      findings("job.py(9): validate"),
      ElementsAre(AllOf(HasSubstr("periodic_work 0 5000 Every 4th"), HasSubstr("evaluation"))));
  EXPECT_THAT(findings("job.py(9): fetch"), ElementsAre(HasSubstr("straggler 0 5000")));
}

TEST(Straggler, TwoThatAreEquallyLateAreCuredTogether) {
  const auto ranks =
      Lockstep(5, [](int rank, int) { return Doings{.pause = rank < 2 ? 5000.0 : 0}; });
  EXPECT_THAT(Report("findings", ranks, "kind ranks lost_ns"), ElementsAre("straggler 2 5000"));
}

// After 20 ms of work, a call for each parameter takes 500 µs. The ranks take turns at being the
// last to wake, so only 100 of that is transfer.
std::vector<TraceText> ReducingEachParameter(int parameters) {
  std::vector<TraceText> ranks(2);
  const double length = 20'000 + 500 * parameters;
  for (int rank = 0; rank < 2; ++rank) {
    for (int step = 0; step < 6; ++step) {
      const double at = 1 + length * step;
      ranks[rank]
          .Step(step, at, length)
          .Op("autograd::engine::evaluate_function: MmBackward0", at, 20'000);
      for (int call = 0; call < parameters; ++call) {
        const double late = call % 2 == rank ? 400 : 10;
        ranks[rank].Range("gloo:all_reduce", at + 20'000 + 500 * call + late, 500 - late,
                          R"("Input Dims": [[4096]], "Input type": ["float"])", 2);
      }
    }
    ranks[rank].Rank(rank);
  }
  return ranks;
}

TEST(ExposedComm, ALoopOfCallsCostsItsWaitsToo) {
  EXPECT_THAT(Report("findings", ReducingEachParameter(40), "kind lost_ns advice"),
              ElementsAre(AllOf(HasSubstr("exposed_comm 19500"), HasSubstr("merge"))));
  EXPECT_THAT(Report("findings", ReducingEachParameter(4), "kind"), IsEmpty());
}

TEST(RotatingStraggler, CostsTheExtraWork) {
  const auto ranks = Lockstep(
      3, [](int rank, int step) { return Doings{.pause = rank == step % 3 ? 8000.0 : 0}; });
  EXPECT_THAT(Report("findings", ranks, "kind ranks lost_ns"),
              ElementsAre("rotating_straggler 3 8000"));
}

TEST(RotatingStraggler, APauseStandsOutFromTheOperatorsJitter) {
  const auto ranks = Lockstep(2, [](int rank, int step) {
    return Doings{.pause = rank == step % 2 ? 4000.0 : 0, .work = 10'000.0 + 2000 * (step * 5 % 4)};
  });
  EXPECT_THAT(Report("findings", ranks, "kind lost_ns"), ElementsAre("rotating_straggler 4000"));
}

TEST(RotatingStraggler, JitterIsNone) {
  const auto ranks = Lockstep(2, [](int rank, int step) {
    return Doings{.work = 10'000.0 + 2000 * (step * 5 % 4) + (rank == step % 2 ? 3000 : 0)};
  });
  EXPECT_THAT(Report("findings", ranks, "kind"), IsEmpty());
}

TEST(Straggler, ACoreThatIsBrieflyALittleSlowerIsNone) {
  const auto slower_by = [](double factor) {
    return Report(
        "findings",
        Lockstep(
            2, [=](int rank, int) { return Doings{.work = rank == 1 ? 10'000 * factor : 10'000}; }),
        "kind");
  };
  EXPECT_THAT(slower_by(1.2), IsEmpty());
  EXPECT_THAT(slower_by(1.6), ElementsAre("straggler"));
}

TEST(Straggler, AnOperatorThatSuffersMoreFromASlowCoreIsNoCause) {
  const auto backward_takes = [](double late) {
    std::vector<TraceText> ranks(2);
    for (int rank = 0; rank < 2; ++rank) {
      const double backward = rank == 1 ? late : 6000;
      const double length = 14'100 + late;
      ranks[rank].Rank(rank);
      for (int step = 0; step < 6; ++step) {
        const double at = 1 + step * length;
        ranks[rank]
            .Step(step, at, length)
            .Op("aten::mm", at, 14'000)
            .Op("aten::mkldnn_rnn_layer_backward", at + 14'000, backward)
            .Range("gloo:all_reduce", at + 14'000 + backward, 100 + late - backward, "", 2);
      }
    }
    return Report("findings", ranks, "kind");
  };
  EXPECT_THAT(backward_takes(9000), IsEmpty());
  EXPECT_THAT(backward_takes(12'300), ElementsAre("straggler"));
}

TEST(RotatingStraggler, IsNotHiddenByARareLongCollection) {
  const auto collects = [](int step) { return step == 3 ? 180'000.0 : 0; };
  std::vector<TraceText> ranks = Lockstep(2, [&](int rank, int step) {
    return Doings{.pause = collects(step) + (rank == step % 2 ? 20'000 : 0)};
  });
  for (TraceText& rank : ranks) rank.Span("python_function", "Python GC", 90'301, collects(3));
  EXPECT_THAT(Report("findings", ranks, "kind lost_ns"),
              ElementsAre("garbage_collection 30000", "rotating_straggler 20000"));
}

void AddThreadTimes(TraceText& text, double at, double running_ns, double queued_ns) {
  text.Raw(fmt::format(R"({{"ph": "i", "cat": "recorder", "name": "Recorder: thread times", )"
                       R"("pid": 9, "tid": 1, "ts": {}, )"
                       R"("args": {{"running_ns": {:.0f}, "queued_ns": {:.0f}}}}})",
                       at, running_ns, queued_ns));
}

// Rank 1's passes take `pass_factor` times as long, and its update `update_factor` times.
Strings WithoutShapes(double update_factor, double queued_share = 0, double pass_factor = 3) {
  std::vector<TraceText> ranks(2);
  for (int rank = 0; rank < 2; ++rank) {
    const double pass = rank == 1 ? 30'000 : 30'000 / pass_factor;
    const double update = rank == 1 ? 1000 * update_factor : 1000;
    ranks[rank].Rank(rank);
    for (int step = 0; step < 6; ++step) {
      const double at = 1 + step * 64'000;
      ranks[rank]
          .Step(step, at, 64'000)
          .Op("aten::mm", at, pass)
          .Op("autograd::engine::evaluate_function: MmBackward0", at + pass, pass)
          .Range("gloo:all_reduce", at + 2 * pass, 60'100 - 2 * pass, "", 2)
          .Op("aten::_fused_adamw_", at + 60'100, update);
      AddThreadTimes(ranks[rank], at + 10, step * 20e6, step * rank * queued_share * 20e6);
    }
  }
  return Report("findings", ranks, "kind rank");
}

TEST(Imbalance, IsToldFromASlowHostAndASharedCoreWithoutShapes) {
  EXPECT_EQ(WithoutShapes(1).at(0), "imbalance 1");
  EXPECT_EQ(WithoutShapes(3).at(0), "straggler 1");
  EXPECT_THAT(WithoutShapes(1, 2), testing::Not(testing::Contains("imbalance 1")));
}

TEST(Imbalance, IsNotACoreThatIsSlowerForAWhile) {
  EXPECT_THAT(WithoutShapes(1, 0, 1.3), IsEmpty());
}

TEST(ExposedComm, MergingCallsOfAFewNumbersSavesTheirLoopToo) {
  std::vector<TraceText> ranks(2);
  for (int rank = 0; rank < 2; ++rank) {
    ranks[rank].Rank(rank);
    for (int step = 0; step < 6; ++step) {
      const double at = 1 + step * 20'000;
      ranks[rank].Step(step, at, 20'000).Op("aten::mm", at, 10'000);
      for (int call = 0; call < 20; ++call)
        ranks[rank].Range("gloo:all_reduce", at + 10'000 + 500 * call, 400,
                          R"("Input Dims": [[1]], "Input type": ["float"])", 2);
    }
  }
  EXPECT_THAT(Report("findings", ranks, "kind lost_ns"), ElementsAre("exposed_comm 9900"));
}

TEST(ExposedComm, OnTheHostIsNotMadeOfWaitingForACore) {
  const auto queued_for = [](double share) {
    std::vector<TraceText> ranks = Lockstep(2, [](int, int) { return Doings{.work = 500}; });
    for (TraceText& rank : ranks) {
      for (int step = 0; step < 6; ++step)
        AddThreadTimes(rank, 10 + step * 600, step * 400e3, step * 400e3 * share);
    }
    return Report("findings", ranks, "kind");
  };
  EXPECT_THAT(queued_for(0), ElementsAre("exposed_comm"));
  EXPECT_THAT(queued_for(0.3), IsEmpty());
}

TEST(Imbalance, NamesTheSizesAndWinsBackHalfOfTheWait) {
  const auto ranks = Lockstep(2, [](int rank, int) {
    return rank == 1 ? Doings{.work = 32'000, .rows = 24} : Doings{.work = 16'000};
  });
  EXPECT_THAT(Report("findings", ranks, "kind rank lost_ns message"),
              ElementsAre(AllOf(HasSubstr("imbalance 1 8000"),
                                HasSubstr("rank 1 has [24, 64] where rank 0 has [8, 64]"))));
}

// Stages on GPUs that pass `count` micro-batches forward in one step. A transfer takes 10 µs.
std::vector<TraceText> Pipeline(const std::vector<double>& work, int count) {
  const int stages = static_cast<int>(work.size());
  std::vector<TraceText> texts(stages);
  std::vector<double> free_at(stages, 1000);
  double host = 10;
  const auto transfer = [&](int rank, const char* name, const char* key, int peer, double end) {
    const std::string args = fmt::format(
        R"("Collective name": "{}", "{}": {}, "Process Group Name": "0")", name, key, peer);
    texts[rank]
        .Op("record_param_comms", host, 2, args)
        .Kernel("ncclDevKernel_SendRecv", host, free_at[rank], end - free_at[rank], 7, args);
    free_at[rank] = end;
    host += 3;
  };
  for (int batch = 0; batch < count; ++batch) {
    for (int rank = 0; rank < stages; ++rank) {
      texts[rank].Kernel("layer", host, free_at[rank], work[rank]);
      free_at[rank] += work[rank];
      host += 3;
      if (rank + 1 == stages) break;
      const double end = std::max(free_at[rank], free_at[rank + 1]) + 10;
      transfer(rank, "send", "Dst Rank", rank + 1, end);
      transfer(rank + 1, "recv", "Src Rank", rank, end);
    }
  }
  const double end = free_at.back() + 10;
  for (int rank = 0; rank < stages; ++rank)
    texts[rank]
        .Rank(rank)
        .Step(1, 1, end)
        .Kernel("ncclDevKernel_AllReduce", host, free_at[rank], end - free_at[rank])
        .Call("cudaDeviceSynchronize", host + 2, end - host - 2);
  return texts;
}

TEST(PipelineImbalance, NamesTheStageAndCostsWhatEvenStagesSave) {
  // 20 micro-batches pass the slowest stage, and the others once: 82 ms against 22 times 2.
  const auto stages = Pipeline({1000, 4000, 1000}, 20);
  EXPECT_THAT(Report("findings", stages, "kind rank lost_ns"),
              ElementsAre("pipeline_imbalance 1 38000"));
  EXPECT_THAT(Report("stages", stages, "stage compute_ns"),
              ElementsAre("0 20000", "1 80000", "2 20000"));
}

TEST(PipelineBubble, CostsHalfOfFillingAndDraining) {
  EXPECT_THAT(Report("findings", Pipeline({5000, 5000, 5000}, 2), "kind lost_ns"),
              ElementsAre("pipeline_bubble 5000"));
  EXPECT_THAT(Report("findings", Pipeline({5000, 5000, 5000}, 20), "kind"), IsEmpty());
}

// Two stages on CPUs and two micro-batches. Each has 100 operators of 100 µs, `python` µs apart.
std::vector<TraceText> PipelineOnHost(double python) {
  const double batch = 100 * (100 + python);
  std::vector<TraceText> stages(2);
  for (int rank = 0; rank < 2; ++rank) {
    stages[rank].Rank(rank).Step(1, 1, 3 * batch + 100);
    double free_at = 1;
    const auto transfer = [&](const char* name, const char* key, double end) {
      stages[rank].Range(fmt::format("gloo:{}", name), free_at, end - free_at,
                         fmt::format(R"("{}": {})", key, 1 - rank));
      free_at = end;
    };
    for (int index = 1; index <= 2; ++index) {
      if (rank == 1) transfer("recv", "Src Rank", 1 + index * (batch + 10));
      for (int op = 0; op < 100; ++op, free_at += 100 + python)
        stages[rank].Op("aten::mm", free_at, 100);
      if (rank == 0) transfer("send", "Dst Rank", free_at + 10);
    }
    stages[rank].Range("gloo:all_reduce", free_at, 3 * batch + 100 - free_at);
  }
  return stages;
}

TEST(PipelineBubble, OnTheHostPaysForThePythonOfMoreMicroBatches) {
  EXPECT_THAT(Report("findings", PipelineOnHost(0), "kind"), ElementsAre("pipeline_bubble"));
  EXPECT_THAT(Report("findings", PipelineOnHost(30), "kind"), IsEmpty());
}

TEST(UnexplainedWait, AStageAloneIsNotToldToCheckTheNetwork) {
  EXPECT_THAT(Report("findings", {Pipeline({4000, 1000}, 8)[1]}, "kind message"),
              ElementsAre(AllOf(HasSubstr("unexplained_wait "), HasSubstr("were not found"))));
}

}  // namespace
}  // namespace stepscope
