#include "read/dialect/categories.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "read/dialect/kernel_name.h"
#include "read/dialect/letters.h"
#include "read/dialect/operators.h"

namespace stepscope {
namespace {

using enum Category;

constexpr std::string_view kAten = "aten::";

// "cudnn::RMSNorm2d" gives " cudnn rms norm d ". Rules can then ask for whole words however a
// library spells them, and "convert" is no convolution.
std::string SpacedWords(std::string_view name) {
  constexpr std::size_t kLongest = 1024;
  name = name.substr(0, kLongest);
  std::string words = " ";
  for (std::size_t at = 0; at < name.size(); ++at) {
    const char c = name[at];
    const bool is_letter = IsUpper(c) || IsLower(c);
    const bool starts_word =
        IsUpper(c) && at > 0 &&
        (IsLower(name[at - 1]) || (at + 1 < name.size() && IsLower(name[at + 1])));
    if ((!is_letter || starts_word) && words.back() != ' ') words += ' ';
    if (is_letter) words += c;
  }
  if (words.back() != ' ') words += ' ';
  words = Lowercase(words);
  // Despite its name, most of this library's kernels are no products.
  constexpr std::string_view kLibrary = " fbgemm";
  return words.starts_with(kLibrary) ? words.substr(kLibrary.size()) : words;
}

struct Rule {
  Category category;
  std::string_view phrases;  // Between bars. A star at either end lets the word go on.
};

// The first that fits decides, so a fused kernel counts as its costliest part, and a rule's
// exceptions come before it.
constexpr auto kRules = std::to_array<Rule>({
    // PyTorch's generic kernels, whose functors may have any name.
    {kIndexing, "index elementwise|gather elementwise|index copy|index put"},
    {kCopy, "direct copy|copy kernel cuda|copy scalar|copy device|cat array|copy functor"},
    {kNormalization, "batch norm*|batchnorm*"},
    {kElementwise, "elementwise|element wise"},
    {kReduction, "native reduce kernel|xpu reduce kernel|lp norm|lpnorm|vector norm|foreach norm"},
    // Helpers that are named after what they serve.
    {kCopy,
     "nchw to|nhwc to|ncdhw to|ndhwc to|conv reorder|tensor transform|transform tensor|"
     "add padding|and cache|kvcache store|store kvcache|store kv|set kv|set mla kv|append paged"},
    {kIndexing, "kv indices|slot mapping*|block table*"},
    {kRouting, "finalize matmul"},
    {kRecurrent,
     "recurrent|rnn*|lstm*|gru|delta rule|gdn|selective scan|selective state|ssm|ssd|mamba|"
     "chunk scan|chunk state|state passing|wkv"},
    {kAttention,
     "*attention*|attn|*fmha*|mha|mla|sdpa|flash|flashattn|xqa|paged kv|kv cache kernel|"
     "merge state*|pa fwd|pa decode"},
    {kConvolution,
     "conv|convolution*|convolve|*fprop|*dgrad*|*wgrad*|*winograd*|scudnn|hcudnn|"
     "implicit gemm|igemm fwd|igemm bwd|igemm wrw|im col|im d col|col im|col d im|"
     "vol col|col vol|cask cudnn|dconv|depthwise|xdlops bwd weight|fft d r c|fft d c r"},
    {kMatmul,
     "*gemm*|*gemv*|*matmul*|mat mul|mul mat|cijk|nvjet|mm|bmm|addmm|baddbmm|marlin|machete|"
     "split kreduce|split k reduce|reduce split k|splitk|wv split*|wv splt*|llmm|"
     "cublas*|epilogue|dot kernel|fused moe kernel|fmoe|xmma"},
    {kElementwise, "rotary*|*rope"},
    {kIndexing, "embedding*|embs|lookup"},
    {kOptimizer, "*adam*|sgd|adagrad|lamb|lion|rmsprop|adafactor|optimizer"},
    {kRouting, "moe|mo e|routing|router|expert*|gating|topk softmax|grouped topk|bitmatrix"},
    {kLoss, "loss|nll|cross entropy|xentropy"},
    {kNormalization,
     "*norm|*softmax*|soft max|bn|bnorm|ln|moments|gamma beta|normalization|"
     "compute fused params|compute internal gradients|grad input"},
    {kQuantization, "quant|quantize*|dequant*|quantization|cvt fp|scaled fp|amax scale"},
    {kPooling, "pool|pooling*|maxpool|avgpool|upsample*|interpolate|grid sampler|roi align"},
    {kSorting,
     "*sort*|topk|top k|mbtopk|sbtopk|top p|scan|cumsum|cumprod|logcumsumexp|sampling|"
     "sample|sampler|multinomial|unique|bucketize|cub|rocprim|thrust"},
    {kIndexing,
     "index*|indices|gather*|scatter*|nonzero|masked select|take|jagged|sparse features"},
    {kCopy,
     "copy*|memcpy|memset|fill buffer|transpose*|permute*|reorder|cast|convert*|concat*|"
     "cat|pad|padding|roll|flip|contiguous|repeat"},
    {kReduction, "reduce|reduction|sum|mean|argmax|argmin|welford|histogram"},
    {kElementwise,
     "pointwise|eltwise|multi tensor apply|foreach|dropout|act|activation|silu|"
     "*gelu|*glu|*relu|sigmoid|tanh|add|mul|bias|scale|clamp|fill|zero|triu|tril|"
     "tensor op|op tensor|axpy|distribution|arange"},
});

// As it must stand in SpacedWords.
std::string SpacedPhrase(std::string_view phrase) {
  std::string spaced = " " + std::string(phrase) + " ";
  if (phrase.starts_with('*')) spaced.erase(0, 2);
  if (phrase.ends_with('*')) spaced.resize(spaced.size() - 2);
  return spaced;
}

bool HasAnyPhrase(std::string_view words, std::string_view phrases) {
  return std::ranges::any_of(Split(phrases, '|'), [&](std::string_view phrase) {
    return Contains(words, SpacedPhrase(phrase));
  });
}

// The rules' phrases by their first two letters, so that a name is read once and not for each.
class PhraseIndex {
 public:
  PhraseIndex() {
    for (std::size_t rule = 0; rule < kRules.size(); ++rule) {
      for (const std::string_view phrase : Split(kRules[rule].phrases, '|')) {
        const std::string spaced = SpacedPhrase(phrase);
        by_start_[StartOf(spaced)].push_back({spaced, rule});
      }
    }
  }

  [[nodiscard]] Category CategoryOf(std::string_view words) const {
    std::size_t first = kRules.size();
    for (; words.size() >= 2; words.remove_prefix(1)) {
      for (const Phrase& phrase : by_start_[StartOf(words)]) {
        if (phrase.rule < first && words.starts_with(phrase.text)) first = phrase.rule;
      }
    }
    return first == kRules.size() ? kOther : kRules[first].category;
  }

 private:
  struct Phrase {
    std::string text;
    std::size_t rule;
  };
  static constexpr std::size_t kLetters = 32;  // The low bits tell a to z and a space apart.

  static std::size_t StartOf(std::string_view text) {
    return static_cast<unsigned char>(text[0]) % kLetters * kLetters +
           static_cast<unsigned char>(text[1]) % kLetters;
  }

  std::array<std::vector<Phrase>, kLetters * kLetters> by_start_;
};

Category CategoryOfWords(std::string_view words) {
  static const PhraseIndex kIndex;
  return kIndex.CategoryOf(words);
}

bool IsFromInductor(std::string_view name) {
  return StartsWithAny(name,
                       {"triton_poi_", "triton_red_", "triton_per_", "triton_tem_", "triton_for_"});
}

// The prefix says what sort of loop it is. The operators after it only say where the loop came
// from: "triton_poi_fused_convolution_0" adds a bias.
Category CategoryOfInductorKernel(std::string_view name) {
  const std::string words = SpacedWords(name);
  if (name.starts_with("triton_tem_")) {
    if (HasAnyPhrase(words, "attention|flex")) return kAttention;
    return HasAnyPhrase(words, "convolution") ? kConvolution : kMatmul;
  }
  if (StartsWithAny(name, {"triton_red_", "triton_per_"})) {
    const bool normalizes =
        HasAnyPhrase(words, "*softmax|rsqrt|layer norm|batch norm|group norm|rms*");
    return normalizes ? kNormalization : kReduction;
  }
  const bool only_moves = std::ranges::all_of(Split(Trim(words), ' '), [](std::string_view word) {
    return IsAnyOf(
        word, {"triton", "poi", "fused", "d", "de", "to", "copy", "clone", "cat", "stack", "view",
               "unsafe", "permute", "transpose", "t", "slice", "expand"});
  });
  return only_moves && HasAnyPhrase(words, "copy|clone|cat|stack") ? kCopy : kElementwise;
}

// Those whose words would mislead, or say nothing. `op` has no namespace.
Category CategoryOfAten(std::string_view op) {
  if (IsAnyOf(op, {"linear", "mv", "addmv", "dot", "addbmm"})) return kMatmul;
  if (IsAnyOf(op, {"to", "clone", "stack"})) return kCopy;
  if (IsAnyOf(op, {"norm", "var_mean", "std_mean", "aminmax", "logsumexp", "nansum"}))
    return kReduction;
  if (IsAnyOf(op, {"transpose", "transpose_", "permute", "is_nonzero"})) return kOther;  // No work.
  if (op.starts_with("_foreach_") && !ContainsAny(op, {"copy", "norm", "_max"}))
    return kElementwise;
  const Category category = CategoryOfWords(SpacedWords(op));
  return category == kOther && OperationOf(std::string(kAten).append(op)) != Operation::kUnknown
             ? kElementwise
             : category;
}

}  // namespace

std::string_view NameOf(Category category) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"other", "matmul", "attention", "convolution", "normalization", "elementwise", "reduction",
       "copy", "communication", "indexing", "optimizer", "sorting", "quantization", "routing",
       "pooling", "recurrent", "loss"});
  static_assert(kNames.size() == static_cast<std::size_t>(kLoss) + 1);
  return kNames[static_cast<std::size_t>(category)];
}

Category CategoryOfOperator(std::string_view name) {
  if (OperationOf(name) == Operation::kReduction) return kReduction;
  if (name.starts_with(kAten)) return CategoryOfAten(name.substr(kAten.size()));
  if (IsFromInductor(name)) return CategoryOfInductorKernel(name);
  // Autograd's own nodes, such as MmBackward0, only call other operators.
  if (name.starts_with("autograd::") || (Contains(name, "Backward") && IsDigit(name.back())))
    return kOther;
  constexpr std::string_view kCppNode = "torch::autograd::CppNode";
  return CategoryOfWords(
      SpacedWords(name.substr(name.starts_with(kCppNode) ? kCppNode.size() : 0)));
}

Category CategoryOfKernel(std::string_view name) {
  if (IsFromInductor(name)) return CategoryOfInductorKernel(name);
  // Tensile's names list hundreds of settings, whose letters spell anything.
  if (Contains(name, "Cijk_")) return kMatmul;
  return CategoryOfWords(SpacedWords(TellingKernelName(name)));
}

bool IsPrimitiveOperator(std::string_view name) { return name.starts_with(kAten); }

}  // namespace stepscope
