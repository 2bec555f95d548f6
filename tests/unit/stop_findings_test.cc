#include "findings/engine/disagreement.h"
#include "findings/engine/standstill.h"
#include "support.h"
#include "trace/recorder_marks.h"

namespace stepscope {
namespace {

using testing::AllOf;
using testing::Not;

// A rank whose step 1 is open from 1 ms until the recorder writes, at 20 s.
class StoppedRank {
 public:
  StoppedRank(int rank, int world) {
    text_
        .Metadata(
            fmt::format(R"("distributedInfo": {{"rank": {}, "world_size": {}}})", rank, world))
        .Step(0, 1, 999)
        .Range("ProfilerStep#1", 1000, 20e6, R"("finished": false)");
  }

  // As with NCCL, the ranges close at once. Only a collective that `has_run` has a kernel.
  StoppedRank& Asks(std::string_view ranks, int sequence, bool has_run = false,
                    std::string_view kind = "all_reduce", int elements = 8,
                    std::string_view type = "Float") {
    at_ += 100;
    text_
        .Op("record_param_comms", at_, 50,
            fmt::format(R"("Collective name": "{}", "Process Group Name": "g", )"
                        R"("Process Group Ranks": "{}", "Seq": {}, "In msg nelems": {}, )"
                        R"("dtype": "{}")",
                        kind, ranks, sequence, elements, type))
        .Range(fmt::format("nccl:{}", kind), at_ + 1, 40);
    if (has_run) text_.Kernel("ncclDevKernel_Generic", at_ + 2, at_ + 10, 20);
    return *this;
  }
  StoppedRank& In(std::string_view call) {
    text_.Range(call, at_ + 100, 20e6 + 900 - at_, R"("finished": false)");
    return *this;
  }
  StoppedRank& Marked(std::string_view mark, double seconds = 20) {
    text_.Raw(fmt::format(R"({{"ph": "i", "name": "{}", "pid": 9, "tid": 1, "ts": {}}})", mark,
                          seconds * 1e6 + 1000));
    return *this;
  }
  TraceText Stalled() { return Marked(kStalledMark).text_; }
  [[nodiscard]] TraceText Working() const { return text_; }

 private:
  TraceText text_;
  double at_ = 1000;
};

Strings Verdicts(const std::vector<TraceText>& ranks) {
  Strings verdicts = Report("findings", ranks, "kind rank message advice");
  std::erase_if(verdicts, [](const std::string& verdict) {
    return !verdict.starts_with("hang") && !verdict.starts_with("crash") &&
           !verdict.starts_with("collective_mismatch");
  });
  return verdicts;
}

TEST(Hang, IsJudgedBySequenceThoughHistoriesBeginApart) {
  const auto all = "[0, 1, 2]";
  EXPECT_THAT(
      Verdicts({StoppedRank(0, 3).Asks(all, 6).Asks(all, 7).Asks(all, 8).Stalled(),
                StoppedRank(1, 3).Asks(all, 7).Stalled(),
                StoppedRank(2, 3).Asks(all, 4).Asks(all, 5).Asks(all, 6).In("load").Stalled()}),
      ElementsAre(AllOf(HasSubstr("hang 2 "),
                        HasSubstr("Ranks 0 and 1 wait in nccl:all_reduce (number 7 of group g). "
                                  "Rank 2 never arrived. Rank 2 is in \"load\""))));
}

TEST(Hang, BlamesNoRankIfAllHaveJoined) {
  const auto joined = [](int rank, int world, std::string_view all, bool has_kernels) {
    return StoppedRank(rank, world).Asks(all, 6, has_kernels).Asks(all, 7).Stalled();
  };
  EXPECT_THAT(Verdicts({joined(0, 2, "[0, 1]", true), joined(1, 2, "[0, 1]", true)}),
              ElementsAre(AllOf(HasSubstr("Ranks 0 and 1 wait in nccl:all_reduce (number 7"),
                                HasSubstr("none is to blame"), Not(HasSubstr("never arrived")))));
  EXPECT_THAT(Verdicts({joined(0, 2, "[0, 1]", false), joined(1, 2, "[0, 1]", false)}),
              ElementsAre(AllOf(HasSubstr("none is behind"), Not(HasSubstr("never arrived")))));
  EXPECT_THAT(
      Verdicts({StoppedRank(0, 2).In("load").Stalled(), StoppedRank(1, 2).In("load").Stalled()}),
      ElementsAre(HasSubstr("Ranks 0 and 1 have all stopped")));
  for (const bool has_kernels : {true, false}) {
    EXPECT_THAT(Verdicts({joined(0, 4, "[0, 1, 2, 3]", has_kernels),
                          joined(2, 4, "[0, 1, 2, 3]", has_kernels)}),
                ElementsAre(HasSubstr("Ranks 1 and 3 left no trace.")));
  }
}

TEST(Hang, FollowsWaitsThroughGroupsThatShareAName) {
  EXPECT_THAT(Verdicts({StoppedRank(0, 3).Asks("[0, 1]", 1).Asks("[0, 1]", 2).Stalled(),
                        StoppedRank(1, 3).Asks("[0, 1]", 1).Asks("[1, 2]", 9).Stalled(),
                        StoppedRank(2, 3).Asks("[1, 2]", 8).In("load").Stalled()}),
              ElementsAre(AllOf(HasSubstr("hang 2 "), HasSubstr(". Rank 2 never arrived."))));
}

TEST(Hang, TellsOfACircle) {
  const auto pair = "[0, 1]", all = "[0, 1, 2]";
  EXPECT_THAT(Verdicts({StoppedRank(0, 3).Asks(pair, 1).Asks(all, 1).Asks(pair, 2).Stalled(),
                        StoppedRank(1, 3).Asks(pair, 1).Asks(all, 1).Asks(all, 2).Stalled(),
                        StoppedRank(2, 3).Asks(all, 1).Asks(all, 2).Stalled()}),
              ElementsAre(HasSubstr("disagree on the order")));
}

TEST(Hang, IsNoWaitForARankAtWork) {
  EXPECT_THAT(Verdicts({StoppedRank(0, 2).Asks("[0, 1]", 1).Working(),
                        StoppedRank(1, 2).Asks("[0, 1]", 1).Asks("[0, 1]", 2).Stalled()}),
              IsEmpty());
}

TEST(Crash, AfterAQuietSpellIsNoHangUnlessTheWaitEndsIt) {
  const auto ending_at = [](double waiter, double sleeper) {
    const auto all = "[0, 1]";
    return Verdicts(
        {StoppedRank(0, 2).Asks(all, 1).Asks(all, 2).Marked(kDiedMark, waiter).Stalled(),
         StoppedRank(1, 2).Asks(all, 1).In("load").Marked(kDiedMark, sleeper).Stalled()});
  };
  EXPECT_THAT(ending_at(21, 20), ElementsAre(HasSubstr("crash 1 ")));
  EXPECT_THAT(ending_at(20, 21), ElementsAre(HasSubstr("hang 1 ")));
  EXPECT_THAT(ending_at(20, 20), ElementsAre(HasSubstr("hang 1 ")));
}

TEST(CollectiveMismatch, NamesTheOddRankAndWhatDiffers) {
  const auto with_rank_1 = [](std::string_view kind, int elements, std::string_view type) {
    const auto all = "[0, 1, 2]";
    return Verdicts(
        {StoppedRank(0, 3).Asks(all, 4, true).Asks(all, 5).Stalled(),
         StoppedRank(1, 3).Asks(all, 4, true).Asks(all, 5, false, kind, elements, type).Stalled(),
         StoppedRank(2, 3).Asks(all, 4, true).Asks(all, 5).Stalled()});
  };
  const auto says = [](const std::string& aspect) {
    return ElementsAre(HasSubstr("collective_mismatch 1 The ranks disagree on the " + aspect +
                                 " of collective number 5 of group g. Rank 1 called"));
  };
  EXPECT_THAT(with_rank_1("broadcast", 8, "Float"), says("kind"));
  EXPECT_THAT(with_rank_1("all_reduce", 9, "Float"), says("size"));
  EXPECT_THAT(with_rank_1("all_reduce", 8, "Int"), says("type"));
  EXPECT_THAT(with_rank_1("all_reduce", 8, "Float"), ElementsAre(HasSubstr("hang")));
}

TEST(CollectiveMismatch, OfTwoRanksIsAtTheOneThatChanged) {
  const auto all = "[0, 1]";
  EXPECT_THAT(
      Verdicts({StoppedRank(0, 2).Asks(all, 4, true).Asks(all, 5).Stalled(),
                StoppedRank(1, 2).Asks(all, 4, true).Asks(all, 5, false, "broadcast").Stalled()}),
      ElementsAre(HasSubstr("collective_mismatch 1 ")));
}

TEST(Standstill, FindsOneRankAmongThousands) {
  constexpr std::int64_t kRanks = 4096;
  const auto log_of = [](std::int64_t first, std::int64_t last) {
    CollectiveLog log{{{.name = "0", .is_world = true}},
                      {{.op = CollectiveOp::kAllReduce, .name = "all_reduce", .line = "a.py:3"}}};
    for (std::int64_t sequence = first; sequence <= last; ++sequence)
      log.entries.push_back(
          {sequence, 0,
           sequence < 50 ? CollectiveLog::State::kDone : CollectiveLog::State::kPending});
    return log;
  };
  const CollectiveLog ahead = log_of(30, 52), behind = log_of(20, 49);
  std::vector<RankLog> logs;
  logs.reserve(kRanks);
  for (std::int64_t rank = 0; rank + 1 < kRanks; ++rank)
    logs.push_back({rank, rank == 777 ? &behind : &ahead});
  const Standstill found = FindStandstill(logs, kRanks);
  EXPECT_THAT(found.sources, ElementsAre(777));
  EXPECT_THAT(found.unlogged, ElementsAre(kRanks - 1));
  ASSERT_EQ(found.waits.size(), 1);
  EXPECT_EQ(found.waits[0].in.Text(), "all_reduce (number 50 of group 0) at a.py:3");
  EXPECT_FALSE(FindDisagreement(logs));
}

}  // namespace
}  // namespace stepscope
