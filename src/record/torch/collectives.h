#pragma once

// Says of each collective which group it is in, which of the group's it is, and who its peer is.
//
// Gloo's ranges say none of this, and asking for all operators' inputs would slow each down. So a
// kernel of ours stands before the backends' in c10d's operators alone. It leaves a note in the
// thread's debug information, which PyTorch carries to the thread that runs the collective.

#include <ATen/core/dispatch/Dispatcher.h>
#include <dlfcn.h>

#include <atomic>
#include <cstdio>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <torch/csrc/distributed/c10d/ParamCommsUtils.hpp>
#include <vector>

#include "record/torch/encoding.h"

namespace stepscope {

// As Kineto cuts long lists.
inline std::string ListOfRanks(const std::vector<std::int64_t>& ranks) {
  std::string text = "[";
  for (std::size_t at = 0; at < ranks.size(); ++at) {
    if (at + 1 == kMostListed && ranks.size() > kMostListed) {
      text += "..., ";
      at = ranks.size() - 1;
    }
    text += std::to_string(ranks[at]) + (at + 1 < ranks.size() ? ", " : "");
  }
  return text + ']';
}

struct Group {
  std::string name;
  std::vector<std::int64_t> ranks;  // Empty if Python has not told of it.
  std::string listed_ranks;
  // Counted apart, since only the first is the same on all its ranks.
  std::atomic<std::int64_t> collectives = 0, transfers = 0;
};

class Groups {
 public:
  // Never freed: collectives may run until the process's last instruction.
  static Groups& All() {
    static auto* const all = new Groups;
    return *all;
  }

  // Names are used again after destroy_process_group.
  void Add(const std::string& name, std::vector<std::int64_t> ranks) {
    const std::lock_guard lock(mutex_);
    by_name_[name] = Make(name, std::move(ranks));
  }

  std::shared_ptr<Group> Named(const std::string& name) {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<Group>& group = by_name_[name];
    if (!group) group = Make(name, {});
    return group;
  }

 private:
  static std::shared_ptr<Group> Make(const std::string& name, std::vector<std::int64_t> ranks) {
    auto group = std::make_shared<Group>();
    group->name = name;
    group->listed_ranks = ListOfRanks(ranks);
    group->ranks = std::move(ranks);
    return group;
  }

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Group>> by_name_;
};

struct Request : c10::DebugInfoBase {
  // PyTorch keeps this place for its own tests.
  static auto Place() { return c10::DebugInfoKind::TEST_INFO_2; }
  static const Request* Current() {
    return dynamic_cast<const Request*>(c10::ThreadLocalDebugInfo::get(Place()));
  }
  [[nodiscard]] std::atomic<std::int64_t>& Counter() const {
    return tag ? group->transfers : group->collectives;
  }

  std::shared_ptr<Group> group;
  std::int64_t sequence = 0;
  std::optional<std::int64_t> destination, source;  // Within the group.
  std::optional<std::int64_t> tag;                  // Every send and receive has one.
};

// ProcessGroup's header doubles the time to compile, and some builds of PyTorch lack the class.
inline const std::string* GroupNameOf(const c10::IValue& object) {
  static const auto get_name = reinterpret_cast<const std::string& (*)(const void*)>(
      dlsym(RTLD_DEFAULT, _GLIBCXX_USE_CXX11_ABI ? "_ZNK4c10d12ProcessGroup12getGroupNameB5cxx11Ev"
                                                 : "_ZNK4c10d12ProcessGroup12getGroupNameEv"));
  const void* group = object.toObjectRef().getSlot(0).toCapsule().get();
  return get_name == nullptr || group == nullptr ? nullptr : &get_name(group);
}

inline std::shared_ptr<Request> RequestOf(const c10::FunctionSchema& schema,
                                          const torch::jit::Stack& stack) try {
  auto request = std::make_shared<Request>();
  const c10::IValue* value = stack.data() + (stack.size() - schema.arguments().size());
  for (const c10::Argument& argument : schema.arguments()) {
    const std::string& name = argument.name();
    if (name == "dst") request->destination = value->toInt();
    if (name == "src") request->source = value->toInt();
    if (name == "tag") request->tag = value->toInt();
    if (const std::string* group = name == "process_group" ? GroupNameOf(*value) : nullptr)
      request->group = Groups::All().Named(*group);
    ++value;
  }
  return request->group ? request : nullptr;
} catch (const std::exception&) {
  return nullptr;  // A group that is written in Python may have no name.
}

inline void NoteRequest(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                        torch::jit::Stack* stack) {
  keys =
      keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, c10::DispatchKey::BackendSelect);
  // The compiler tries collectives on tensors without data, and not on all ranks alike.
  const std::shared_ptr<Request> request =
      keys.has(c10::DispatchKey::Meta) ? nullptr : RequestOf(op.schema(), *stack);
  if (!request) return op.redispatchBoxed(keys, stack);
  request->sequence = ++request->Counter();
  const c10::DebugInfoGuard note(Request::Place(), request);
  try {
    op.redispatchBoxed(keys, stack);
  } catch (...) {
    --request->Counter();  // It was refused, so the other ranks have not counted it.
    throw;
  }
}

inline void ObserveCollectives() try {
  constexpr auto kKey = c10::DispatchKey::BackendSelect;
  auto& dispatcher = c10::Dispatcher::singleton();
  static auto* const kept = new std::vector<c10::RegistrationHandleRAII>;
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    // The monitored barrier is made of sends and receives that differ from rank to rank.
    if (!name.name.starts_with("c10d::") || name.name == "c10d::monitored_barrier_") continue;
    const auto op = dispatcher.findSchema(name);
    if (!op || op->hasKernelForDispatchKey(kKey) ||
        !op->hasKernelForDispatchKey(c10::DispatchKey::CPU))
      continue;
    kept->push_back(dispatcher.registerImpl(
        name, kKey, c10::KernelFunction::makeFromBoxedFunction<&NoteRequest>(), std::nullopt,
        nullptr, "stepscope"));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "stepscope: Collectives may lack their groups and peers. %s\n",
               error.what());
}

inline void AddPeer(Bytes& out, CollectiveField field, const std::vector<std::int64_t>& ranks,
                    std::int64_t index) {
  if (index >= 0 && index < std::ssize(ranks)) AddField(out, field, ranks[index]);
}

inline const torch::ParamCommsDebugInfo* BackendsDescription() {
  return dynamic_cast<torch::ParamCommsDebugInfo*>(
      c10::ThreadLocalDebugInfo::get(c10::DebugInfoKind::PARAM_COMMS_INFO));
}

// Older releases do not pass the backend's own count on.
template <typename Info>
std::int64_t SequenceOf(const Info& info) {
  if constexpr (requires { info.getSequenceNumber(); }) {
    if (info.getSequenceNumber() >= 0) return info.getSequenceNumber();
  }
  const Request* request = Request::Current();
  return request != nullptr ? request->sequence : -1;
}

// NCCL and its kin describe a collective beside the call.
inline void AddDescribedCollective(Bytes& out) {
  const torch::ParamCommsDebugInfo* info = BackendsDescription();
  if (info == nullptr) return;
  const std::string name = info->getCollectiveName(), group_name = info->getProcessGroupName();
  AddField(out, kFieldName, name);
  AddField(out, kFieldType, c10::toString(info->getDType()));
  AddField(out, kFieldElementsIn, info->getInMessageNelems());
  AddField(out, kFieldElementsOut, info->getOutMessageNelems());
  AddField(out, kFieldGroupSize, info->getWorldSize());
  AddField(out, kFieldGroup, group_name);
  // The backend lists only ranks that are evenly spaced.
  const std::shared_ptr<Group> group = Groups::All().Named(group_name);
  const auto& ranks = info->getGroupRanks().empty() ? group->ranks : info->getGroupRanks();
  if (!ranks.empty()) AddField(out, kFieldGroupRanks, ListOfRanks(ranks));
  if (name == "send" || name == "recv")
    AddPeer(out, name == "send" ? kFieldDestination : kFieldSource, ranks, info->getRank());
  if (const std::int64_t sequence = SequenceOf(*info); sequence >= 0)
    AddField(out, kFieldSequence, sequence);
}

// For a backend's range, such as Gloo's. False if it is none, or the backend describes it itself.
inline bool AddRequestedCollective(Bytes& out) {
  const Request* request = Request::Current();
  if (request == nullptr || BackendsDescription() != nullptr) return false;
  const Group& group = *request->group;
  AddField(out, kFieldGroup, group.name);
  AddField(out, kFieldSequence, request->sequence);
  if (request->tag.value_or(0) != 0) AddField(out, kFieldTag, request->tag.value_or(0));
  if (group.ranks.empty()) return true;
  AddField(out, kFieldGroupSize, std::ssize(group.ranks));
  AddField(out, kFieldGroupRanks, group.listed_ranks);
  AddPeer(out, kFieldDestination, group.ranks, request->destination.value_or(-1));
  AddPeer(out, kFieldSource, group.ranks, request->source.value_or(-1));
  return true;
}

}  // namespace stepscope
