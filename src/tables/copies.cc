#include <fmt/format.h>

#include "facts/device/computation.h"
#include "facts/host/places.h"
#include "read/dialect/inputs.h"
#include "tables/engine/table_spec.h"
#include "tables/row_search.h"
#include "trace/args.h"

namespace stepscope {
namespace {

struct CopiesSum {
  std::int64_t calls = 0;
  Nanos total = 0;
  Nanos exposed = 0;
  bool sizes_known = true;
  double bytes = 0;
  Nanos time_with_bytes = 0;
};

// The ends of a copy: devices' ids, or one of the two constants.
struct Route {
  static constexpr std::int64_t kUnknown = -1;
  static constexpr std::int64_t kHost = -2;

  [[nodiscard]] std::string Text() const {
    const auto name = [](std::int64_t end) {
      return end == kHost ? "host" : end < 0 ? "unknown GPU" : fmt::format("GPU {}", end);
    };
    return from == kUnknown && to == kUnknown ? "" : name(from) + " -> " + name(to);
  }
  auto operator<=>(const Route&) const = default;

  std::int64_t from = kUnknown;
  std::int64_t to = kUnknown;
};

Route RouteOf(CopyDirection direction, std::int64_t device, std::optional<std::int64_t> from,
              std::optional<std::int64_t> to) {
  if (direction == CopyDirection::kToDevice) return {Route::kHost, device};
  if (direction == CopyDirection::kToHost) return {device, Route::kHost};
  if (direction == CopyDirection::kWithinDevice)
    return {from.value_or(device), to.value_or(device)};
  // The device that runs a peer copy may be either end.
  return {from.value_or(Route::kUnknown), to.value_or(Route::kUnknown)};
}

template <typename Visit>
void ForEachChosenCopy(const Facts& facts, Visit visit) {
  const Trace& trace = facts.trace;
  const IntegerArg from(trace, arg::kFromDevice);
  const IntegerArg to(trace, arg::kToDevice);
  for (const Work work : trace.work) {
    const EventId copy = work.event;
    if (trace.KindOf(copy) == Kind::kKernel || !facts.IsChosen(copy)) continue;
    visit(copy,
          trace.parent[copy] == kNoEvent ? Place() : facts.Shared<Places>().Of(trace.parent[copy]),
          RouteOf(trace.FormOf(copy).direction, trace.TrackOf(copy).device, from(copy), to(copy)));
  }
}

void GatherCopies(const Facts& facts, Table& table) {
  const Trace& trace = facts.trace;
  const TransferSize size_of(trace);
  std::map<std::tuple<std::string_view, Place, Route>, CopiesSum> sums;
  ForEachChosenCopy(facts, [&](EventId copy, const Place& place, Route route) {
    const std::int64_t device = trace.TrackOf(copy).device;
    CopiesSum& sum = sums[{trace.Name(copy), place, route}];
    const std::optional<std::int64_t> size = size_of(copy);
    ++sum.calls;
    sum.total += trace.duration[copy];
    sum.exposed += facts.Shared<Computation>().Exposed(trace.RunSpan(copy), device);
    sum.sizes_known = sum.sizes_known && size;
    sum.bytes += static_cast<double>(size.value_or(0));
    sum.time_with_bytes += size ? trace.duration[copy] : 0;
  });
  for (const auto& [key, sum] : sums) {
    const auto& [name, place, route] = key;
    table.Add({{"name", name},
               {"op", TextOrNull(place.op)},
               {"line", TextOrNull(place.line)},
               {"calls", sum.calls},
               {"bytes", sum.sizes_known ? WholeBytes(sum.bytes) : std::nullopt},
               {"total_ns", sum.total},
               {"exposed_ns", sum.exposed},
               {"known_bytes", sum.bytes},
               {"time_with_bytes", sum.time_with_bytes},
               {"route", TextOrNull(route.Text())}});
  }
}

}  // namespace

void SearchCopies(const Facts& facts, RowSearch& search) {
  ForEachChosenCopy(facts, [&](EventId copy, const Place& place, Route route) {
    if (search.Fits({{"name", facts.trace.Name(copy)},
                     {"op", place.op},
                     {"line", place.line},
                     {"route", route.Text()}}))
      search.Add(copy);
  });
}

TableSpec CopiesTable() {
  return {
      .name = "copies",
      .row = "a kind of copy or memset",
      .rows = Rows::kMerged,
      .fields =
          {
              {"name", Unit::kText, "Its direction and kinds of memory."},
              Field("op", Unit::kText, "The outermost operator that launched most of its time.")
                  .Heaviest("total_ns")
                  .By("op"),
              Field("line", Unit::kText, "Likewise the Python function outside PyTorch.")
                  .Heaviest("total_ns")
                  .By("line")
                  .Detail(),
              {"calls", Unit::kCount, "How many.", Merge::kSum},
              {"bytes", Unit::kBytes, "Null if any size is unknown.", Merge::kSum},
              {"total_ns", Unit::kDuration, "Summed durations.", Merge::kSum},
              {"exposed_ns", Unit::kDuration, "The part with no computation beside it on its GPU.",
               Merge::kSum},
              Field("known_bytes", Unit::kNumber, "", Merge::kSum).Internal(),
              Field("time_with_bytes", Unit::kDuration, "", Merge::kSum).Internal(),
              Field("bytes_per_s", Unit::kByteRate, "Bytes over time, for those of known size.")
                  .Ratio("known_bytes", "time_with_bytes", kSecond),
              Field("route", Unit::kText,
                    "Source and destination, as in GPU 0 -> GPU 2. Null for memsets, and if the "
                    "trace does not tell.")
                  .By("route"),
          },
      .order = {"total_ns"},
      .if_empty = "No device copies or memsets were recorded.",
      .gather = GatherCopies,
  };
}

}  // namespace stepscope
