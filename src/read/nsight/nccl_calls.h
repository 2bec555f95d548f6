#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/time.h"
#include "read/model/event_writer.h"
#include "read/sqlite/sqlite_database.h"

namespace stepscope {

// What NCCL attaches to one of its ranges. Ranks count within the communicator.
struct NcclPayload {
  std::optional<std::int64_t> communicator;
  std::optional<std::int64_t> bytes;
  std::optional<std::int64_t> peer;
  std::optional<std::int64_t> size;  // These two come with a communicator's beginning and end.
  std::optional<std::int64_t> rank;
};

// Decodes payloads by the schemas that the export lists.
class NcclPayloads {
 public:
  explicit NcclPayloads(SqliteDatabase& database);

  // Tells nothing unless the blob agrees with its schema.
  [[nodiscard]] NcclPayload Decode(std::string_view blob) const;

 private:
  struct Field {
    std::optional<std::int64_t> NcclPayload::*member;
    std::size_t offset;
    std::size_t width;
  };
  // By domain and schema, and then by name, since each process lists its schemas again.
  std::map<std::pair<std::int64_t, std::int64_t>, std::map<std::string, Field>> schemas_;
};

// One process's calls of NCCL, and the kernels that carry them out.
class NcclCalls {
 public:
  struct Membership {
    std::int64_t size = 0;
    std::int64_t rank = 0;
  };

  // Whether the range asks for communication, or groups such requests.
  [[nodiscard]] static bool IsRequest(std::string_view range);

  // First all ranges, in any order; then Group; then all launches; then the kernels.
  void AddRange(std::string_view range, std::int64_t thread, Interval span,
                const NcclPayload& payload);
  void Group();
  void AddLaunch(std::int64_t thread, Nanos start, std::int64_t correlation);
  // A number that equal requests share, or 0 if the launch carries out none.
  [[nodiscard]] std::int64_t RequestOf(std::int64_t correlation) const;
  // Adds its arguments to the next form.
  void Describe(std::int64_t request, EventWriter& out) const;

  // In its largest communicator, which is taken to be the whole job.
  [[nodiscard]] std::optional<Membership> World() const;

 private:
  struct Call {
    std::int64_t thread = 0;
    Interval span;
    std::string_view op;  // Or the start or end of a group.
    NcclPayload payload;
  };
  struct Request {
    auto operator<=>(const Request&) const = default;

    std::string_view op;
    std::optional<std::int64_t> communicator;
    std::optional<std::int64_t> bytes;
    std::optional<std::int64_t> size;
    std::optional<std::int64_t> peer;
  };
  struct Window {
    Nanos end = 0;
    std::int64_t request = 0;
  };

  [[nodiscard]] Request Merge(std::span<const Call> calls) const;

  std::vector<Call> calls_;
  std::map<std::int64_t, Membership> communicators_;
  std::vector<Request> requests_{1};
  std::map<std::pair<std::int64_t, Nanos>, Window> windows_;  // By thread and start.
  std::unordered_map<std::int64_t, std::int64_t> request_of_launch_;
};

}  // namespace stepscope
