#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "analysis/query.h"
#include "trace/trace_info.h"

namespace stepscope {

// A part's nominal rates: dense TFLOP/s, and GB/s of memory bandwidth. 0 if unknown or unsupported.
struct GpuPart {
  std::string_view name;   // For --gpu.
  std::string_view words;  // All of these are in the name that the driver reports.
  double float64, float32, tensor_float32, float16, float8;
  double bandwidth;
  std::string_view source;
};

[[nodiscard]] std::span<const GpuPart> GpuParts();
// Throws UsageError, listing the parts.
[[nodiscard]] const GpuPart& FindGpuPart(std::string_view name);

// From the options of the same names, in their units. Throws UsageError.
void SetPeaks(Query& query, std::string_view gpu, std::optional<double> tflops,
              std::optional<double> gbps);

// The rates to judge a trace's work by: the user's, else those of its devices' part.
class Peaks {
 public:
  Peaks(const TraceInfo& info, const Query& query);

  [[nodiscard]] const GpuPart* part() const { return part_; }
  [[nodiscard]] std::optional<double> Flops(std::string_view dtype, bool on_matrix_cores) const;
  [[nodiscard]] std::optional<double> Bandwidth() const;

 private:
  const Query& query_;
  const GpuPart* part_ = nullptr;
};

}  // namespace stepscope
