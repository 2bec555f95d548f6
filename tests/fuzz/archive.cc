// A tar or zip archive, read as a folder in one pass and then entry by entry.

#include <archive.h>
#include <archive_entry.h>

#include "parts.h"
#include "scratch.h"
#include "support.h"
#include "target.h"
#include "traces.h"
#include "workspace/load.h"

namespace stepscope {
namespace {

void RunArchive(std::string_view input) {
  const std::string path = WriteScratchFile("run.tar", input);
  const std::array tables = {&FindTable("traces")};
  try {
    static_cast<void>(Load({path}, {}, tables, {}));
    std::vector<Warning> warnings;
    for (const Candidate& file : FindFiles({path}, warnings)) {
      Check(file.path.starts_with(path) && file.path.find("/../") == std::string::npos,
            "no entry leads out of its archive", file.path);
      static_cast<void>(
          OutcomeOf(file, [&] { return MakeDigests(ReadTraces(file.path, {}), {}, {}, 1); }));
    }
  } catch (const Error&) {
    return;
  }
}

std::string PackedSeed(int (*set_format)(archive*)) {
  const auto trace = [](int rank) { return TraceText().Rank(rank).Op("aten::mm", 1, 9).Text(); };
  const std::vector<std::pair<std::string, std::string>> files = {
      {"run/rank0.json", trace(0)},
      {"./run/../rank1.json.gz", InGzipParts(trace(1), 100)},
      {"amd/7_kernel_trace.csv",
       "Agent_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp\n1,gemm,2,50,90\n"},
      {"__MACOSX/._rank0.json", "x"}};
  std::string bytes(std::size_t{16} << 10, '\0');
  std::size_t size = 0;
  const std::unique_ptr<archive, int (*)(archive*)> out(archive_write_new(), archive_write_free);
  set_format(out.get());
  archive_write_set_bytes_in_last_block(out.get(), 1);
  archive_write_open_memory(out.get(), bytes.data(), bytes.size(), &size);
  for (const auto& [name, content] : files) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_size(entry.get(), std::ssize(content));
    archive_write_header(out.get(), entry.get());
    archive_write_data(out.get(), content.data(), content.size());
  }
  Check(archive_write_close(out.get()) == ARCHIVE_OK, "a seed can be packed");
  return bytes.substr(0, size);
}

std::vector<std::string> ArchiveSeeds() {
  const std::string tar = PackedSeed(archive_write_set_format_ustar);
  return {tar, InGzipParts(tar, 2000), PackedSeed(archive_write_set_format_zip)};
}

}  // namespace

FuzzTarget ArchiveTarget() { return {"archive", RunArchive, ArchiveSeeds}; }

}  // namespace stepscope
