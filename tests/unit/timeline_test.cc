#include <random>

#include "base/recent_cache.h"
#include "serve/timeline/counters.h"
#include "serve/timeline/tracks.h"
#include "support.h"

namespace stepscope {
namespace {

TEST(Lane, AWindowsItemsCoverItsEventsOnceAndGrowWithPixels) {
  std::mt19937 random(4);
  Lane lane;
  Nanos now = -5000;
  for (EventId event = 0; event < 20'000; ++event) {
    const Nanos length = random() % 50 == 0 ? random() % 3000 : random() % 20;
    lane.Append({now, now + length}, event);
    now += length + 1 + random() % 40;
  }
  for (int round = 0; round < 200; ++round) {
    const Nanos start = static_cast<Nanos>(random() % now) - 6000;
    const Interval window{start, start + 1 + (now >> (random() % 16))};
    const Nanos bucket = std::max<Nanos>(1, window.Length() / 100);
    std::pair<std::size_t, Nanos> wanted;
    for (std::size_t i = 0; i < lane.size(); ++i) {
      const Interval span = lane.Span(i);
      if (window.Holds(span.start) || span.Overlap(window) > 0)
        wanted = {wanted.first + 1, wanted.second + span.Length()};
    }
    std::pair<std::size_t, Nanos> seen;
    int items = 0;
    lane.ForEachItem(window, bucket, [&](const Lane::Item& item) {
      EXPECT_TRUE(item.count == 1 || item.span.Length() < 2 * bucket);
      EXPECT_LE(item.span.start, lane.Span(item.typical).start);
      EXPECT_GE(item.span.end, lane.Span(item.typical).end);
      seen = {seen.first + item.count, seen.second + item.busy};
      ++items;
    });
    EXPECT_EQ(seen, wanted);
    EXPECT_LE(items, 400);
  }
}

TEST(TimelineTracks, OverlappingAndSimultaneousEventsGetRowsOfTheirOwn) {
  const Trace trace = TraceText()
                          .Op("outer", 1, 20)
                          .Op("straddles", 15, 20)
                          .Op("zero", 50, 0)
                          .Op("zero too", 50, 0)
                          .Kernel("a", 2, 100, 10)
                          .Kernel("b", 4, 109, 10)
                          .Read();
  const Query query;
  const Facts facts(trace, query, 1);
  const TimelineTracks tracks(facts);
  const auto row = [&](std::string_view name) { return tracks.Locate(Named(trace, name)).row; };
  EXPECT_NE(row("outer"), row("straddles"));
  EXPECT_NE(row("zero"), row("zero too"));
  EXPECT_NE(row("a"), row("b"));
}

TEST(TimelineCounter, APixelHasTheRangeOfItsValues) {
  TimelineCounter counter;
  for (const auto& [time, value] : {std::pair(12, 5.0), std::pair(14, 9.0), std::pair(16, 2.0)})
    counter.Add(time, value);
  const auto ranges = counter.Ranges({0, 30}, 3);
  EXPECT_TRUE(std::isnan(ranges[0].first));
  EXPECT_EQ(ranges[1], std::pair(2.0, 9.0));
  EXPECT_EQ(ranges[2], std::pair(2.0, 2.0));
}

TEST(RecentCache, DropsWhatWasUsedLongestAgo) {
  RecentCache<int> cache(10, [](int cost) { return cost; });
  Strings made;
  for (const char* key : {"a", "b", "a", "c", "a", "b"}) {
    cache.Get(key, [&] {
      made.emplace_back(key);
      return std::make_shared<int>(4);
    });
  }
  EXPECT_THAT(made, ElementsAre("a", "b", "c", "b"));
}

}  // namespace

}  // namespace stepscope
