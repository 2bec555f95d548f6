#pragma once

#include <array>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/string_pool.h"
#include "trace/form.h"

namespace stepscope {

// A Form as the file spells it, packed into one string so that equal ones are found by hashing.
class RawFormWriter {
 public:
  void Clear() { packed_.clear(); }
  // `value` is empty for the types whose values are the event's own.
  void AddArg(std::string_view key, ArgType type, std::string_view value);
  // Call last.
  std::string_view Finish(char phase, std::string_view name, std::string_view category,
                          std::string_view process, std::string_view thread);

 private:
  void AddText(std::string_view text);

  std::string packed_;
};

struct RawArg {
  std::string_view key;
  ArgType type = ArgType::kText;
  std::string_view value;
};

struct RawForm {
  static RawForm Unpack(std::string_view packed);

  // Empty if absent or null.
  [[nodiscard]] std::string_view ArgValue(std::string_view key) const;

  char phase = 0;
  std::string_view name;
  std::string_view category;
  std::string_view process;
  std::string_view thread;
  std::vector<RawArg> args;
  std::size_t bytes = 0;  // When packed.
};

using RawFormId = StringId;

// The packed forms of one file, shared by the threads that scan it. Ids depend on their timing.
class RawForms {
 public:
  RawFormId Intern(std::string_view packed);
  RawForm Get(RawFormId id);

 private:
  // With one lock, threads would queue for it in a file whose events rarely repeat.
  static constexpr RawFormId kShards = 32;
  struct alignas(64) Shard {
    std::mutex mutex;
    StringPool pool;
  };

  std::array<Shard, kShards> shards_;
};

}  // namespace stepscope
