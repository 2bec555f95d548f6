#include "read/dialect/traits.h"

#include <string>
#include <string_view>
#include <utility>

#include "base/text.h"
#include "read/dialect/communication.h"
#include "read/dialect/kernel_name.h"
#include "read/dialect/python_frames.h"
#include "trace/args.h"
#include "trace/sampling_marks.h"

namespace stepscope {
namespace {

bool NamesBackward(std::string_view annotation) {
  const std::string lower = Lowercase(annotation);
  return Contains(lower, "backward") && !Contains(lower, "forward");
}

bool NameSuggestsMatrixCores(std::string_view lower) {
  // cuDNN and cuBLAS name their plain floating-point kernels like the others, but for these words.
  if (ContainsAny(lower, {"ffma", "simt"})) return false;
  return ContainsAny(lower,
                     {// NVIDIA instruction shapes and kernel families.
                      "h884", "s884", "h1688", "s1688", "c1688", "i8816", "16816", "hmma", "imma",
                      "gmma", "wmma", "tensorop", "xmma_gemm", "implicit_gemm", "xmma_sparse",
                      "xmma_fprop", "xmma_dgrad", "xmma_wgrad", "nvjet", "bmm_mx", "bmm_bfloat16",
                      "bmm_e4m3", "bmm_e2m1", "deep_gemm", "marlin",
                      // Fused attention and Triton's matrix products.
                      "flash_fwd", "flash_bwd", "flashattn", "fmha", "attn_fwd", "attn_bwd",
                      "_sdpa_", "triton_tem_", "matmul_ogs",
                      // AMD.
                      "mfma", "xdl", "_mi4x4", "_mi16x16", "_mi32x32", "_gtcx"});
}

bool NameSuggestsPlainProduct(std::string_view lower) {
  const bool is_plain_rocblas =
      lower.starts_with("cijk_") && ContainsAny(lower, {"_sb_", "_s_b_", "_s_mt"});
  return (is_plain_rocblas ||
          ContainsAny(lower, {"sgemm", "scudnn", "_ffma", "cudnn::cnn::wgrad_alg",
                              "cudnn::detail::dgrad_engine", "cudnn::detail::wgrad_alg"}));
}

CopyDirection DirectionNamed(std::string_view name) {
  if (ContainsAny(name, {"DtoH", "ToHost"})) return CopyDirection::kToHost;
  if (ContainsAny(name, {"HtoD", "HostTo"})) return CopyDirection::kToDevice;
  if (Contains(name, "PtoP")) return CopyDirection::kToPeer;
  return Contains(name, "DtoD") ? CopyDirection::kWithinDevice : CopyDirection::kUnknown;
}

void AddKernelTraits(std::string_view name, Form& form) {
  const std::string lower = Lowercase(name);
  form.Set(Trait::kFrameworkKernel, Contains(name, "at::native::"));
  form.Set(Trait::kMatrixCores, NameSuggestsMatrixCores(lower));
  form.Set(Trait::kPlainProduct, !form.Has(Trait::kMatrixCores) && NameSuggestsPlainProduct(lower));
}

}  // namespace

CollectiveOp CollectiveNamed(std::string_view spelling) {
  using enum CollectiveOp;
  // Longer names come before those that they contain.
  constexpr std::pair<std::string_view, CollectiveOp> kNames[] = {{"allreduce", kAllReduce},
                                                                  {"crossdevicereduce", kAllReduce},
                                                                  {"quickreduce", kAllReduce},
                                                                  {"reducescatter", kReduceScatter},
                                                                  {"allgather", kAllGather},
                                                                  {"alltoall", kAllToAll},
                                                                  {"sendrecv", kSendRecv},
                                                                  {"broadcast", kBroadcast},
                                                                  {"barrier", kBarrier},
                                                                  {"send", kSend},
                                                                  {"recv", kRecv},
                                                                  {"reduce", kReduce},
                                                                  {"gather", kGather},
                                                                  {"scatter", kScatter}};
  std::string letters = Lowercase(spelling);
  std::erase(letters, '_');
  for (const auto& [name, op] : kNames) {
    if (Contains(letters, name)) return op;
  }
  return kUnknown;
}

void AddTraits(const RawForm& raw, Form& form) {
  const std::string_view name = raw.name;
  if (form.kind == Kind::kOperator) {
    form.Set(Trait::kAutograd, StartsWithAny(name, {"autograd::engine::", "torch::autograd::"}));
    form.Set(Trait::kFusesCollective, form.role == Role::kNone && (name.starts_with("symm_mem::") ||
                                                                   NamesACollective(name)));
    form.Set(Trait::kReadsScalar, IsAnyOf(name, {"aten::item", "aten::is_nonzero"}));
    form.Set(Trait::kSeeksNan, IsAnyOf(name, {"aten::isnan", "aten::_is_any_true"}));
    form.Set(Trait::kOnlyAllocates,
             StartsWithAny(name, {"aten::empty", "aten::new_empty", "aten::resize_"}));
  } else if (form.kind == Kind::kPythonCall) {
    form.Set(Trait::kUserCode, NamesUserCode(name));
    form.Set(Trait::kSampled, raw.ArgValue(kSampledArg) == "true");
  } else if (form.kind == Kind::kRuntimeCall) {
    // ROCm's grid counts blocks for this one call, and threads for the module launches.
    form.Set(Trait::kGridCountsBlocks, name == "hipLaunchKernel");
  } else if (form.kind == Kind::kKernel) {
    AddKernelTraits(name, form);
  } else if (form.kind == Kind::kMemcpy) {
    form.direction = DirectionNamed(name);
    form.Set(Trait::kPageable, Contains(name, "Pageable"));
  }
  form.Set(Trait::kBackward,
           form.Has(Trait::kAutograd) || (form.kind == Kind::kAnnotation && NamesBackward(name)));
  if (form.role == Role::kDataLoading)
    form.Set(Trait::kLoadsInProcess, Contains(name, "_SingleProcess"));
  // Any kernel may turn out to be a collective's, by the call that launched it.
  if (form.kind == Kind::kKernel || form.role == Role::kCollectiveCall ||
      form.role == Role::kCollectiveRange || form.role == Role::kHostCollective ||
      form.Has(Trait::kFusesCollective)) {
    form.collective = CollectiveNamed(raw.ArgValue(arg::kCollective));
    if (form.collective == CollectiveOp::kUnknown)
      form.collective = CollectiveNamed(BareKernelName(name));
  }
}

}  // namespace stepscope
