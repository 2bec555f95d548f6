#include "findings/engine/difference.h"

#include <fmt/format.h>

#include "base/units.h"
#include "facts/host/places.h"
#include "findings/engine/excess.h"
#include "findings/engine/phrases.h"
#include "read/dialect/kernel_name.h"

namespace stepscope {
namespace {

constexpr Measure kOnDevice{"extra_device_ns"};
constexpr Measure kDeviceOperator{"extra_device_op_ns"};
constexpr Measure kLoading{"extra_loading_ns"};
constexpr Measure kCompiling{"extra_compile_ns"};
constexpr Measure kOnHost{"extra_host_ns"};
// Only where stacks were sampled. 0 if they name no function.
constexpr Measure kFunctionSamples{"function_samples", Unit::kCount};

}  // namespace

void AddDifference(const Inquiry& inquiry, Evidence& evidence, std::span<const StepRef> slow,
                   std::span<const StepRef> usual, Nanos delay) {
  const Excess excess(inquiry, slow, usual);
  // A host that is ahead blocks on a slow device, so the device is asked first.
  if (excess.on_device() * 2 >= delay) {
    evidence.Add(kOnDevice, excess.on_device());
    if (const Excess::Largest op = excess.Of(Activity::kDeviceWork); op.time > 0)
      evidence.Add(kDeviceOperator, op.time, op.name);
    return;
  }
  if (const Nanos time = excess.Of(Activity::kLoading).time; time * 2 >= delay)
    return evidence.Add(kLoading, time);
  if (const Nanos time = excess.Of(Activity::kCompiling).time; time * 2 >= delay)
    return evidence.Add(kCompiling, time);

  // A loop that is all one function spends as long in it on every rank, working or waiting.
  if (const Excess::Largest library = excess.Of(Activity::kLibraryCall);
      library.time * 2 >= delay) {
    evidence.Add(kFunctionSamples, library.samples);
    return evidence.Add(kOnHost, library.time, library.name, library.caller);
  }
  const Excess::Largest call = excess.Of(Activity::kHostCall);
  Excess::Largest code = excess.Of(Activity::kUserCode);
  if (excess.is_sampled() && code.time * 2 < delay) {
    if (const Excess::Largest scope = excess.ScopeHolding(delay * 2 / 3); scope.time > 0)
      code = scope;
  }
  const bool has_call = call.time * 3 >= delay;
  const bool has_code = code.time * 3 >= delay;
  const std::string_view function = !has_code ? "" : code.caller.empty() ? code.name : code.caller;
  if (excess.is_sampled()) evidence.Add(kFunctionSamples, has_code ? code.samples : 0);
  if (has_call && !call.name.empty()) {
    evidence.Add(kOnHost, call.time, call.name, function);
  } else if (has_code) {
    evidence.Add(kOnHost, code.time, code.caller.empty() ? "" : code.name, function);
  } else if (const Nanos outside = std::max(call.time, excess.paused()); outside * 3 >= delay) {
    evidence.Add(kOnHost, outside);
  }
}

Wording DescribeDifference(const Evidence& evidence) {
  const auto time = [&](const Measure& measure) {
    return FormatDuration(evidence.Integer(measure));
  };
  if (evidence.Has(kOnDevice)) {
    return {fmt::format("Its GPU works {} longer{}.", time(kOnDevice),
                        evidence.Has(kDeviceOperator)
                            ? fmt::format(", {} of that for {}", time(kDeviceOperator),
                                          ShortKernelName(evidence.Top(kDeviceOperator).subject))
                            : ""),
            "If it has more work, such as longer sequences, balance the batches. If the same "
            "kernels run slower, check that GPU's clocks, temperature and other users."};
  }
  if (evidence.Has(kLoading))
    return {fmt::format("It spends {} more in the data loader.", time(kLoading)),
            "Check that rank's loader: its storage, its free cores and the size of its samples."};
  if (evidence.Has(kCompiling))
    return {fmt::format("It spends {} more in torch.compile.", time(kCompiling)),
            "Run with TORCH_LOGS=recompiles to see why it compiles again."};
  if (!evidence.Has(kOnHost)) {
    return {"No one operator or function accounts for it.",
            "Check that host's CPU: other processes, pinning and clock speed. If collectives grew "
            "on all ranks, check the network."};
  }
  const Evidence::Item host = evidence.Top(kOnHost);
  // Python's own names for its built-in functions come in brackets.
  const bool is_bare = host.subject.empty() || host.subject[0] == '<';
  const std::string op = is_bare ? host.subject : fmt::format("\"{}\"", host.subject);
  const Place place{op, host.detail};
  const std::string message = fmt::format("It spends {} more in {}.{}", time(kOnHost), place.Text(),
                                          IfFewSamples(evidence.Integer(kFunctionSamples)));
  if (place == Place() && evidence.Has(kFunctionSamples))
    return {message + " Too few samples fell in any one function to name it.",
            "Record more such steps, or see the stacks table for this one. Logging and checkpoints "
            "are the usual causes."};
  return {message,
          place == Place()
              ? "Trace with with_stack=True or `capture --stacks` to see the function. Logging, "
                "checkpoints and garbage collection are the usual causes."
              : "Take that work out of the step, make it asynchronous, or share it evenly."};
}

}  // namespace stepscope
