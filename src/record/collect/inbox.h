#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>

#include "process/descriptor.h"
#include "record/segment.h"

namespace stepscope {

struct Arrival {
  pid_t pid = 0;
  std::shared_ptr<const SegmentHeader> segment;
};

// Receives the segments of a job's processes. Its socket is abstract, so it leaves no file.
class Inbox {
 public:
  explicit Inbox(std::size_t chunks);

  [[nodiscard]] const std::string& name() const { return name_; }
  // Null if none is waiting. Only our own user is heard, unless that is root.
  [[nodiscard]] std::optional<Arrival> Receive() const;

 private:
  [[nodiscard]] std::shared_ptr<const SegmentHeader> Map(const Descriptor& memory) const;

  std::size_t bytes_;
  std::string name_;
  Descriptor socket_;
};

}  // namespace stepscope
