#include "read/dialect/names.h"

#include "base/text.h"
#include "read/dialect/job_signs.h"

namespace stepscope {

std::optional<std::int64_t> StepNumberIn(std::string_view mark) {
  return ParseInteger(mark.substr(mark.find('#') + 1));
}

std::string_view ModuleName(std::string_view event) {
  const std::size_t colon = event.find(": ");
  return colon == std::string_view::npos ? event : event.substr(colon + 2);
}

std::string WithoutAddress(std::string_view name) {
  const std::string head(name.substr(0, name.find(" at 0x")));
  return head.size() < name.size() && name.ends_with('>') ? head + '>' : head;
}

std::string WithoutLine(std::string_view function) {
  const std::size_t close = function.rfind("): ");
  const std::size_t open = function.rfind('(', close);
  if (close == std::string_view::npos || open == std::string_view::npos ||
      function.find_first_not_of("0123456789", open + 1) != close)
    return std::string(function);
  return std::string(function.substr(0, open)).append(function.substr(close + 1));
}

bool IsCounter(std::string_view key) { return Contains(key, "__"); }

double FlopsPer(std::string_view counter) {
  if (!Contains(counter, "sass_thread_inst_executed_op_") || !counter.ends_with("_pred_on.sum"))
    return 0;
  if (ContainsAny(counter, {"op_dfma", "op_ffma", "op_hfma"})) return 2;
  return ContainsAny(counter, {"op_dadd", "op_fadd", "op_hadd", "op_dmul", "op_fmul", "op_hmul"})
             ? 1
             : 0;
}

WhyBlocked WhyItBlocks(std::string_view op) {
  if (ContainsAny(op, {"Malloc", "Free"})) return WhyBlocked::kAllocates;
  if (Contains(op, "Synchronize")) return WhyBlocked::kSynchronizes;
  return IsAnyOf(op, {"aten::to", "aten::copy_", "aten::_to_copy"}) ? WhyBlocked::kCopies
                                                                    : WhyBlocked::kNeedsValue;
}

std::string_view TodaysCategory(Kind kind, std::string_view category) {
  if (kind == Kind::kOperator) return "cpu_op";
  if (kind == Kind::kMemory) return "cpu_instant_event";
  if (category == "Runtime") return "cuda_runtime";
  if (category == "Kernel") return "kernel";
  return category == "Memcpy" ? "gpu_memcpy" : category == "Memset" ? "gpu_memset" : category;
}

std::string_view BareStream(std::string_view thread) {
  constexpr std::string_view kPrefix = "stream ";
  return thread.starts_with(kPrefix) ? thread.substr(kPrefix.size()) : thread;
}

bool WrapsBackwardNode(std::string_view op) { return op.starts_with("autograd::engine::"); }

bool PicksAnIndex(std::string_view op) { return op == "aten::select"; }

bool Assigns(std::string_view op) { return IsAnyOf(op, {"aten::copy_", "aten::fill_"}); }

bool StoresAGradient(std::string_view op) { return op.ends_with("::AccumulateGrad"); }

bool SpreadsAGradient(std::string_view op) {
  return op.ends_with("SelectBackward0") || op.ends_with("SliceBackward0");
}

bool MayBeAutogradFunction(std::string_view op) {
  return !Contains(op, "::") && TechniqueShownBy(Kind::kOperator, op) != Technique::kCompiles;
}

bool WrapsAnyCollective(std::string_view op) { return op == "record_param_comms"; }

}  // namespace stepscope
