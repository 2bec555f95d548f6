#include "read/read_trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <span>
#include <vector>

#include "read/c10d/dump_reader.h"
#include "read/foreign/foreign_formats.h"
#include "read/kineto/kineto_reader.h"
#include "read/nsight/nsight_reader.h"
#include "read/packed_folder.h"
#include "read/pickle/pickle_reader.h"
#include "read/rocprof/csv_sets.h"
#include "read/rocprof/rocprof_readers.h"
#include "read/snapshot/snapshot_reader.h"
#include "read/sqlite/sqlite_reader.h"

namespace stepscope {
namespace {

std::vector<Trace> ReadAnyPickle(FileReading& reading) {
  static const std::vector<PickledFormat> kFormats = {MemorySnapshotFormat(), PickledDumpFormat()};
  return ReadPickled(reading, kFormats);
}

// Asked in this order.
std::span<const Reader> Readers() {
  static const std::array kReaders = {
      SqliteReader(),      NsightReportReader(), JsonDumpReader(),
      RocprofJsonReader(), KinetoReader(),       Reader{IsPickle, ReadAnyPickle},
      RocprofCsvReader(),
  };
  return kReaders;
}

std::unique_ptr<Source> OpenFileOrEntry(const std::string& path, Progress* progress) {
  const auto location = path == "-" ? std::nullopt : PackedFolder::Above(path);
  if (!location) return OpenFile(path, progress);
  const auto& entries = location->folder->List().entries;
  const auto entry = entries.find(location->inner);
  if (entry == entries.end()) throw Error("is not in its archive. Check the path.");
  return location->folder->Open(entry->second, progress);
}

const Reader& ReaderOf(std::string_view head, const std::string& name) {
  RefuseForeignByHead(head);
  for (const Reader& reader : Readers()) {
    if (reader.recognises(head)) return reader;
  }
  RefuseForeignByName(name);
  throw Error(
      "is in no format that Stepscope reads. Pass a trace from torch.profiler, an SQLite "
      "export of Nsight Systems, "
      "rocprofv3's JSON or CSV, a CUDA memory snapshot or c10d's flight-recorder dumps.");
}

std::vector<Trace> WithPlacesInFile(std::vector<Trace> traces) {
  for (std::size_t place = 0; place < traces.size(); ++place) {
    traces[place].info.place_in_file = place;
    traces[place].info.shares_file = traces.size() > 1;
  }
  return traces;
}

// The one format that spreads a trace over several files.
std::vector<Trace> ReadCsvSet(const std::string& path, const std::string& name,
                              const ReadOptions& options) {
  bool looks_like_trace = false;
  const auto open = [&](const std::string& file) {
    return OpenFileOrEntry(file, options.progress);
  };
  try {
    return WithPlacesInFile(
        ReadRocprofCsvSet(CsvSetOf(path), open, name, options, looks_like_trace));
  } catch (const ForeignFormat& error) {
    throw UnreadableTrace(fmt::format("{} {}", name, error.what()), looks_like_trace, true);
  } catch (const Error& error) {
    throw UnreadableTrace(fmt::format("{} {}", name, error.what()), looks_like_trace);
  }
}

struct UnfinishedTraces {
  void Finish(Trace& trace) const {
    try {
      if (finish) finish(trace);
    } catch (const Error& error) {
      throw UnreadableTrace(fmt::format("{} {}", trace.info.file, error.what()), true);
    }
  }

  std::vector<Trace> FinishAll() && {
    for (Trace& trace : traces) Finish(trace);
    return std::move(traces);
  }

  std::vector<Trace> traces;
  std::function<void(Trace&)> finish;
};

UnfinishedTraces ReadSource(std::unique_ptr<Source> source, const std::string& name,
                            const std::string& disk_path, const ReadOptions& options) {
  bool looks_like_trace = false;
  const Source& stored = *source;
  Decoded decoded;
  try {
    decoded = Decode(std::move(source));
    if (IsArchive(decoded.head)) {
      looks_like_trace = true;
      throw Error(
          "is an archive, which cannot be read through a pipe or a URL, or inside another archive. "
          "Unpack it first, or pass it as a file on a disk.");
    }
    FileReading reading{*decoded.source, name, options, looks_like_trace, disk_path};
    std::vector<Trace> traces = WithPlacesInFile(ReaderOf(decoded.head, name).read(reading));
    return {std::move(traces), std::move(reading.finish)};
  } catch (const ForeignFormat& error) {
    throw UnreadableTrace(fmt::format("{} {}", name, error.what()), true, true);
  } catch (const ExpansionError& error) {
    throw UnreadableTrace(fmt::format("{} {}", name, error.what()), true);
  } catch (const Error& error) {
    // What an archive could not unpack may be a trace, whatever its name.
    const bool is_damaged = decoded.source != nullptr && !stored.Fault().empty();
    throw UnreadableTrace(fmt::format("{} {}", name, error.what()), looks_like_trace || is_damaged);
  }
}

UnfinishedTraces ReadPath(const std::string& path, const ReadOptions& options,
                          const std::string& from_folder) {
  const std::string full =
      from_folder.empty() || path.starts_with('/') ? path : from_folder + '/' + path;
  if (IsOfCsvSet(full)) return {ReadCsvSet(full, path, options)};
  std::unique_ptr<Source> source;
  try {
    source = OpenFileOrEntry(full, options.progress);
  } catch (const Error& error) {
    throw UnreadableTrace(
        fmt::format("{} {}{}", path, error.what(),
                    from_folder.empty() ? "" : " Every worker must see it at the same path."),
        true);
  }
  try {
    std::error_code ignored;
    const bool is_on_disk = path != "-" && std::filesystem::is_regular_file(full, ignored);
    return ReadSource(std::move(source), path == "-" ? std::string(kStandardInputName) : path,
                      is_on_disk ? full : "", options);
  } catch (const UnreadableTrace&) {
    // FindFiles lists a damaged archive beside its entries, to stand for what is lost.
    const auto folder = PackedFolder::At(full);
    if (folder == nullptr || folder->List().fault.empty()) throw;
    throw UnreadableTrace(fmt::format("{} {}", path, folder->List().fault), true);
  }
}

}  // namespace

std::vector<Trace> ReadTraces(std::unique_ptr<Source> source, const std::string& name,
                              const ReadOptions& options) {
  return ReadSource(std::move(source), name, "", options).FinishAll();
}

std::vector<Trace> ReadTraces(const std::string& path, const ReadOptions& options,
                              const std::string& from_folder) {
  return ReadPath(path, options, from_folder).FinishAll();
}

void ForEachTrace(const std::string& path, const ReadOptions& options,
                  const std::function<void(const Trace&)>& visit) {
  UnfinishedTraces file = ReadPath(path, options, "");
  for (Trace& waiting : file.traces) {
    Trace trace = std::move(waiting);
    file.Finish(trace);
    visit(trace);
  }
}

}  // namespace stepscope
