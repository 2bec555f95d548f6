#include "analysis/digest_bytes.h"

#include <fmt/format.h>

#include "analysis/catalogue.h"
#include "analysis/diff/step_totals.h"
#include "base/archive.h"
#include "base/version.h"
#include "read/limits.h"

namespace stepscope {

// What a run sets later is left out.
void Members(auto& archive, Interval& span) { archive(span.start, span.end); }
void Members(auto& archive, Defect& defect) {
  archive(defect.kind, defect.severity, defect.count, defect.message);
}
void Members(auto& archive, Device& device) {
  archive(device.id, device.name, device.memory_bytes, device.multiprocessors, device.compute_major,
          device.compute_minor);
}
void Members(auto& archive, TraceInfo& info) {
  archive(info.file, info.host, info.process, info.backend, info.rank, info.world_size,
          info.devices, info.base_time, info.span, info.recording_end, info.gpu_shift,
          info.truncated, info.counts, info.defects);
}
void Members(auto& archive, Step& step) {
  archive(step.number, step.source, step.host, step.span, step.is_cut, step.is_warm_up, step.thread,
          step.device_events, step.parts, step.computing, step.communicating, step.exposed_comm,
          step.starved_comm);
}
void Members(auto& archive, DeviceTime& time) {
  archive(time.device, time.span, time.busy, time.compute, time.comm, time.exposed_comm,
          time.memcpy, time.exposed_memcpy, time.utilization, time.sm_efficiency, time.occupancy,
          time.matrix_core_share);
}
void Members(auto& archive, CollectiveShape& shape) {
  archive(shape.name, shape.group, shape.group_ranks, shape.dtype, shape.group_size, shape.bytes);
}
void Members(auto& archive, Collective& collective) {
  archive(collective.shape, collective.step, collective.issued, collective.span,
          collective.is_timed, collective.exposed);
}
void Members(auto& archive, Symptom& symptom) {
  archive(symptom.kind, symptom.lost, symptom.what, symptom.evidence, symptom.advice,
          symptom.where);
}
void Members(auto& archive, Standstill& at) {
  archive(at.is_stalled, at.fate, at.time, at.step, at.step_number, at.doing, at.open_collective,
          at.collectives);
}
void Members(auto& archive, TimeSpent& spent) {
  archive(spent.activity, spent.name, spent.caller, spent.time);
}
void Members(auto& archive, Digest& digest) {
  archive(digest.info, digest.steps, digest.devices, digest.collectives.shapes,
          digest.collectives.all, digest.symptoms, digest.standstill, digest.profiles);
}

namespace {

void WritePool(ArchiveWriter& archive, const StringPool& pool) {
  archive(pool.size());
  for (StringId id = 0; id < pool.size(); ++id) archive(pool[id]);
}

void WriteTable(ArchiveWriter& archive, const Table& table) {
  StringPool texts;
  ArchiveWriter cells;
  for (std::size_t row = 0; row < table.size(); ++row) {
    for (std::size_t column = 0; column < table.columns().size(); ++column) {
      const Cell cell = table.At(row, column);
      cells(cell.is_null());
      if (!cell.is_null())
        cell.is_text()      ? cells(texts.Intern(cell.text()))
        : cell.is_integer() ? cells(cell.integer())
                            : cells(cell.real());
    }
  }
  WritePool(archive, texts);
  archive(table.columns().size(), table.size());
  archive.bytes += cells.bytes;
}

Table ReadTable(ArchiveReader& archive, const TableSpec& spec) {
  Table table(spec.GatheredColumns());
  std::vector<std::string> texts;
  std::size_t columns = 0;
  archive(texts, columns);
  ArchiveReader::Require(columns == table.columns().size());
  std::vector<Cell> cells(columns);
  for (std::size_t rows = archive.Count(); rows > 0; --rows) {
    for (std::size_t column = 0; column < columns; ++column) {
      const Unit unit = table.columns()[column].unit;
      bool is_null = false;
      std::int64_t word = 0;
      archive(is_null);
      if (!is_null) archive(word);
      ArchiveReader::Require(is_null || !IsText(unit) ||
                             static_cast<std::size_t>(word) < texts.size());
      cells[column] = is_null        ? Cell()
                      : IsText(unit) ? Cell(texts[word])
                      : IsReal(unit) ? Cell(std::bit_cast<double>(word))
                                     : Cell(word);
    }
    table.AddRow(cells);
  }
  return table;
}

// Analyses follow these without looking.
bool HasSoundIndices(const Digest& digest) {
  const auto per_step = [&](const auto& list) {
    return list.empty() || list.size() == digest.steps.size();
  };
  const auto is_named = [&](const TimeSpent& spent) {
    return std::max(spent.name, spent.caller) < digest.profile_names.size();
  };
  return per_step(digest.profiles) &&
         std::ranges::all_of(
             digest.profiles,
             [&](const StepProfile& profile) { return std::ranges::all_of(profile, is_named); }) &&
         std::ranges::all_of(digest.symptoms,
                             [&](const Symptom& symptom) { return per_step(symptom.lost); }) &&
         std::ranges::all_of(digest.devices,
                             [&](const DeviceTime& time) {
                               return digest.info.FindDevice(time.device) != nullptr;
                             }) &&
         std::ranges::all_of(digest.collectives.all, [&](const Collective& collective) {
           return collective.shape < digest.collectives.shapes.size() &&
                  collective.step >= kNoStep && collective.step < std::ssize(digest.steps);
         });
}

// Analyses add these without looking, since the reader has bounded them.
void RequireSoundTimes(const Digest& digest) {
  const TraceInfo& info = digest.info;
  const auto require = [](Nanos time, Nanos first, Nanos last) {
    ArchiveReader::Require(first <= time && time <= last);
  };
  const auto instants = [&](std::initializer_list<Nanos> list) {
    for (const Nanos time : list) require(time, -kMaxSpan, kMaxTime + kMaxSpan - info.base_time);
  };
  const auto spans = [&](std::initializer_list<Interval> list) {
    for (const Interval span : list) {
      require(span.start, info.span.start, info.span.start + kMaxSpan);
      require(span.end, span.start, info.span.start + kMaxSpan);
    }
  };
  const auto lengths = [&](std::initializer_list<Nanos> list) {
    for (const Nanos length : list) require(length, 0, kMaxSpan);
  };
  require(info.base_time, 0, kMaxTime);
  instants({info.span.start});
  spans({info.span});
  for (const Step& step : digest.steps) {
    spans({step.host, step.span});
    lengths({step.computing, step.communicating, step.exposed_comm, step.starved_comm});
    for (const Nanos part : step.parts) lengths({part});
  }
  for (const DeviceTime& time : digest.devices) {
    spans({time.span});
    lengths(
        {time.busy, time.compute, time.comm, time.exposed_comm, time.memcpy, time.exposed_memcpy});
  }
  for (const Collective& collective : digest.collectives.all) {
    spans({collective.span});
    lengths({collective.exposed});
  }
  for (const Symptom& symptom : digest.symptoms) {
    instants({symptom.where.start, symptom.where.end});
    for (const Nanos lost : symptom.lost) lengths({lost});
  }
  if (digest.standstill) {
    spans({digest.standstill->step});
    instants({digest.standstill->time});
  }
  for (const auto& [name, table] : digest.parts) {
    for (std::size_t column = 0; column < table.columns().size(); ++column) {
      if (table.columns()[column].unit != Unit::kInstant) continue;
      for (std::size_t row = 0; row < table.size(); ++row) {
        if (const Cell cell = table.At(row, column); !cell.is_null()) instants({cell.integer()});
      }
    }
  }
  for (const StepProfile& profile : digest.profiles) {
    Nanos left = kMaxTime;  // These add up the threads, so they can be longer than the trace.
    for (const TimeSpent& spent : profile) {
      require(spent.time, 0, left);
      left -= spent.time;
    }
  }
}

}  // namespace

std::string DigestToBytes(const Digest& digest) {
  ArchiveWriter archive;
  archive(Version(), digest);
  WritePool(archive, digest.profile_names);
  archive(digest.parts.size());
  for (const auto& [name, table] : digest.parts) {
    archive(name);
    WriteTable(archive, table);
  }
  return std::move(archive.bytes);
}

Digest DigestFromBytes(std::string_view bytes) {
  ArchiveReader archive(bytes);
  std::string version;
  archive(version);
  if (version != Version())
    throw Error(
        fmt::format("A digest comes from Stepscope {}, and this is {}. Install the same version on "
                    "every machine.",
                    version.substr(0, 20), Version()));
  Digest digest;
  std::vector<std::string> names;
  archive(digest, names);
  for (const std::string& name : names) digest.profile_names.Intern(name);
  for (std::size_t parts = archive.Count(); parts > 0; --parts) {
    std::string name;
    archive(name);
    const TableSpec& spec = FindLoadable(name);
    digest.parts[spec.name] = ReadTable(archive, spec);
  }
  ArchiveReader::Require(archive.at_end() && HasSoundIndices(digest));
  RequireSoundTimes(digest);
  digest.profiles.resize(digest.steps.size());  // The diagnosis counts on one for each.
  return digest;
}

}  // namespace stepscope
