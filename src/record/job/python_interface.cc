#include "record/job/python_interface.h"

#include <dlfcn.h>

#include "record/job/attached.h"

namespace stepscope {
namespace {

template <typename Pointer>
Pointer FromInterpreter(const char* name) {
  return reinterpret_cast<Pointer>(dlsym(RTLD_DEFAULT, name));
}

// A few names of CPython's stable ABI, so that one library serves every version.
struct StableAbi {
  using Object = void*;
  struct Method {
    const char* name;
    Object (*call)(Object, const Object*, std::ptrdiff_t);
    int flags;
    const char* help;
  };
  static constexpr int kFastCall = 0x80;

  Object none = FromInterpreter<Object>("_Py_NoneStruct");
  void (*keep)(Object) = FromInterpreter<decltype(keep)>("Py_IncRef");
  void (*clear_error)() = FromInterpreter<decltype(clear_error)>("PyErr_Clear");
  std::ptrdiff_t (*length)(Object) = FromInterpreter<decltype(length)>("PyUnicode_GetLength");
  long (*integer)(Object) = FromInterpreter<decltype(integer)>("PyLong_AsLong");
  Object (*text)(const char*) = FromInterpreter<decltype(text)>("PyUnicode_InternFromString");
  Object (*item)(Object, Object) = FromInterpreter<decltype(item)>("PyDict_GetItem");
  Object (*function)(const Method*, Object,
                     Object) = FromInterpreter<decltype(function)>("PyCFunction_NewEx");
};

const StableAbi& Abi() {
  static const StableAbi abi;
  return abi;
}

constinit thread_local Word collection_start = 0;

// `key` is "generation". Python calls it with "start" or "stop", and a dictionary.
void NoteCollection(void* key, void* phase, void* details) {
  const Ring* ring = AttachedRing();
  if (ring == nullptr) return;
  const Word now = ring->Now();
  const std::ptrdiff_t length = Abi().length(phase);
  if (length < 0) return Abi().clear_error();
  const Word start = collection_start;
  collection_start = length == std::ssize(std::string_view("start")) ? now : 0;
  if (collection_start != 0 || start == 0) return;
  void* item = Abi().item(details, key);
  const long generation = item == nullptr ? -1 : Abi().integer(item);
  if (generation < 0) return Abi().clear_error();
  if (RingWriter* writer = AttachedWriterWithRoom())
    writer->Put(RecordKind::kCollection, generation, start, now);
}

// A callback in Python could run a signal's handler, whose exception the collector would swallow.
void* HearCollection(void* key, void* const* arguments, std::ptrdiff_t count) {
  if (count == 2) NoteCollection(key, arguments[0], arguments[1]);
  Abi().keep(Abi().none);
  return Abi().none;
}

}  // namespace
}  // namespace stepscope

using namespace stepscope;

bool stepscope_is_attached() { return AttachedRing() != nullptr; }

void* stepscope_gc_callback() {
  static constexpr StableAbi::Method kMethod{"stepscope_hear_collection", HearCollection,
                                             StableAbi::kFastCall, nullptr};
  return Abi().function(&kMethod, Abi().text("generation"), nullptr);
}

void stepscope_loader_worker(std::int32_t pid, std::int32_t number) {
  Ring* ring = AttachedRing();
  if (ring == nullptr) return;
  SegmentHeader& header = ring->header();
  header.workers[header.worker_count % SegmentHeader::kRecentWorkers] =
      static_cast<Word>(pid) << 32 | static_cast<std::uint32_t>(number);
  ++header.worker_count;
}

void stepscope_intra_op_threads(std::int32_t count) {
  if (Ring* ring = AttachedRing()) ring->header().intra_op_threads = count;
}

void stepscope_raised(const char* stack) {
  if (Ring* ring = AttachedRing()) ring->header().raised_stack.Write(stack);
}

void stepscope_unobserved(const char* reason) {
  if (Ring* ring = AttachedRing()) ring->header().unobserved.Write(reason);
}
