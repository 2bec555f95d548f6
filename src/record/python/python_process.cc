#include "record/python/python_process.h"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "record/python/interpreter_sampler.h"

namespace stepscope::python {
namespace {

// A search reads all of the process's mappings, so those that fail become rare.
constexpr int kMostReadsBetweenSearches = 128;
// So many in a row suggest that the process now runs another program.
constexpr int kTornReadsUntilSearch = 8;

std::string DescribeRefusal(int error) {
  return "the system forbids reading its memory (" + std::generic_category().message(error) +
         "); allow process_vm_readv, as with Docker's --cap-add SYS_PTRACE or "
         "kernel.yama.ptrace_scope of at most 1";
}

}  // namespace

struct PythonProcess::State {
  explicit State(pid_t process) : memory(process) {}

  void Search() {
    if (reads_until_search-- > 0) return;
    reads_until_search = search_gap;
    search_gap = std::min(search_gap * 2 + 1, kMostReadsBetweenSearches);
    // The kernel checks the process and our right before the address.
    (void)memory.Value(1);
    if (memory.is_gone() || memory.refusal() != 0) return;
    InterpreterSearch search = FindInterpreter(memory);
    problem = std::move(search.unsupported);
    if (search.found) sampler.emplace(memory, std::move(*search.found), functions);
  }

  Outcome Read(Sample& sample) {
    if (!sampler) Search();
    Outcome outcome = problem.empty() ? Outcome::kNoPython : Outcome::kUnknownInterpreter;
    if (sampler) outcome = sampler->Read(sample);
    if (memory.is_gone()) return Outcome::kGone;
    if (memory.refusal() != 0) {
      problem = DescribeRefusal(memory.refusal());
      outcome = Outcome::kForbidden;
    }
    torn_reads = outcome == Outcome::kTorn ? torn_reads + 1 : 0;
    if (outcome == Outcome::kSampled) {
      reads_until_search = search_gap = 0;
    } else if (outcome != Outcome::kTorn || torn_reads >= kTornReadsUntilSearch) {
      sampler.reset();
    }
    return outcome;
  }

  RemoteMemory memory;
  FunctionTable functions;
  std::optional<InterpreterSampler> sampler;
  std::string problem;
  int reads_until_search = 0;
  int search_gap = 0;
  int torn_reads = 0;
};

PythonProcess::PythonProcess(pid_t process) : state_(std::make_unique<State>(process)) {}
PythonProcess::~PythonProcess() = default;

Outcome PythonProcess::Read(Sample& sample) {
  const Outcome outcome = state_->Read(sample);
  if (outcome != Outcome::kSampled) sample = {};
  return outcome;
}

const Function& PythonProcess::FunctionOf(FunctionId id) const {
  return state_->functions.all().at(id);
}

size_t PythonProcess::FunctionCount() const { return state_->functions.all().size(); }

std::string PythonProcess::ThreadName(pid_t thread) {
  return state_->sampler ? state_->sampler->ThreadName(thread) : std::string();
}

const std::string& PythonProcess::Problem() const { return state_->problem; }

}  // namespace stepscope::python
