#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/string_pool.h"
#include "read/options.h"
#include "trace/trace.h"

namespace stepscope {

// What rocprofv3 recorded of one process, whether it came as JSON or as CSV.
struct RocprofRecords {
  struct Timed {
    Nanos start = 0;
    Nanos end = 0;
    std::int64_t correlation = 0;
    StringId name = 0;  // A copy's is its direction.
  };
  struct Kernel : Timed {
    std::int64_t agent = 0;
    std::int64_t queue = 0;
    std::optional<std::int64_t> stream;
    std::array<std::uint32_t, 3> grid{};  // In work-items. 0 if unknown.
    std::array<std::uint32_t, 3> workgroup{};
    std::optional<std::int64_t> shared_bytes;
  };
  struct Copy : Timed {
    std::int64_t from_agent = 0;
    std::int64_t to_agent = 0;
    std::optional<std::int64_t> stream;
    std::optional<std::int64_t> bytes;
  };
  enum class Domain : std::uint8_t { kHip, kMarker, kRccl };
  struct Call : Timed {
    Domain domain = Domain::kHip;
    std::int64_t thread = 0;
  };
  struct Gpu {
    std::int64_t index = 0;  // Among the host's GPUs.
    std::string name;
    std::optional<std::int64_t> compute_units;
    std::optional<std::int64_t> gfx_version;
  };

  // Null for the domains that are not read, such as HSA.
  [[nodiscard]] static std::optional<Domain> DomainNamed(std::string_view name);
  [[nodiscard]] bool empty() const { return kernels.empty() && copies.empty() && calls.empty(); }

  StringPool names;
  std::vector<Kernel> kernels;
  std::vector<Copy> copies;
  std::vector<Call> calls;
  std::map<std::int64_t, Gpu> gpus;  // By agent.
  std::string process;
  std::string host;
};

// What could not be read of a file, or of a set of files.
struct RocprofLosses {
  void Skip(std::string_view where) {
    if (unreadable++ == 0) first_unreadable = where;
  }

  std::int64_t unreadable = 0;
  std::string first_unreadable;
  std::string cut;        // What ends early.
  std::string oversized;  // What holds a value beyond the limit.
  std::string fault;      // Of the compressed stream.
  bool has_trailing_data = false;
};

// A whole number that is not negative. Also from "12.0", as pandas writes it.
[[nodiscard]] std::optional<std::int64_t> ParseRocprofCount(std::string_view text);

// A trace for each process that has records. Throws Error if none has.
[[nodiscard]] std::vector<Trace> BuildRocprofTraces(std::vector<RocprofRecords> processes,
                                                    const RocprofLosses& losses,
                                                    const std::string& file,
                                                    const ReadOptions& options);

}  // namespace stepscope
