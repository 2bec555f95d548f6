#include "symptoms/fusible_chains.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "base/units.h"
#include "facts/device/categories.h"
#include "facts/host/startup.h"
#include "facts/host/threads.h"
#include "facts/interval_cursor.h"
#include "facts/roofline/peaks.h"
#include "read/dialect/inputs.h"
#include "symptoms/anomaly_checks.h"
#include "symptoms/optimizer_time.h"
#include "symptoms/unfused_attention.h"

namespace stepscope {
namespace {

// A trace does not say which tensor is which, so chains are told apart by their sizes and repeats.
constexpr std::size_t kLongestChain = 12;
constexpr std::size_t kShortestOnHost = 3;
constexpr std::ptrdiff_t kMostInARow = 3;
// A fused kernel reads two tensors and writes one, at this share of the peak bandwidth.
constexpr double kTensorsPerPass = 3;
constexpr double kGoodBandwidth = 0.8;
constexpr Nanos kShortestKernel = 2 * kMicrosecond;
// Between two operators on the host, a longer gap holds other work.
constexpr Nanos kLongestGap = 300 * kMicrosecond;

// What a form of operator or kernel tells.
struct Facets {
  double elements = 0;  // Of its largest input. 0 if unknown.
  int width = 0;
  PatternSigns signs = 0;
};

class ChainFinder {
 public:
  ChainFinder(const Facts& facts, const std::function<void(const FusibleChain&)>& visit)
      : trace_(facts.trace),
        categories_(facts.Shared<Categories>()),
        attention_(facts.Shared<UnfusedAttention>()),
        left_out_(TimeInOptimizer(facts)
                      .Union(facts.Shared<Startup>().time)
                      .Union(facts.Shared<AnomalyChecks>().time)),
        in_left_out_(left_out_),
        bandwidth_(Peaks(trace_.info, facts.settings.peaks).Bandwidth()),
        facets_(trace_.forms.size()),
        visit_(visit) {}

  void ScanStream(std::span<const EventId> stream) {
    const Sync* sync = trace_.syncs.begin();
    for (const EventId work : stream) {
      if (trace_.KindOf(work) == Kind::kMemset) continue;
      const EventId launch = trace_.parent[work];
      const Nanos launched = trace_.start[launch == kNoEvent ? work : launch];
      // What the host reads cannot be fused with what follows from it.
      for (; sync != trace_.syncs.end() && trace_.start[sync->call] < launched; ++sync) Close();
      const Form& form = trace_.FormOf(work);
      const bool is_own = form.kind == Kind::kKernel
                              ? form.Has(Trait::kFrameworkKernel)
                              : form.direction == CopyDirection::kWithinDevice;
      Take(work, is_own, launched);
    }
    Close();
  }

  void ScanThread(std::span<const EventId> calls) {
    Nanos busy_until = std::numeric_limits<Nanos>::min() / 2;
    for (const EventId call : calls) {
      if (trace_.start[call] < busy_until || categories_.Of(call) == Category::kOther) continue;
      if (trace_.start[call] - busy_until > kLongestGap) Close();
      busy_until = trace_.End(call);
      Take(call, true, trace_.start[call]);
    }
    Close();
  }

 private:
  const Facets& FacetsOf(EventId event) {
    if (IsDeviceWork(trace_.KindOf(event)) && trace_.op[event] != kNoEvent)
      event = trace_.op[event];
    const std::optional<Facets>& facets = facets_[trace_.form[event]];
    return facets ? *facets : LearnFacets(event);
  }

  [[gnu::noinline]] const Facets& LearnFacets(EventId event) {
    std::optional<Facets>& facets = facets_[trace_.form[event]];
    facets = Facets{.signs = PatternSignsIn(trace_.Name(event))};
    for (const Input& input : InputsOf(trace_, trace_.FormOf(event))) {
      if (input.dtype && input.Elements() > facets->elements)
        std::tie(facets->elements, facets->width) = std::pair(input.Elements(), input.dtype->width);
    }
    return *facets;
  }

  void Take(EventId event, bool is_own, Nanos asked_at) {
    const Category category = categories_.Of(event);
    const bool is_light = category == Category::kElementwise || category == Category::kReduction ||
                          category == Category::kCopy;
    if (!is_own || !is_light || attention_.Holds(event) ||
        in_left_out_.Touches({asked_at, asked_at + 1})) {
      // A gated MLP computes its second product between the activation and the gate.
      if (category != Category::kMatmul || members_.size() != 1 ||
          std::exchange(awaits_gate_, true))
        Close();
      return;
    }
    if (!members_.empty() && !Continues(event)) Close();
    awaits_gate_ = false;
    members_.push_back(event);
  }

  // The same call again, or the chain's beginning again, is about another tensor. So is a larger
  // one.
  bool Continues(EventId event) {
    const Facets& facets = FacetsOf(event);
    if (awaits_gate_) return FormsGate(FacetsOf(members_[0]).signs, facets.signs);
    if (members_.size() == kLongestChain) return false;
    // Without shapes, all calls of an operator look the same. A formula has a few in a row.
    if (trace_.work.empty() && facets.elements == 0) return Repeats(facets) < kMostInARow;
    if (Repeats(facets) > 0) return false;
    if (members_.size() > 2 && &facets == &FacetsOf(members_[1]) &&
        &FacetsOf(members_.back()) == &FacetsOf(members_[0])) {
      const EventId first = members_.back();
      members_.pop_back();
      Close();
      members_.push_back(first);
    }
    const double largest = Largest();
    return largest == 0 || facets.elements <= 2 * largest;
  }

  // How many of the last members are the same call.
  std::ptrdiff_t Repeats(const Facets& facets) {
    const auto differs = [&](EventId member) { return &FacetsOf(member) != &facets; };
    return std::find_if(members_.rbegin(), members_.rend(), differs) - members_.rbegin();
  }

  double Largest() {
    double largest = 0;
    for (const EventId member : members_) largest = std::max(largest, FacetsOf(member).elements);
    return largest;
  }

  // The chain's longest kernel is a pass at the rate that this device reaches. With shapes, the
  // narrowest type may allow less.
  Nanos FusedTime(Nanos longest) {
    const double elements = Largest();
    if (elements == 0 || !bandwidth_ || trace_.work.empty()) return longest;
    int width = std::numeric_limits<int>::max();
    for (const EventId member : members_) {
      if (const Facets& facets = FacetsOf(member); facets.elements == elements)
        width = std::min(width, std::max(2, facets.width));
    }
    const double pass =
        elements * width * kTensorsPerPass / (*bandwidth_ * kGoodBandwidth) * kSecond;
    return std::llround(std::min(static_cast<double>(longest), kShortestKernel + pass));
  }

  void Close() {
    awaits_gate_ = false;
    if (members_.size() >= 2 && Repeats(FacetsOf(members_[0])) < std::ssize(members_)) {
      FusibleChain chain{members_};
      Nanos longest = 0;
      for (const EventId member : members_) {
        chain.signs |= FacetsOf(member).signs;
        chain.time += trace_.RunSpan(member).Length();
        longest = std::max(longest, trace_.RunSpan(member).Length());
      }
      chain.fused = FusedTime(longest);
      if (chain.fused < chain.time && (!trace_.work.empty() || members_.size() >= kShortestOnHost ||
                                       !PatternWith(chain.signs).empty()))
        visit_(chain);
    }
    members_.clear();
  }

  const Trace& trace_;
  const Categories& categories_;
  const UnfusedAttention& attention_;
  IntervalSet left_out_;  // Host time.
  IntervalCursor in_left_out_;
  std::optional<double> bandwidth_;
  std::vector<std::optional<Facets>> facets_;  // By form.
  const std::function<void(const FusibleChain&)>& visit_;
  std::vector<EventId> members_;
  bool awaits_gate_ = false;
};

void FindFusibleChains(const Facts& facts, const std::function<void(const FusibleChain&)>& visit) {
  const Trace& trace = facts.trace;
  ChainFinder finder(facts, visit);
  for (const Track& track : trace.tracks) {
    if (track.work.size() > 1) finder.ScanStream(track.work);
  }
  // On a GPU job whose kernels were not recorded, an operator's time is only its launch.
  if (!trace.work.empty() || !trace.lost_launches.empty()) return;
  for (const TrackId thread : facts.Shared<HostThreads>().stepping())
    finder.ScanThread(trace.tracks[thread].calls);
}

// For Facts::Shared.
struct FusibleChains {
  struct Chain {
    Nanos time;
    Nanos fused;
    PatternSigns signs;
    std::uint32_t size;
  };

  explicit FusibleChains(const Facts& facts) {
    FindFusibleChains(facts, [&](const FusibleChain& chain) {
      members.Append(chain.members);
      all.push_back(
          {chain.time, chain.fused, chain.signs, static_cast<std::uint32_t>(chain.members.size())});
    });
  }

  BigVector<Chain> all;
  BigVector<EventId> members;  // Of one after the other.
};

}  // namespace

void ForEachFusibleChain(const Facts& facts,
                         const std::function<void(const FusibleChain&)>& visit) {
  const auto& chains = facts.Shared<FusibleChains>();
  const EventId* members = chains.members.data();
  for (const FusibleChains::Chain& chain : chains.all) {
    visit({{members, chain.size}, chain.signs, chain.time, chain.fused});
    members += chain.size;
  }
}

}  // namespace stepscope
