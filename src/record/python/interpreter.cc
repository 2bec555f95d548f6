#include "record/python/interpreter.h"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string_view>

namespace stepscope::python {
namespace {

// The dynamic symbols of one mapped ELF file.
struct SymbolTable {
  Address bias = 0;
  Address symbols = 0;
  Address names = 0;
  Address hashes = 0;
};

std::optional<SymbolTable> SymbolTableAt(RemoteMemory& memory, Address start) {
  const auto header = memory.Value<Elf64_Ehdr>(start);
  if (!header || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
      header->e_ident[EI_CLASS] != ELFCLASS64) {
    return std::nullopt;
  }
  std::vector<Elf64_Phdr> segments(std::min<size_t>(header->e_phnum, 256));
  if (!memory.Read({start + header->e_phoff, segments.size() * sizeof(Elf64_Phdr)},
                   segments.data())) {
    return std::nullopt;
  }
  const auto load = std::ranges::find(segments, Elf64_Word{PT_LOAD}, &Elf64_Phdr::p_type);
  const auto dynamic = std::ranges::find(segments, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
  if (load == segments.end() || dynamic == segments.end()) return std::nullopt;

  SymbolTable table{.bias = start - (load->p_vaddr - load->p_offset)};
  std::vector<Elf64_Dyn> entries(std::min<size_t>(dynamic->p_memsz / sizeof(Elf64_Dyn), 1024));
  if (!memory.Read({table.bias + dynamic->p_vaddr, entries.size() * sizeof(Elf64_Dyn)},
                   entries.data())) {
    return std::nullopt;
  }
  for (const Elf64_Dyn& entry : entries) {
    if (entry.d_tag == DT_NULL) break;
    // Only some loaders relocate these.
    const Address address = entry.d_un.d_ptr + (entry.d_un.d_ptr < table.bias ? table.bias : 0);
    if (entry.d_tag == DT_SYMTAB) table.symbols = address;
    if (entry.d_tag == DT_STRTAB) table.names = address;
    if (entry.d_tag == DT_GNU_HASH) table.hashes = address;
  }
  return table;
}

// 0 if the file does not define it.
Address LookUpSymbol(RemoteMemory& memory, const SymbolTable& table, const std::string& name) {
  struct HashHeader {
    uint32_t buckets, first_symbol, filter_words, filter_shift;
  };
  const auto header = memory.Value<HashHeader>(table.hashes);
  if (!header || header->buckets == 0) return 0;
  uint32_t hash = 5381;
  for (const char letter : name) hash = hash * 33 + static_cast<unsigned char>(letter);
  const Address buckets = table.hashes + sizeof *header + Address{header->filter_words} * 8;
  const Address chains = buckets + Address{header->buckets} * 4;
  const Address first =
      memory.Value<uint32_t>(buckets + Address{hash % header->buckets} * 4).value_or(0);
  if (first == 0 || first < header->first_symbol) return 0;
  for (Address index = first; index < first + 1024; ++index) {
    const auto link = memory.Value<uint32_t>(chains + (index - header->first_symbol) * 4);
    if (!link) break;
    if ((*link | 1) == (hash | 1)) {
      const auto symbol = memory.Value<Elf64_Sym>(table.symbols + index * sizeof(Elf64_Sym));
      if (symbol && symbol->st_shndx != SHN_UNDEF &&
          memory.Bytes({table.names + symbol->st_name, name.size() + 1}) == name + '\0') {
        return table.bias + symbol->st_value;
      }
    }
    if (*link & 1) break;
  }
  return 0;
}

// The program comes first, since its definitions override a library's.
std::vector<SymbolTable> TablesThatMayHoldPython(RemoteMemory& memory) {
  std::error_code ignored;
  const std::string program =
      std::filesystem::read_symlink(fmt::format("/proc/{}/exe", memory.process()), ignored);
  std::vector<SymbolTable> tables;
  std::ifstream maps(fmt::format("/proc/{}/maps", memory.process()));
  for (std::string line; std::getline(maps, line);) {
    // start-end permissions offset device inode path
    const size_t path = line.find('/');
    if (path == std::string::npos) continue;
    const bool is_program = std::string_view(line).substr(path) == program;
    if (!is_program && line.compare(line.rfind('/'), 10, "/libpython") != 0) continue;
    const size_t offset = line.find(' ', line.find(' ') + 1);
    if (offset > path || std::strtoull(&line[offset], nullptr, 16) != 0) continue;
    if (const auto table = SymbolTableAt(memory, std::strtoull(line.c_str(), nullptr, 16))) {
      tables.insert(is_program ? tables.begin() : tables.end(), *table);
    }
  }
  return tables;
}

// Returns what is wrong with them, if anything.
std::string_view AdoptPublishedOffsets(std::string_view table, PythonLayout& layout) {
  constexpr size_t kIsFreeThreaded = 16;
  if (!table.starts_with("xdebugpy")) return "publishes no offsets";
  if (Load(table.data(), kIsFreeThreaded) != 0) return "is a free-threaded build";
  for (const auto& [member, place] : layout.published) {
    layout.*member = Load(table.data(), place);
    // Threads, frames and code objects are copied up to their last member of interest.
    const bool is_in_large_struct = place < 160;
    if (layout.*member > (is_in_large_struct ? size_t{1} << 20 : 1024)) {
      return "publishes implausible offsets";
    }
  }
  return {};
}

InterpreterSearch UnsupportedPython(const std::string& which) {
  return {.unsupported = which + "; stacks need CPython 3.10 to 3.14 with the GIL"};
}

}  // namespace

InterpreterSearch FindInterpreter(RemoteMemory& memory) {
  const std::vector<SymbolTable> tables = TablesThatMayHoldPython(memory);
  const auto find = [&](const std::string& name) -> Address {
    for (const SymbolTable& table : tables) {
      if (const Address address = LookUpSymbol(memory, table, name)) return address;
    }
    return 0;
  };
  FoundInterpreter interpreter{.runtime = find("_PyRuntime"), .code_type = find("PyCode_Type")};
  if (interpreter.code_type == 0) return {};

  // Py_Version came with 3.11, and Py_NewRef with 3.10.
  int minor = 10;
  if (const Address address = find("Py_Version")) {
    const auto version = memory.Value<uint32_t>(address);
    if (!version) return {};
    minor = static_cast<int>(*version >> 16 & 0xFF);
    const uint32_t major = *version >> 24;
    if (major != 3 || !LayoutOf(minor)) {
      return UnsupportedPython(fmt::format("its Python is {}.{}", major, minor));
    }
  } else if (find("Py_NewRef") == 0) {
    return UnsupportedPython("its Python is older than 3.10");
  }
  if (interpreter.runtime == 0) return UnsupportedPython("its Python hides its runtime");
  if (minor < 13 && find("_Py_ForgetReference") != 0) {
    return UnsupportedPython("its Python was built to trace references");
  }

  interpreter.layout = *LayoutOf(minor);
  if (!interpreter.layout.published.empty()) {
    const auto table = memory.Bytes({interpreter.runtime, 1024});
    if (!table) return {};
    const std::string_view fault = AdoptPublishedOffsets(*table, interpreter.layout);
    if (!fault.empty()) return UnsupportedPython(fmt::format("its Python 3.{} {}", minor, fault));
  }
  return {.found = std::move(interpreter)};
}

}  // namespace stepscope::python
