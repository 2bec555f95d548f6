#include "record/python/interpreter_sampler.h"

#include <algorithm>
#include <utility>

namespace stepscope::python {
namespace {

// Giving up at once would hide the code that makes many short calls. A try takes microseconds.
constexpr int kStackTries = 24;
constexpr int kListTries = 3;

}  // namespace

InterpreterSampler::InterpreterSampler(RemoteMemory& memory, FoundInterpreter interpreter,
                                       FunctionTable& functions)
    : memory_(memory),
      interpreter_(std::move(interpreter)),
      list_(memory, interpreter_),
      walker_(memory, interpreter_.layout),
      codes_(memory, interpreter_, functions),
      waiters_(memory.process()) {}

InterpreterSampler::Thread& InterpreterSampler::Track(const ThreadState& state) {
  Thread& thread = threads_[state.address];
  if (thread.state != state || thread.id == 0) {
    waiters_.Forget(thread.id);
    thread = {.state = state, .id = list_.IdOf(state)};
  }
  thread.seen_in = sample_;
  return thread;
}

bool InterpreterSampler::ReadStack(Thread& thread, bool is_running) {
  const Address address = thread.state.address;
  // Most threads are where they were.
  if (!is_running && thread.is_whole && walker_.Glance(address, thread.hints, raw_) &&
      thread.stack.Equals(raw_) && codes_.Resolve(raw_, thread.stack)) {
    return true;
  }
  for (int tries = 0; tries < kStackTries && !memory_.is_gone(); ++tries) {
    if (walker_.WalkTwice(address, thread.hints, raw_) && codes_.Resolve(raw_, thread.stack)) {
      return true;
    }
  }
  thread.stack.entries.clear();
  return false;
}

Outcome InterpreterSampler::Read(Sample& sample) {
  Outcome outcome = Outcome::kTorn;
  for (int tries = 0; tries < kListTries && outcome == Outcome::kTorn; ++tries) {
    outcome = list_.Read();
  }
  if (outcome != Outcome::kSampled) return outcome;

  ++sample_;
  codes_.BeginSample();
  const GilState& gil = list_.gil();
  const bool has_changed_hands = std::exchange(switches_, gil.switches) != gil.switches;
  for (const ThreadState& state : list_.threads()) {
    Thread& thread = Track(state);
    const bool held_last = state.address == gil.last_holder;
    // A stack changes only under the GIL.
    if (thread.id != 0 && (has_changed_hands || held_last || !thread.is_whole)) {
      thread.is_whole = ReadStack(thread, held_last && gil.is_locked);
    }
  }
  std::erase_if(threads_, [&](const auto& entry) {
    if (entry.second.seen_in == sample_) return false;
    waiters_.Forget(entry.second.id);
    return true;
  });
  Report(sample);
  waiters_.Mark(gil, sample.threads);
  return Outcome::kSampled;
}

void InterpreterSampler::Report(Sample& sample) {
  const GilState& gil = list_.gil();
  sample.gil_holder = 0;
  sample.threads.resize(list_.threads().size());
  ptrdiff_t count = 0;
  // Oldest first. Until 3.12, the state of a thread that has yet to start bears its parent's id.
  for (auto state = list_.threads().rbegin(); state != list_.threads().rend(); ++state) {
    const Thread& thread = threads_.at(state->address);
    if (thread.id == 0) continue;
    const bool holds = gil.is_locked && state->address == gil.last_holder;
    const auto end = sample.threads.begin() + count;
    const auto place =
        std::ranges::find(sample.threads.begin(), end, thread.id, &ThreadSample::thread);
    const bool is_new = place == end;
    if (is_new) ++count;
    if (!is_new && !(holds && !thread.stack.entries.empty())) continue;
    ThreadSample& out = *place;
    out.thread = thread.id;
    out.gil = holds ? Gil::kHeld : Gil::kReleased;
    out.is_torn = !thread.is_whole;
    out.stack.clear();
    for (const NamedStack::Entry& entry : thread.stack.entries) {
      if (entry.frame) out.stack.push_back(*entry.frame);
    }
    if (holds) sample.gil_holder = thread.id;
  }
  sample.threads.resize(count);
}

std::string InterpreterSampler::ThreadName(pid_t thread) {
  ObjectReader objects(memory_, interpreter_.layout);
  if (active_threads_ == 0) {
    const Address modules =
        memory_.Value(list_.main_interpreter() + interpreter_.layout.interpreter_modules)
            .value_or(0);
    active_threads_ = objects.Attribute(objects.Item(modules, "threading"), "_active");
  }
  for (const auto& [address, known] : threads_) {
    if (known.id != thread) continue;
    const Address object = objects.Item(active_threads_, known.state.handle);
    if (auto name = objects.TextAt(objects.Attribute(object, "_name"))) return name->utf8;
  }
  return {};
}

}  // namespace stepscope::python
