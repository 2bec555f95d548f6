#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace stepscope {

using Random = std::minstd_rand;

// One parser under the fuzzer.
struct FuzzTarget {
  std::string_view name;
  // Aborts if a promise is broken. Only the refusals that the parser documents may be caught.
  void (*run)(std::string_view input);
  std::vector<std::string> (*seeds)();
  // Optional. A change that keeps the input well formed, which libFuzzer's own seldom do.
  void (*mutate)(std::string& input, Random& random) = nullptr;
};

// Each is in the file of its name.
FuzzTarget TraceTarget();
FuzzTarget DigestTarget();
FuzzTarget KinetoTarget();
FuzzTarget DynoTarget();
FuzzTarget DumpTarget();
FuzzTarget RingTarget();
FuzzTarget NsightTarget();
FuzzTarget SnapshotTarget();
FuzzTarget RocprofTarget();
FuzzTarget ArchiveTarget();
FuzzTarget HistoryTarget();
FuzzTarget PartsTarget();
FuzzTarget ReplayTarget();

void Check(bool holds, std::string_view promise, std::string_view evidence = "");
// By a parser that is not ours.
void CheckJson(std::string_view text);

// Small, or at the edge of some integer type or limit.
std::int64_t EdgyNumber(Random& random);
std::string LittleEndian(std::uint64_t number, std::size_t size);
// Replaces one of ArchiveWriter's numbers, whatever its length.
void MutatePackedNumber(std::string& input, Random& random);
// Changes a value, or moves or repeats a line.
void MutateJson(std::string& text, Random& random);

}  // namespace stepscope
