#include "read/dialect/communication.h"

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.h"
#include "read/dialect/letters.h"

namespace stepscope {
namespace {

// Both "ep::dispatch_v2" and "EPDispatchV2" are ep, dispatch and v.
std::vector<std::string> WordsOf(std::string_view name) {
  std::vector<std::string> words;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (!IsLower(name[at]) && !IsUpper(name[at])) continue;
    const char before = at == 0 ? ' ' : name[at - 1];
    const bool starts_word = IsUpper(name[at]) && at + 1 < name.size() && IsLower(name[at + 1]);
    const bool goes_on = IsLower(before) ? IsLower(name[at]) : IsUpper(before) && !starts_word;
    if (!goes_on) words.emplace_back();
    words.back() += IsUpper(name[at]) ? static_cast<char>(name[at] - 'A' + 'a') : name[at];
  }
  return words;
}

bool HasAny(const std::vector<std::string>& words, Words choices) {
  return std::ranges::any_of(words,
                             [&](const std::string& word) { return IsAnyOf(word, choices); });
}

// Attention combines its splits and a router dispatches within one GPU, so the verb alone is not
// enough: the name must also speak of other GPUs, or of nothing else.
bool MovesTokens(std::string_view name, const std::vector<std::string>& function, bool is_cpp) {
  if (!HasAny(function, {"dispatch", "combine"}) || HasAny(function, {"layout"})) return false;
  const std::vector<std::string> all = WordsOf(name);
  if (HasAny(all, {"ep", "deepep", "comm", "mori", "pplx", "rdma", "nvl", "mnnvl", "ll"}) ||
      ContainsAny(Lowercase(name), {"a2a", "internode", "intranode"}))
    return true;
  if (!is_cpp || HasAny(all, {"flash", "flashinfer", "attn", "attention", "mla", "fmha", "decode"}))
    return false;
  return std::ranges::all_of(function, [](const std::string& word) {
    return IsAnyOf(
        word, {"dispatch", "combine", "kernel", "impl", "send", "recv", "low", "latency", "v"});
  });
}

bool WaitsForPeers(const std::vector<std::string>& function) {
  return HasAny(function, {"barrier", "notify"}) ||
         (HasAny(function, {"signal"}) && HasAny(function, {"wait", "put"}));
}

}  // namespace

bool NamesACollective(std::string_view name) {
  const std::string lower = Lowercase(name);
  return ContainsAny(lower, {"all", "scatter"}) &&
         ContainsAny(lower, {"all_reduce", "allreduce", "all_gather", "allgather", "reduce_scatter",
                             "reducescatter", "all_to_all", "alltoall"});
}

bool NamesCollectiveCall(std::string_view name) {
  return name.starts_with("c10d::") || NamesACollective(name);
}

bool NamesCommunicationKernel(std::string_view bare_name, bool is_cpp) {
  if (NamesACollective(bare_name) ||
      ContainsAny(Lowercase(bare_name),
                  {"nccl", "rccl", "msccl", "hccl", "xccl", "oneccl", "nvshmem", "rocshmem",
                   "deep_ep", "cross_device_reduce", "quickreduce", "userbuffers", "multimem_",
                   "symmetric_memory::", "all2all"}))
    return true;
  const std::vector<std::string> function = WordsOf(bare_name.substr(bare_name.rfind(':') + 1));
  return WaitsForPeers(function) || MovesTokens(bare_name, function, is_cpp);
}

}  // namespace stepscope
