#include <bitset>
#include <limits>
#include <random>

#include "base/interval_set.h"
#include "base/narrow_vector.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "base/units.h"
#include "base/utf8.h"
#include "support.h"

namespace stepscope {
namespace {

using Instants = std::bitset<80>;

Instants InstantsOf(std::span<const Interval> intervals) {
  Instants instants;
  for (const Interval interval : intervals) {
    for (Nanos at = interval.start; at < interval.end; ++at) instants.set(at);
  }
  return instants;
}

TEST(IntervalSet, AgreesWithCountingInstants) {
  std::mt19937 random(1);
  const auto make = [&] {
    BigVector<Interval> intervals;
    for (auto count = random() % 9; count > 0; --count) {
      const auto start = static_cast<Nanos>(random() % 64);
      intervals.push_back({start, start + static_cast<Nanos>(random() % 16)});
    }
    return std::pair(InstantsOf(intervals), IntervalSet::FromUnsorted(intervals));
  };
  for (int round = 0; round < 2000; ++round) {
    const auto [a_instants, a] = make();
    const auto [b_instants, b] = make();
    ASSERT_EQ(a.Length(), a_instants.count());
    ASSERT_EQ(InstantsOf(a.Union(b).intervals()), a_instants | b_instants);
    ASSERT_EQ(InstantsOf(a.Minus(b).intervals()), a_instants & ~b_instants);
    const Interval window{20, 45};
    ASSERT_EQ(a.LengthWithin(window), (a_instants & InstantsOf({&window, 1})).count());
  }
}

TEST(SortRuns, EqualsAStableSort) {
  struct Item {
    unsigned key;
    unsigned order;
    bool operator==(const Item&) const = default;
  };
  std::mt19937 random(2);
  for (int round = 0; round < 300; ++round) {
    const auto disorder = 1 + random() % 300;
    BigVector<Item> items;
    for (unsigned i = 0, count = static_cast<unsigned>(random() % 400); i < count; ++i)
      items.push_back({static_cast<unsigned>(i % 150 + random() % disorder), i});
    std::vector<Item> expected(items.begin(), items.end());
    std::ranges::stable_sort(expected, {}, &Item::key);
    SortRuns(items, [](Item a, Item b) { return a.key < b.key; });
    ASSERT_TRUE(std::ranges::equal(items, expected));
  }
}

TEST(BigVector, KeepsItsValuesWhileGrowingIntoMappedPages) {
  BigVector<int> values;
  for (int i = 0; i < 2'000'000; ++i) values.push_back(i);
  for (int i = 0; i < 2'000'000; i += 997) ASSERT_EQ(values[i], i);
}

TEST(NarrowVector, KeepsValuesOfEveryWidth) {
  std::vector<std::int64_t> values = {std::numeric_limits<std::int64_t>::min(),
                                      std::numeric_limits<std::int64_t>::max()};
  for (int bits = 0; bits < 63; ++bits) {
    const std::int64_t power = std::int64_t{1} << bits;
    values.insert(values.end(), {power - 1, power, -power, -power - 1});
  }
  NarrowVector narrow;
  narrow.Append(values);
  for (std::size_t at = 0; at < values.size(); ++at) ASSERT_EQ(narrow[at], values[at]);
  std::ranges::reverse(values);
  for (std::size_t at = 0; at < values.size(); ++at) narrow.Set(at, values[at]);
  for (std::size_t at = 0; at < values.size(); ++at) ASSERT_EQ(narrow[at], values[at]);
}

TEST(StringPool, NumbersDistinctStringsInOrder) {
  StringPool pool;
  for (int round = 0; round < 2; ++round) {
    for (StringId id = 1; id < 5000; ++id) ASSERT_EQ(pool.Intern(std::to_string(id)), id);
  }
  EXPECT_EQ(pool[4321], "4321");
  EXPECT_EQ(pool.Find(""), 0);
  EXPECT_EQ(pool.Find("absent"), std::nullopt);
}

TEST(ParallelFor, PassesOnAFailure) {
  const auto fail_once = [](std::size_t index) {
    if (index == 5) throw Error("five");
  };
  EXPECT_THROW(ParallelFor(3, 100, fail_once), Error);
}

TEST(Utf8, ReplacesEachBadSequenceOnce) {
  std::string text = "a\xE2\x82z\xC0\xAF\xED\xA0\x80é";
  EXPECT_TRUE(MendUtf8(text));
  EXPECT_EQ(text, "a\uFFFDz\uFFFD\uFFFD\uFFFD\uFFFD\uFFFDé");
}

TEST(Units, KeepThreeDigits) {
  EXPECT_EQ(FormatDuration(999), "999 ns");
  EXPECT_EQ(FormatDuration(999'600), "1.00 ms");
  EXPECT_EQ(FormatDuration(-12'345), "-12.3 µs");
  EXPECT_EQ(FormatBytes(1536), "1.50 KiB");
  EXPECT_EQ(FormatCount(-1'204'331), "-1,204,331");
  EXPECT_EQ(Counted(2, "copy"), "2 copies");
  EXPECT_EQ(Counted(1, "launch"), "1 launch");
}

}  // namespace
}  // namespace stepscope
