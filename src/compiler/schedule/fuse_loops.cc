#include <algorithm>

#include "compiler/passes.h"
#include "ir/rounding.h"

namespace mxrt::compiler {
namespace {

using ir::Fn;
using ir::Ids;
using ir::Node;
using Role = Fusion::Role;

/// The most instructions that are inlined as one operand.
constexpr int kMaxInlined = 48;

bool is_pointwise(const Node& node) { return ir::is<ir::Elementwise, ir::Cast>(node.primitive); }
bool is_reduction(const Node& node) { return ir::is<ir::Reduce>(node.primitive); }

/// First decides which values need a place of their own; then puts each of those into the latest
/// loop that it reads from, or that reads what it reads, or else into a new one.
class Fuser {
 public:
  Fuser(const ir::Graph& graph, bool enabled, bool compiles_loops)
      : graph_(&graph),
        enabled_(enabled),
        compiles_loops_(compiles_loops),
        uses_(ir::count_uses(graph)),
        needs_memory_(graph.size()),
        instructions_(graph.size(), 1),
        base_(graph.size()),
        group_of_(graph.size(), -1),
        last_reader_(graph.size(), -1) {
    fusion_.roles.resize(graph.size(), Role::kUnused);
  }

  Fusion run() {
    for (const int output : graph_->outputs()) needs_memory_[output] = true;
    for (int id = 0; id < graph_->size(); ++id) {
      if (uses_[id] == 0 || is_pointwise(node(id)) || is_reduction(node(id))) continue;
      for (const int operand : node(id).operands) needs_memory_[operand] = true;
    }
    // Users share the narrow value, which is less to write and read, and each widens it again.
    for (int id = graph_->size() - 1; id >= 0; --id) {
      if (uses_[id] > 1 && widens(id) && !needs_memory_[id]) ++uses_[node(id).operands[0]];
    }
    for (int id = 0; id < graph_->size(); ++id) {
      if (uses_[id] == 0) continue;
      const bool borrows =
          ir::is_view(node(id).primitive) || ir::is<ir::Result>(node(id).primitive);
      base_[id] = borrows ? base_[node(id).operands[0]] : id;
      fusion_.roles[id] = choose_role(id);
      if (role(id) == Role::kLocal || role(id) == Role::kStored) place(id);
    }
    return std::move(fusion_);
  }

 private:
  struct Outline {
    Shape domain;
    std::optional<Shape> reduced_to;
    int instructions = 0;
    /// What it reads from memory, if loops are compiled.
    Ids streams{};
  };

  const Node& node(int id) const { return (*graph_)[id]; }
  Role role(int id) const { return fusion_.roles[id]; }
  bool is_computed_in_place(int id) const {
    return role(id) == Role::kInlined || role(id) == Role::kUniform;
  }

  bool widens(int id) const { return is_widening(*graph_, id); }

  /// Whether computing it again costs less than writing it and reading it back.
  bool is_cheap(const Node& candidate) const {
    if (const auto* e = std::get_if<ir::Elementwise>(&candidate.primitive)) {
      if (e->fn != Fn::add && e->fn != Fn::subtract && e->fn != Fn::multiply) return false;
    }
    int streams = 0;
    for (int operand : candidate.operands) {
      if (role(operand) == Role::kInlined && widens(operand)) operand = node(operand).operands[0];
      if (role(operand) == Role::kInlined) return false;
      if (role(operand) != Role::kUniform && !ir::is<ir::Broadcast>(node(operand).primitive))
        ++streams;
    }
    return streams <= 1;
  }

  Role choose_role(int id) {
    const Node& self = node(id);
    if (ir::is<ir::Constant, ir::Argument>(self.primitive)) return Role::kUniform;
    if (ir::is<ir::Input, ir::Result>(self.primitive)) return Role::kOperand;
    if (ir::is_view(self.primitive)) {
      instructions_[id] = instructions_[self.operands[0]];
      return role(self.operands[0]) == Role::kUniform ? Role::kUniform : Role::kOperand;
    }
    for (const int operand : self.operands) {
      instructions_[id] += is_computed_in_place(operand) ? instructions_[operand] : 1;
    }
    if (ir::needs_rounding(self.primitive, self.type.dtype)) ++instructions_[id];
    if (compiles_loops_ && is_drawn_in_place(self) && !needs_memory_[id]) return Role::kInlined;
    if (!is_pointwise(self) || !enabled_) return Role::kStored;
    const bool small = instructions_[id] <= kMaxInlined;
    const auto uniform = [&](int operand) { return role(operand) == Role::kUniform; };
    if (small && std::all_of(self.operands.begin(), self.operands.end(), uniform))
      return Role::kUniform;
    if (needs_memory_[id]) return Role::kStored;
    return small && (uses_[id] == 1 || widens(id) || is_cheap(self)) ? Role::kInlined
                                                                     : Role::kLocal;
  }

  void collect_leaves(int id, Ids& leaves) const {
    for (const int operand : node(id).operands) {
      if (role(operand) == Role::kInlined) {
        collect_leaves(operand, leaves);
      } else if (role(operand) != Role::kUniform) {
        leaves.push_back(operand);
      }
    }
  }

  /// Adds what the group would have to read in order to compute the value again. False if that
  /// takes more instructions than are `left`.
  bool collect_sources(int id, Ids& sources, int& left) const {
    Ids leaves;
    collect_leaves(id, leaves);
    left -= instructions_[id];
    return left >= 0 && std::ranges::all_of(leaves, [&](int leaf) {
             if (role(leaf) == Role::kLocal) return collect_sources(leaf, sources, left);
             if (std::ranges::count(sources, leaf) == 0) sources.push_back(leaf);
             return true;
           });
  }

  /// Has the loop compute an earlier one's value again, if it then moves fewer bytes.
  bool try_repeating(int id, Outline& loop) const {
    const int room = std::min(kMaxInlined, Loop::kMaxInstructions - loop.instructions);
    int left = room;
    Ids streams = loop.streams;
    if (!compiles_loops_ || !collect_sources(id, streams, left)) return false;
    int64_t bytes = 0;
    for (size_t i = loop.streams.size(); i < streams.size(); ++i) {
      if (!ir::is<ir::Broadcast>(node(streams[i]).primitive))
        bytes += node(streams[i]).type.bytes();
    }
    if (bytes >= 2 * node(id).type.bytes()) return false;
    loop.streams = std::move(streams);
    loop.instructions += room - left;
    return true;
  }

  bool can_join(int group, const Outline& outline, const Ids& leaves) const {
    if (group < 0 || !fusion_.groups[group].is_loop) return false;
    const Outline& host = outlines_[group];
    if (host.domain != outline.domain ||
        host.instructions + outline.instructions > Loop::kMaxInstructions)
      return false;
    if (host.reduced_to && outline.reduced_to && host.reduced_to != outline.reduced_to)
      return false;
    // Within a loop, only the element at the current index exists.
    return std::all_of(leaves.begin(), leaves.end(), [&](int leaf) {
      const int source = group_of_[base_[leaf]];
      return source < group || (source == group && is_pointwise(node(leaf)));
    });
  }

  int find_loop(const Outline& outline, const Ids& leaves) const {
    int best = -1;
    for (const int leaf : leaves) {
      for (const int group : {group_of_[leaf], last_reader_[leaf]}) {
        if (group > best && can_join(group, outline, leaves)) best = group;
      }
    }
    return best;
  }

  void place(int id) {
    const Node& self = node(id);
    const bool is_loop = is_pointwise(self) || is_reduction(self);
    Outline outline;
    Ids leaves;
    if (is_loop) {
      outline = {node(self.operands[0]).type.shape, std::nullopt, instructions_[id]};
      if (is_reduction(self)) outline.reduced_to = self.type.shape;
      collect_leaves(id, leaves);
    }
    int group = enabled_ ? find_loop(outline, leaves) : -1;
    if (group < 0) {
      group = static_cast<int>(fusion_.groups.size());
      fusion_.groups.push_back({is_loop, {}});
      outlines_.push_back(outline);
    } else {
      outlines_[group].instructions += outline.instructions;
      if (outline.reduced_to) outlines_[group].reduced_to = outline.reduced_to;
    }
    fusion_.groups[group].members.push_back(id);
    group_of_[id] = group;
    for (const int leaf : leaves) {
      if (compiles_loops_ && role(leaf) != Role::kLocal) outlines_[group].streams.push_back(leaf);
    }
    for (const int leaf : leaves) {
      if (role(leaf) == Role::kLocal && group_of_[leaf] != group &&
          !try_repeating(leaf, outlines_[group]))
        fusion_.roles[leaf] = Role::kStored;
      if (!ir::is<ir::Broadcast>(node(leaf).primitive))
        last_reader_[leaf] = std::max(last_reader_[leaf], group);
    }
  }

  const ir::Graph* graph_;
  bool enabled_;
  bool compiles_loops_;
  std::vector<int> uses_;
  std::vector<bool> needs_memory_;
  std::vector<int> instructions_;
  Ids base_;  // the node that writes what a view or a Result shows
  std::vector<int> group_of_;
  std::vector<int> last_reader_;
  std::vector<Outline> outlines_;
  Fusion fusion_;
};

}  // namespace

Fusion fuse_loops(const ir::Graph& graph, bool enabled, bool compiles_loops) {
  return Fuser(graph, enabled, compiles_loops).run();
}

}  // namespace mxrt::compiler
