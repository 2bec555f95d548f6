// fuzz --target=NAME [--write-seeds=FOLDER] [libFuzzer's flags, folders and files]
//
// One program serves all targets, to be linked once. libFuzzer passes over flags with two dashes.

#include <fmt/format.h>

#include <fstream>
#include <span>

#include "target.h"

namespace stepscope {
namespace {

FuzzTarget chosen;

std::string_view Flag(std::span<char*> arguments, std::string_view prefix) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(prefix)) return argument.substr(prefix.size());
  }
  return {};
}

void Start(std::span<char*> arguments) {
  std::string names;
  for (const FuzzTarget& target :
       {TraceTarget(), DigestTarget(), KinetoTarget(), DynoTarget(), RingTarget(), NsightTarget(),
        SnapshotTarget(), RocprofTarget(), DumpTarget(), ArchiveTarget(), HistoryTarget(),
        PartsTarget(), ReplayTarget()}) {
    if (target.name == Flag(arguments, "--target=")) chosen = target;
    names += fmt::format(" {}", target.name);
  }
  if (chosen.name.empty()) {
    fmt::print(stderr, "Give --target=NAME, one of:{}\n", names);
    std::exit(2);
  }
  const std::string_view folder = Flag(arguments, "--write-seeds=");
  if (folder.empty()) return;
  int count = 0;
  for (const std::string& seed : chosen.seeds()) {
    std::ofstream file(fmt::format("{}/seed-{:03}", folder, count++), std::ios::binary);
    Check(static_cast<bool>(file << seed), "the seeds' folder can be written", folder);
  }
}

}  // namespace
}  // namespace stepscope

extern "C" {

std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t room);

int LLVMFuzzerInitialize(int* count, char*** arguments) {
  stepscope::Start({*arguments, static_cast<std::size_t>(*count)});
  return 0;
}

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  stepscope::chosen.run({data, size});
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t room, unsigned seed) {
  stepscope::Random random(seed);
  if (stepscope::chosen.mutate == nullptr || size == 0 || random() % 3 == 0)
    return LLVMFuzzerMutate(data, size, room);
  std::string input(data, size);
  stepscope::chosen.mutate(input, random);
  return input.empty() ? size : input.copy(data, room);
}

}  // extern "C"
