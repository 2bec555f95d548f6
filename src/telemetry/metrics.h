#pragma once

#include <string_view>

namespace stepscope {

// A public quantity. Renaming one breaks users' dashboards. docs/telemetry.md lists them all.
struct Metric {
  // How it is drawn in a capture's timeline; not at all without a name.
  struct Line {
    std::string_view name;
    std::string_view unit;
    double scale = 1;
  };

  std::string_view name;  // A counter's ends in "_total".
  std::string_view unit;  // In UCUM, for OTLP.
  std::string_view help;
  Line line;
  std::string_view part_label;  // For a metric that a device reports in parts.

  [[nodiscard]] bool IsCounter() const { return name.ends_with("_total"); }
  [[nodiscard]] std::string_view Stem() const {
    return IsCounter() ? name.substr(0, name.rfind('_')) : name;
  }
};

namespace metric {

inline constexpr Metric kCpuTime{
    "cpu_seconds_total", "s", "Time of all CPUs, by mode.", {}, "mode"};
inline constexpr Metric kCpuUtilization{
    "cpu_utilization_ratio", "1", "Share of CPU time spent working.", {"CPU", "%", 100}};
inline constexpr Metric kInstructions{"cpu_instructions_total",
                                      "{instruction}",
                                      "Instructions retired by all CPUs.",
                                      {"CPU instructions", "G/s", 1e-9}};
inline constexpr Metric kCycles{"cpu_cycles_total",
                                "{cycle}",
                                "Cycles of all CPUs while not halted.",
                                {"CPU cycles", "G/s", 1e-9}};

inline constexpr Metric kMemoryUsed{"memory_used_bytes",
                                    "By",
                                    "Memory that is not available to new work.",
                                    {"Memory used", "GB", 1e-9}};
inline constexpr Metric kMemorySize{"memory_size_bytes", "By", "All usable memory."};

inline constexpr Metric kDiskRead{
    "disk_read_bytes_total", "By", "Data read from a disk.", {"Disk read", "MB/s", 1e-6}};
inline constexpr Metric kDiskWritten{
    "disk_written_bytes_total", "By", "Data written to a disk.", {"Disk written", "MB/s", 1e-6}};
inline constexpr Metric kDiskBusy{"disk_busy_seconds_total", "s", "Time with a request in flight."};

inline constexpr Metric kNetworkReceived{"network_received_bytes_total",
                                         "By",
                                         "Data received by an interface.",
                                         {"Network received", "MB/s", 1e-6}};
inline constexpr Metric kNetworkSent{
    "network_sent_bytes_total", "By", "Data sent by an interface.", {"Network sent", "MB/s", 1e-6}};
inline constexpr Metric kNetworkPackets{
    "network_packets_total", "{packet}", "Packets, by direction.", {}, "direction"};
inline constexpr Metric kNetworkErrors{
    "network_errors_total", "{packet}", "Faulty packets, by direction.", {}, "direction"};
inline constexpr Metric kNetworkDrops{
    "network_drops_total", "{packet}", "Dropped packets, by direction.", {}, "direction"};

inline constexpr Metric kRdmaReceived{"rdma_received_bytes_total",
                                      "By",
                                      "Data received by an RDMA port.",
                                      {"RDMA received", "MB/s", 1e-6}};
inline constexpr Metric kRdmaSent{
    "rdma_sent_bytes_total", "By", "Data sent by an RDMA port.", {"RDMA sent", "MB/s", 1e-6}};
inline constexpr Metric kRdmaErrors{"rdma_errors_total", "{packet}", "Faulty packets received."};
inline constexpr Metric kRdmaDrops{"rdma_drops_total", "{packet}",
                                   "Outgoing packets that were discarded."};

inline constexpr Metric kGpuUtilization{"gpu_utilization_ratio",
                                        "1",
                                        "Share of time with a kernel running.",
                                        {"utilisation", "%", 100}};
inline constexpr Metric kGpuMemoryBusy{"gpu_memory_busy_ratio", "1",
                                       "Share of time spent reading or writing GPU memory."};
inline constexpr Metric kGpuMemoryUsed{
    "gpu_memory_used_bytes", "By", "Allocated GPU memory.", {"memory used", "GB", 1e-9}};
inline constexpr Metric kGpuMemorySize{"gpu_memory_size_bytes", "By", "All GPU memory."};
inline constexpr Metric kGpuPower{"gpu_power_watts", "W", "Power drawn.", {"power", "W"}};
inline constexpr Metric kGpuPowerLimit{"gpu_power_limit_watts", "W", "The power limit in force."};
inline constexpr Metric kGpuTemperature{
    "gpu_temperature_celsius", "Cel", "Temperature of the die.", {"temperature", "°C"}};
inline constexpr Metric kGpuClock{
    "gpu_clock_hertz", "Hz", "Clock of the compute units.", {"clock", "MHz", 1e-6}};
inline constexpr Metric kGpuMemoryClock{"gpu_memory_clock_hertz", "Hz", "Clock of the memory."};
inline constexpr Metric kGpuThrottled{"gpu_throttled",
                                      "",
                                      "1 while the clock is held down, by reason.",
                                      {"throttled by", "on"},
                                      "reason"};
inline constexpr Metric kGpuSmActive{
    "gpu_sm_active_ratio", "1", "Share of SMs that were busy.", {"SM activity", "%", 100}};
inline constexpr Metric kGpuSmOccupancy{"gpu_sm_occupancy_ratio",
                                        "1",
                                        "Active warps as a share of the most possible.",
                                        {"SM occupancy", "%", 100}};
inline constexpr Metric kGpuPipeActive{"gpu_pipe_active_ratio",
                                       "1",
                                       "Share of time that an arithmetic pipe was busy.",
                                       {"pipe", "%", 100},
                                       "pipe"};
inline constexpr Metric kGpuMemoryBandwidth{"gpu_memory_bandwidth_ratio",
                                            "1",
                                            "Share of the peak memory bandwidth in use.",
                                            {"memory bandwidth", "%", 100}};
inline constexpr Metric kGpuPcie{"gpu_pcie_bytes_per_second",
                                 "By/s",
                                 "PCIe traffic, by direction.",
                                 {"PCIe", "MB/s", 1e-6},
                                 "direction"};
inline constexpr Metric kGpuNvlink{"gpu_nvlink_bytes_per_second",
                                   "By/s",
                                   "NVLink traffic, by direction.",
                                   {"NVLink", "MB/s", 1e-6},
                                   "direction"};

inline constexpr Metric kJobSteps{"job_steps_total", "{step}", "Steps that have ended."};
inline constexpr Metric kJobStepTime{"job_step_seconds", "s", "The median of the last 32 steps."};
inline constexpr Metric kJobStepAge{"job_step_age_seconds", "s", "Time since the last step ended."};
inline constexpr Metric kJobSlowSteps{"job_slow_steps_total", "{step}",
                                      "Steps that took far longer than usual."};
inline constexpr Metric kJobStalled{"job_stalled", "{stall}",
                                    "1 while it is far too long without a step or work."};
inline constexpr Metric kJobMemory{"job_memory_bytes", "By",
                                   "Resident memory, without files and shared memory."};
inline constexpr Metric kJobFinding{"job_finding", "{finding}",
                                    "1 for the top finding in the latest steps."};
inline constexpr Metric kJobFindingShare{"job_finding_ratio", "1",
                                         "Share of the step that the top finding's cure saves."};

}  // namespace metric

}  // namespace stepscope
