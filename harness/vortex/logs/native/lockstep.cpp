#include "lockstep.h"

Need Lockstep::advance(Output& first, Output& second) {
  unpaired += static_cast<int64_t>(first.kept.size() + second.kept.size());
  for (Instruction& ours : first.kept) ours_.push_back(std::move(ours));
  for (Instruction& theirs : second.kept) {
    their_latest_launch_ = theirs.launch;
    theirs_[{theirs.launch, theirs.core, theirs.warp}].push_back(std::move(theirs));
  }
  first.kept.clear();
  second.kept.clear();

  for (; !ours_.empty(); ours_.pop_front()) {
    const Instruction& ours = ours_.front();
    theirs_.erase(theirs_.begin(), theirs_.lower_bound({ours.launch, 0, 0}));
    std::deque<Instruction>& queue = theirs_[{ours.launch, ours.core, ours.warp}];
    if (queue.empty()) return their_latest_launch_ > ours.launch ? python : more_of_second;
    if (!agree(ours, queue.front())) return python;
    if (ours.is_committed) ++agreed;
    queue.pop_front();
    unpaired -= 2;
  }
  return more_of_first;
}

bool Lockstep::agree(const Instruction& ours, const Instruction& theirs) {
  if (ours.pc != theirs.pc || ours.opcode != theirs.opcode || ours.mask != theirs.mask ||
      ours.is_committed != theirs.is_committed || ours.sources.size() != theirs.sources.size() ||
      !masks_.apply(ours, origins_)) {
    return false;
  }
  for (size_t index = 0; index < ours.sources.size(); ++index) {
    if (!agree(ours.sources[index], theirs.sources[index], origins_.sources[index])) return false;
  }
  return agree(ours.destination, theirs.destination, origins_.result);
}

// Whether two values are the same but for their masked lanes, which it counts.
bool Lockstep::agree(std::string_view ours, std::string_view theirs, const Origins& origins) {
  if (ours.empty() || !is_any_masked(origins)) return ours == theirs;
  if (register_of(ours) != register_of(theirs)) return false;
  Lanes our_lanes = lanes_of(ours), their_lanes = lanes_of(theirs);
  if (our_lanes.size() != their_lanes.size()) return false;
  for (size_t lane = 0; lane < our_lanes.size(); ++lane) {
    if (origins[lane] != not_masked && our_lanes[lane] != idle) {
      ++masked[origins[lane]];
    } else if (our_lanes[lane] != their_lanes[lane]) {
      return false;
    }
  }
  return true;
}

FOR_PYTHON Lockstep* new_lockstep(int64_t keeps_registers, int64_t has_tokens) {
  return new Lockstep(keeps_registers, has_tokens);
}

FOR_PYTHON Need advance(Lockstep* lockstep, LogScanner* first, LogScanner* second) {
  return lockstep->advance(first->output, second->output);
}

FOR_PYTHON int64_t count_agreed(Lockstep* lockstep) { return lockstep->agreed; }
FOR_PYTHON int64_t count_unpaired(Lockstep* lockstep) { return lockstep->unpaired; }
FOR_PYTHON int64_t count_masked(Lockstep* lockstep, int64_t origin) { return lockstep->masked[origin]; }
FOR_PYTHON void delete_lockstep(Lockstep* lockstep) { delete lockstep; }
