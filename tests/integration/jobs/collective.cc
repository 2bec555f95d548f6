// Announces a collective as PyTorch's NCCL backend does, which needs no GPU this way.

#include <torch/version.h>

#include <torch/csrc/distributed/c10d/ParamCommsUtils.hpp>

extern "C" [[gnu::visibility("default")]] void announce_collective(const char* group) {
  const std::tuple<std::string, std::string> names(group, group);
  const std::vector<std::int64_t> splits;
#if TORCH_VERSION_MINOR < 6
  const std::int64_t sequence = 7;
#else
  const auto sequence = std::make_tuple(std::int64_t{7}, true);
#endif
  RECORD_PARAM_COMMS(sequence, names, 1, "send", 300, 5, at::kFloat, splits, splits, 4, 2, 2);
}
