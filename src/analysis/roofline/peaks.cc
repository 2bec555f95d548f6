#include "analysis/roofline/peaks.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace stepscope {
namespace {

constexpr std::string_view kPyTorch = "PyTorch, torch/_inductor/analysis/device_info.py";
constexpr std::string_view kBook = "Stas Bekman, Machine Learning Engineering, compute/accelerator";
constexpr std::string_view kBoth =
    "PyTorch's device_info.py, and Bekman's Machine Learning Engineering";

// The first that fits a device's name is taken. An MI250 shows each of its two dies as a device.
constexpr std::array<GpuPart, 17> kParts = {{
    {"V100", "v100 sxm", 7.8, 15.7, 0, 125, 0, 900, kBook},
    {"A100-40GB", "a100 40gb", 19.5, 19.5, 156, 312, 0, 1555, kBoth},
    {"A100-80GB-PCIe", "a100 pcie", 19.5, 19.5, 156, 312, 0, 1935, kBoth},
    {"A100-80GB", "a100 80gb", 19.5, 19.5, 156, 312, 0, 2039, kBoth},
    {"A100", "a100", 19.5, 19.5, 156, 312, 0, 0, kPyTorch},
    {"L40S", "l40s", 0, 91.6, 183, 362, 733, 864, kBook},
    {"H100-PCIe", "h100 pcie", 0, 51, 378, 756, 1513, 2000, kBook},
    {"H100", "h100", 67, 67, 494.5, 989, 1979, 3350, kBoth},
    {"H200", "h200", 67, 67, 494.5, 989, 1979, 4800, kBoth},
    {"B200", "b200", 0, 0, 1125, 2250, 4500, 8000, kBook},
    {"MI210", "mi210", 45.3, 45.3, 0, 181, 0, 1600, kPyTorch},
    {"MI250X", "mi250x", 23.95, 23.95, 0, 191.5, 0, 1640, kBook},
    {"MI250", "mi250", 22.65, 22.65, 0, 181, 0, 1640, kBook},
    {"MI300A", "mi300a", 0, 122.6, 490.3, 980.6, 1961.2, 5300, kPyTorch},
    {"MI300X", "mi300x", 0, 163.4, 653.7, 1307.4, 2614.9, 5300, kBoth},
    {"MI325X", "mi325x", 0, 163.4, 653.7, 1307.4, 2614.9, 6000, kBook},
    {"MI350X", "mi350x", 0, 144.2, 0, 2309.6, 4614, 8000, kPyTorch},
}};

const GpuPart* PartOf(const Device& device) {
  const std::string name = Lowercase(device.name);
  // Variants with other rates, and slices of a part.
  if (ContainsAny(name, {"nvl", "mig", "gb200", "v100s", "rtx"})) return nullptr;
  const auto* part = std::ranges::find_if(kParts, [&](const GpuPart& candidate) {
    return std::ranges::all_of(Split(candidate.words, ' '),
                               [&](std::string_view word) { return Contains(name, word); });
  });
  return part == kParts.end() ? nullptr : part;
}

std::optional<double> Known(double rate, double unit) {
  return rate > 0 ? std::optional(rate * unit) : std::nullopt;
}

}  // namespace

std::span<const GpuPart> GpuParts() { return kParts; }

const GpuPart& FindGpuPart(std::string_view name) {
  std::vector<std::string> names;
  for (const GpuPart& part : kParts) {
    if (Lowercase(part.name) == Lowercase(name)) return part;
    names.emplace_back(part.name);
  }
  throw UsageError(fmt::format(
      "There are no peak rates for \"{}\". Choose from {}, or give --peak-tflops and --peak-gbps.",
      name, Join(names, ", ")));
}

void SetPeaks(Query& query, std::string_view gpu, std::optional<double> tflops,
              std::optional<double> gbps) {
  if (!(tflops.value_or(1) > 0 && gbps.value_or(1) > 0))
    throw UsageError("A peak rate must be above 0.");
  if (!gpu.empty()) query.gpu = FindGpuPart(gpu).name;
  if (tflops) query.peak_flops = *tflops * 1e12;
  if (gbps) query.peak_bandwidth = *gbps * 1e9;
}

Peaks::Peaks(const TraceInfo& info, const Query& query) : query_(query) {
  if (info.devices.empty()) return;
  part_ = query.gpu.empty() ? PartOf(info.devices[0]) : &FindGpuPart(query.gpu);
  if (query.gpu.empty() && std::ranges::any_of(info.devices, [&](const Device& device) {
        return PartOf(device) != part_;
      }))
    part_ = nullptr;
}

std::optional<double> Peaks::Flops(std::string_view dtype, bool on_matrix_cores) const {
  if (query_.peak_flops || part_ == nullptr) return query_.peak_flops;
  const double rate = dtype == "float64"           ? part_->float64
                      : !on_matrix_cores           ? part_->float32
                      : dtype == "float32"         ? std::max(part_->tensor_float32, part_->float32)
                      : dtype.ends_with("float16") ? part_->float16
                      : dtype == "float8"          ? part_->float8
                                                   : 0;
  return Known(rate, 1e12);
}

std::optional<double> Peaks::Bandwidth() const {
  return query_.peak_bandwidth || part_ == nullptr ? query_.peak_bandwidth
                                                   : Known(part_->bandwidth, 1e9);
}

}  // namespace stepscope
