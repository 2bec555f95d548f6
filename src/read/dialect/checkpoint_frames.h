#pragma once

#include <cstdint>
#include <string_view>

#include "base/text.h"

namespace stepscope {

// The functions of PyTorch's activation checkpointing.
enum class CheckpointFrame : std::uint8_t {
  kNone,
  kCall,       // Runs the forward pass and drops its activations.
  kUnpack,     // Hands a saved tensor to the backward pass, recomputing it if need be.
  kRecompute,  // Inside that, repeats the forward pass.
  kBackward,   // With use_reentrant=True: repeats the forward pass, then differentiates it.
};

[[nodiscard]] inline CheckpointFrame CheckpointFrameNamed(std::string_view frame) {
  using enum CheckpointFrame;
  const CheckpointFrame named = frame.ends_with("): checkpoint")     ? kCall
                                : frame.ends_with("): unpack_hook")  ? kUnpack
                                : frame.ends_with("): recompute_fn") ? kRecompute
                                : frame.ends_with("): backward")     ? kBackward
                                                                     : kNone;
  return named != kNone && Contains(frame, "torch/utils/checkpoint.py(") ? named : kNone;
}

}  // namespace stepscope
