#include "analysis/findings/difference.h"

#include <fmt/format.h>

#include "analysis/statistics.h"
#include "base/units.h"
#include "trace/kernel_name.h"

namespace stepscope {
namespace {

class Excess {
 public:
  Excess(std::span<const StepRef> slow, std::span<const StepRef> usual) {
    Add(slow, 1);
    Add(usual, -1);
  }

  struct Largest {
    std::string_view name;
    Nanos time = 0;
    std::string_view caller;
  };
  [[nodiscard]] Largest Of(Activity activity) const {
    Largest largest;
    for (const auto& [key, sum] : sums_) {
      const auto time = static_cast<Nanos>(sum.time);
      if (key.first == activity && time > largest.time) largest = {key.second, time, sum.caller};
    }
    return largest;
  }
  [[nodiscard]] Nanos on_device() const { return static_cast<Nanos>(on_device_); }

 private:
  void Add(std::span<const StepRef> steps, double sign) {
    const double weight = sign / static_cast<double>(steps.size());
    for (const StepRef ref : steps) {
      on_device_ += weight * static_cast<double>(ref.step->PartTime(Part::kCompute) +
                                                 ref.step->PartTime(Part::kMemcpy));
      const StringPool& names = ref.digest->profile_names;
      for (const TimeSpent& spent : ref.digest->profiles[ref.index()]) {
        Sum& sum =
            sums_.try_emplace({spent.activity, names[spent.name]}, Sum{0, names[spent.caller]})
                .first->second;
        sum.time += weight * static_cast<double>(spent.time);
      }
    }
  }

  struct Sum {
    double time;
    std::string_view caller;
  };
  std::map<std::pair<Activity, std::string_view>, Sum> sums_;
  double on_device_ = 0;
};

}  // namespace

Difference ExplainDifference(std::span<const StepRef> slow, std::span<const StepRef> usual,
                             Nanos delay) {
  const Excess excess(slow, usual);
  // A host that is ahead blocks on a slow device, so the device is asked first.
  if (excess.on_device() * 2 >= delay) {
    const Excess::Largest op = excess.Of(Activity::kDeviceWork);
    return {fmt::format("Its GPU works {} longer{}.", FormatDuration(excess.on_device()),
                        op.time == 0 ? ""
                                     : fmt::format(", {} of that for {}", FormatDuration(op.time),
                                                   ShortKernelName(op.name))),
            "If it has more work, such as longer sequences, balance the batches. If the same "
            "kernels run slower, check that GPU's clocks, temperature and other users."};
  }
  if (const Nanos time = excess.Of(Activity::kLoading).time; time * 2 >= delay)
    return {fmt::format("It spends {} more in the data loader.", FormatDuration(time)),
            "Check that rank's loader: its storage, its free cores and the size of its samples."};
  if (const Nanos time = excess.Of(Activity::kCompiling).time; time * 2 >= delay)
    return {fmt::format("It spends {} more in torch.compile.", FormatDuration(time)),
            "Run with TORCH_LOGS=recompiles to see why it compiles again."};

  const Excess::Largest call = excess.Of(Activity::kHostCall);
  const Excess::Largest code = excess.Of(Activity::kUserCode);
  const bool has_call = call.time * 3 >= delay;
  const bool has_code = code.time * 3 >= delay;
  if (!has_call && !has_code) {
    return {"No one operator or function accounts for it.",
            "Check that host's CPU: other processes, pinning and clock speed. If collectives grew "
            "on all ranks, check the network."};
  }
  const std::string quoted = has_call && !call.name.empty() ? fmt::format("\"{}\"", call.name) : "";
  Place place{quoted, !has_code ? "" : code.caller.empty() ? code.name : code.caller};
  if (has_code && place.op.empty() && !code.caller.empty()) place.op = code.name;
  return {fmt::format("It spends {} more in {}.",
                      FormatDuration(has_call && !call.name.empty() ? call.time
                                     : has_code                     ? code.time
                                                                    : call.time),
                      place.Text()),
          place == Place()
              ? "Trace with with_stack=True or `capture --stacks` to see the function. Logging, "
                "checkpoints and garbage collection are the usual causes."
              : "Take that work out of the step, make it asynchronous, or share it evenly."};
}

}  // namespace stepscope
