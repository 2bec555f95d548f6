#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "trace/form.h"

namespace stepscope {

// What analyses read from the text of a name.

// All step marks in tables, as in PyTorch's own.
inline constexpr std::string_view kAllStepMarks = "ProfilerStep*";

[[nodiscard]] std::optional<std::int64_t> StepNumberIn(std::string_view mark);

// From "nn.Module: Linear_0", or Lightning's "[pl][module]torch.nn.Linear: head".
[[nodiscard]] std::string_view ModuleName(std::string_view event);

// Built-in methods are named with their object's address, which differs between calls and ranks.
[[nodiscard]] std::string WithoutAddress(std::string_view name);

// "train.py(12): save" as "train.py: save". Other names stay as they are.
[[nodiscard]] std::string WithoutLine(std::string_view function);

// Whether an argument of a counter range is a hardware counter.
[[nodiscard]] bool IsCounter(std::string_view key);

// The operations in each instruction that a counter counts, or 0. Half-precision instructions
// count as one lane, though they can have two.
[[nodiscard]] double FlopsPer(std::string_view counter);

enum class WhyBlocked : std::uint8_t { kAllocates, kSynchronizes, kCopies, kNeedsValue };

// Of the outermost operator around a blocking call, or of that call.
[[nodiscard]] WhyBlocked WhyItBlocks(std::string_view op);

// Whether it is the operator that PyTorch puts around every collective, whatever its kind.
[[nodiscard]] bool WrapsAnyCollective(std::string_view op);

// As PyTorch spells it now.
[[nodiscard]] std::string_view TodaysCategory(Kind kind, std::string_view category);

// Older traces give a stream's thread as "stream 7".
[[nodiscard]] std::string_view BareStream(std::string_view thread);

// Whether it is autograd's own operator around the one that computes a gradient.
[[nodiscard]] bool WrapsBackwardNode(std::string_view op);

// `tensor[i] = value` is the one operator, and then the other.
[[nodiscard]] bool PicksAnIndex(std::string_view op);
[[nodiscard]] bool Assigns(std::string_view op);

// The node of the backward pass that ends at one weight.
[[nodiscard]] bool StoresAGradient(std::string_view op);
// One that pads the gradient of a part with zeros, to the size of the whole tensor.
[[nodiscard]] bool SpreadsAGradient(std::string_view op);

// Whether an operator with a sequence number may be an autograd Function in Python, which has the
// bare name of its class. So do the backward pass's built-in nodes.
[[nodiscard]] bool MayBeAutogradFunction(std::string_view op);

}  // namespace stepscope
