#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/string_pool.h"
#include "read/pickle/pickle.h"

namespace stepscope {

// The part of a job that a stack is in.
enum class StackOrigin : std::uint8_t {
  kNoFrames,
  kOther,
  kParameters,
  kForward,
  kRecomputation,  // A forward pass inside the backward pass.
  kBackward,
  kGradient,
  kOptimizer,
  kOptimizerState,
  kScratch,  // A library's workspace.
};

// A snapshot's stacks, each kept once. Of C++ frames only the operator and the origin remain.
class SnapshotStacks {
 public:
  using Id = std::uint32_t;
  static constexpr Id kEmpty = 0;

  explicit SnapshotStacks(const Pickle& pickle);

  // Of a list of frames, innermost first. The rest works without the pickle.
  Id Add(PickleValue frames);

  [[nodiscard]] std::size_t size() const { return stacks_.size(); }
  [[nodiscard]] bool has_native_frames() const { return has_native_frames_; }
  [[nodiscard]] StackOrigin Origin(Id id) const { return stacks_[id].origin; }
  // Each is empty if unknown.
  [[nodiscard]] std::string_view Operator(Id id) const { return texts_[stacks_[id].op]; }
  // The innermost frame of the user's own code, else outside PyTorch, else of any Python.
  [[nodiscard]] std::string_view Line(Id id) const { return texts_[stacks_[id].line]; }
  // Python's frames, outermost first.
  [[nodiscard]] std::string Text(Id id) const;

 private:
  struct Frame {
    StringId text = 0;  // Of a Python frame.
    StringId op = 0;
    StackOrigin origin = StackOrigin::kOther;
    std::uint8_t ownness = 0;  // The higher, the more it is the user's.
  };
  struct Stack {
    StringId op = 0;
    StringId line = 0;
    StackOrigin origin = StackOrigin::kNoFrames;
  };

  Frame ReadFrame(PickleValue frame);

  // By a container's place in the pickle: one more than its index in `frames_` or `stacks_`.
  BigVector<std::uint32_t> known_;
  BigVector<Frame> frames_;
  BigVector<Stack> stacks_;
  StringPool texts_;
  StringPool keys_;  // By Id: the texts of its Python frames, then its operator and origin.
  std::vector<StringId> key_;
  bool has_native_frames_ = false;
};

}  // namespace stepscope
