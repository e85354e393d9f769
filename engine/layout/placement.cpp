#include "engine/layout/placement.hpp"

#include <kiln/error.hpp>

#include <algorithm>
#include <functional>
#include <numeric>

#include "engine/support/arithmetic.hpp"
#include "engine/support/text.hpp"

namespace kiln::layout {
namespace {

/// The driver copies parameters on every launch, while a spill that hasn't changed costs nothing. Past this many
/// bytes the copy is the larger cost, so parts leave even though they would fit.
constexpr std::size_t cheap_param_bytes = 2048;
constexpr std::size_t members_shown = 5;

/// A bound on a part's bytes and padding wherever it lands, given the largest alignment in the closure.
[[nodiscard]] std::size_t cost_of(const Part& part, std::size_t alignment) {
  return round_up(part.slot->bytes, alignment);
}

[[nodiscard]] std::size_t room_left(std::size_t room, std::size_t used) { return room - std::min(room, used); }

[[nodiscard]] std::vector<std::size_t> largest_first(const std::vector<Part>& parts) {
  std::vector<std::size_t> order(parts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return parts[i].slot->bytes; });
  return order;
}

/// Whether it holds a vector of run-time length. One under a `by_ref` of its own doesn't count, as that request wins.
[[nodiscard]] bool has_run_time_length(const Slot& slot) {
  if (slot.shape->place == Space::global) return false;
  return slot.form == ArrayForm::dynamic || std::ranges::any_of(slot.children, has_run_time_length);
}

void check_request(const Part& part, const PlacementFacts& facts) {
  if (!part.asked || part.asked == Space::global) return;
  if (has_run_time_length(*part.slot)) {
    throw Error(
        concat(part.path, " can't be placed in ", to_string(*part.asked),
               " space: it holds a vector whose length is a run-time value (it differs among elements, or is under "
               "kiln::dynamic), and such vectors are in global memory"));
  }
  if (part.asked == Space::constant && facts.writable_globals) {
    throw Error(concat(part.path,
                       " can't be placed in constant space: the kernel writes __device__ variables, so its streams "
                       "can't each have constant memory. Pass those variables as buffers"));
  }
}

[[noreturn]] void refuse_overflow(const Layout& layout, Space space, std::size_t needed, std::size_t limit) {
  std::string message = concat("what is placed in ", to_string(space), " space takes ", with_commas(needed),
                               " bytes, and the limit is ", with_commas(limit), ". The largest members there:");
  std::size_t shown = 0;
  for (const std::size_t i : largest_first(layout.parts())) {
    const Part& part = layout.parts()[i];
    if (part.assignment.space == space && shown++ < members_shown) {
      message += concat("\n  ", part.path, ": ", with_commas(part.slot->bytes), " bytes");
    }
  }
  throw Error(message + "\nDrop kiln::place from them, or use kiln::by_ref");
}

/// Parts that go to the same space: one alone, or all those of a wide object that have no space yet.
struct Group {
  std::vector<std::size_t> parts;
  std::size_t bytes = 0;
  std::size_t cost = 0;
  bool follows_to_global = false;  ///< Another part of its wide object is there.
};

[[nodiscard]] std::vector<Group> groups_of(const std::vector<Part>& parts, const std::vector<Assignment>& assignments,
                                           std::size_t alignment) {
  std::vector<Group> groups;
  for (std::size_t i = 0; i < parts.size();) {
    const std::size_t first = i;
    const Slot* wide = parts[first].wide_object;
    Group group;
    for (; i == first || (wide != nullptr && i < parts.size() && parts[i].wide_object == wide); ++i) {
      group.follows_to_global |= assignments[i].space == Space::global;
      if (assignments[i].reason != Reason::fits) continue;
      group.parts.push_back(i);
      group.bytes += parts[i].slot->bytes;
      group.cost += cost_of(parts[i], alignment);
    }
    // The padding of an object that stays whole is known.
    if (wide != nullptr && group.parts.size() == i - first) group.cost = round_up(wide->bytes, alignment);
    if (!group.parts.empty()) groups.push_back(std::move(group));
  }
  return groups;
}

/// Chooses the space of a part that leaves parameter space.
[[nodiscard]] Assignment spill(std::size_t cost, const PlacementFacts& facts, Reason why, std::size_t& constant_room) {
  if (facts.weight == Weight::light) return {Space::global, Reason::light};
  if (facts.writable_globals) return {Space::global, Reason::writable_globals};
  if (cost > constant_room) return {Space::global, Reason::constant_full};
  constant_room -= cost;
  return {Space::constant, why};
}

}  // namespace

void place(Layout& layout, const PlacementFacts& facts) {
  const std::vector<Part>& parts = layout.parts();
  const std::size_t closure_limit =
      room_left(facts.param_limit, backend::engine_param_bytes) / backend::space_alignment * backend::space_alignment;
  const std::size_t alignment = layout.root().alignment;
  std::size_t param_room = closure_limit;
  std::size_t constant_room = facts.constant_limit;
  std::vector<Assignment> assignments(parts.size());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Part& part = parts[i];
    check_request(part, facts);
    if (part.asked) {
      assignments[i] = {*part.asked, Reason::asked};
      if (part.asked == Space::param) param_room = room_left(param_room, cost_of(part, alignment));
      if (part.asked == Space::constant) constant_room = room_left(constant_room, cost_of(part, alignment));
    } else if (facts.divergent.contains(i)) {
      assignments[i] = {Space::global, Reason::divergent};
    }
  }

  std::vector<Group> groups = groups_of(parts, assignments, alignment);
  std::ranges::stable_sort(groups, std::greater(), &Group::bytes);
  std::size_t staying = 0;
  for (const Group& group : groups) staying += group.follows_to_global ? 0 : group.cost;
  param_room = std::min(param_room, cheap_param_bytes);
  for (const Group& group : groups) {
    const bool heavy = facts.weight == Weight::heavy && group.bytes > small_table_bytes;
    Assignment assignment;
    if (group.follows_to_global) {
      assignment = {Space::global, Reason::too_large};
    } else if (staying > param_room || heavy) {
      assignment = spill(group.cost, facts, heavy ? Reason::heavy : Reason::too_large, constant_room);
      staying -= group.cost;
    }
    for (const std::size_t i : group.parts) assignments[i] = assignment;
  }
  layout.assign(assignments);

  if (layout.total_param_bytes() > facts.param_limit) {
    refuse_overflow(layout, Space::param, layout.total_param_bytes(), facts.param_limit);
  }
  if (layout.bytes(Space::constant) > facts.constant_limit) {
    refuse_overflow(layout, Space::constant, layout.bytes(Space::constant), facts.constant_limit);
  }
}

std::string_view explain(Reason reason) {
  switch (reason) {
    case Reason::fits: return "small";
    case Reason::asked: return "asked for";
    case Reason::too_large: return "too large to send with every launch";
    case Reason::constant_full: return "too large for what is left of constant memory";
    case Reason::divergent: return "threads index it differently";
    case Reason::light: return "the kernel is light";
    case Reason::heavy: return "the kernel is heavy";
    case Reason::writable_globals:
      return "the kernel writes __device__ variables, so its streams can't each have constant memory";
  }
  return "";
}

}  // namespace kiln::layout
