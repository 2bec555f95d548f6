#include "read/snapshot/stacks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "base/utf8.h"

namespace stepscope {
namespace {

constexpr std::size_t kMostSnapshotFrames = 200;
constexpr std::size_t kLongestFramePart = 400;

StackOrigin OriginOfNativeFrame(std::string_view name) {
  if (ContainsAny(name, {"getCurrentCUDABlasHandle", "getNewWorkspace", "getCUDABlasLtWorkspace"}))
    return StackOrigin::kScratch;
  if (ContainsAny(name, {"autograd::AccumulateGrad::", "Reducer::initialize_buckets"}))
    return StackOrigin::kGradient;
  return name.starts_with("torch::autograd::Engine::") ? StackOrigin::kBackward
                                                       : StackOrigin::kOther;
}

// `file` is relative to the torch package.
StackOrigin OriginInTorch(std::string_view file, std::string_view name) {
  using enum StackOrigin;
  if (file.starts_with("optim/") && !ContainsAny(file, {"lr_scheduler", "swa_utils"}))
    return name == "_init_group" || name == "load_state_dict" ? kOptimizerState : kOptimizer;
  if (file == "nn/modules/module.py") {
    if (name == "_apply") return kParameters;
    if (name == "_call_impl") return kForward;
  }
  if ((file.starts_with("nn/modules/") && name == "__init__") || file == "nn/parameter.py")
    return kParameters;
  if (file == "utils/checkpoint.py" && (name == "recompute_fn" || name == "backward"))
    return kRecomputation;
  if (file.starts_with("distributed/") && Contains(file, "fsdp/")) {
    if (ContainsAny(name, {"grad", "reduce", "post_backward"})) return kBackward;
    if (ContainsAny(name, {"all_gather", "unshard", "sharded_param", "flatten_tensors"}) ||
        name == "shard")
      return kParameters;
  }
  return name == "backward" || name == "_engine_run_backward" ? kBackward : kOther;
}

StackOrigin OriginOutsideTorch(std::string_view name) {
  if (name == "from_pretrained") return StackOrigin::kParameters;
  // Lightning runs the whole step as the optimizer's closure.
  if (name == "forward" || name == "training_step" || name == "closure")
    return StackOrigin::kForward;
  return name == "backward" ? StackOrigin::kBackward : StackOrigin::kOther;
}

// "aten::add" from "at::_ops::add_Tensor::call(...)". Empty for those that only pass requests on.
std::string OperatorOfNativeFrame(std::string_view name) {
  constexpr std::string_view kPrefix = "at::_ops::";
  const std::size_t end = name.find("::call(");
  if (!name.starts_with(kPrefix) || end == std::string_view::npos || end < kPrefix.size())
    return {};
  name = name.substr(kPrefix.size(), end - kPrefix.size());
  if (StartsWithAny(name, {"empty", "new_empty", "resize_"})) return {};
  const std::size_t overload = name.find_first_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ");
  if (overload != std::string_view::npos && overload > 1 && name[overload - 1] == '_')
    name = name.substr(0, overload - 1);
  if (name.ends_with("_dim")) name.remove_suffix(4);
  return fmt::format("aten::{}", name);
}

// The innermost frame that tells decides, unless one further out tells more.
StackOrigin Refined(StackOrigin inner, StackOrigin outer) {
  using enum StackOrigin;
  if (inner == kOther) return outer;
  if (inner == kForward && (outer == kBackward || outer == kRecomputation)) return kRecomputation;
  return inner == kOptimizer && outer == kOptimizerState ? outer : inner;
}

}  // namespace

SnapshotStacks::SnapshotStacks(const Pickle& pickle) : known_(pickle.containers.size(), 0) {
  stacks_.push_back({});
}

SnapshotStacks::Frame SnapshotStacks::ReadFrame(PickleValue frame) {
  std::string_view file = frame["filename"].Text();
  file.remove_prefix(file.size() - std::min(file.size(), kLongestFramePart));
  const std::string_view name = frame["name"].Text().substr(0, kLongestFramePart);
  // As in <stdin>, <string> and <eval_with_key>.3.
  if (!file.ends_with(".py") && !file.starts_with('<') && name != "<module>") {
    has_native_frames_ = true;
    return {.op = texts_.Intern(OperatorOfNativeFrame(name)), .origin = OriginOfNativeFrame(name)};
  }
  constexpr std::string_view kPackages = "-packages/";
  const std::size_t packages = file.rfind(kPackages);
  const bool is_installed = packages != std::string_view::npos || Contains(file, "/lib/python");
  if (packages != std::string_view::npos) file.remove_prefix(packages + kPackages.size());
  const std::size_t torch = file.starts_with("torch/") ? 0 : file.rfind("/torch/");
  const bool is_torch = torch != std::string_view::npos;
  std::string text = fmt::format("{}({}): {}", file, frame["line"].Int().value_or(0), name);
  MendUtf8(text);
  const int ownness = is_torch ? 1 : is_installed ? 2 : 3;
  return {.text = texts_.Intern(text),
          .origin = is_torch ? OriginInTorch(file.substr(file.find('/', torch + 1) + 1), name)
                             : OriginOutsideTorch(name),
          .ownness = static_cast<std::uint8_t>(ownness)};
}

SnapshotStacks::Id SnapshotStacks::Add(PickleValue frames) {
  if (!frames.IsList() || frames.size() == 0) return kEmpty;
  if (known_[frames.place()] != 0) return known_[frames.place()] - 1;
  Stack stack{.origin = StackOrigin::kOther};
  int ownness = 0;
  key_.clear();
  for (const PickleValue value : frames) {
    if (!value.IsDict()) continue;
    std::uint32_t& known = known_[value.place()];
    if (known == 0) {
      frames_.push_back(ReadFrame(value));
      known = static_cast<std::uint32_t>(frames_.size());
    }
    const Frame& frame = frames_[known - 1];
    // A model from a library is better told by its own line than by the script that calls it.
    if (frame.ownness > ownness && !(ownness == 2 && stack.origin == StackOrigin::kForward)) {
      ownness = frame.ownness;
      stack.line = frame.text;
    }
    if (frame.origin != StackOrigin::kOther) stack.origin = Refined(stack.origin, frame.origin);
    if (stack.op == 0 && key_.empty()) stack.op = frame.op;
    if (frame.text != 0 && key_.size() < kMostSnapshotFrames) key_.push_back(frame.text);
  }
  key_.push_back(stack.op);
  key_.push_back(static_cast<StringId>(stack.origin));
  const Id id =
      keys_.Intern({reinterpret_cast<const char*>(key_.data()), key_.size() * sizeof(StringId)});
  if (id == stacks_.size()) stacks_.push_back(stack);
  known_[frames.place()] = id + 1;
  return id;
}

std::string SnapshotStacks::Text(Id id) const {
  const std::string_view key = keys_[id];
  std::string text;
  for (std::size_t end = key.size() / sizeof(StringId); end > 2; --end) {
    StringId frame = 0;
    std::memcpy(&frame, key.data() + (end - 3) * sizeof frame, sizeof frame);
    if (!text.empty()) text += ';';
    text += texts_[frame];
  }
  return text;
}

}  // namespace stepscope
