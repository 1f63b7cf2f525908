#pragma once

// The sums over all paths of connectionist temporal classification. See team.h.

namespace mxrt::routines {

/// An item is an example. From (emissions, symbols, data lengths, label lengths) to (losses, the
/// chance that a path passes through each cell, scratch). The tables have axes (step, example,
/// state), and hold logarithms until the end.
struct Lattice {
  enum Complaint : unsigned char { kSteps, kLength, kSymbol };

  Long most_steps, batch, most_states, classes;

  PORTABLE static double impossible() { return log(0.0); }

  PORTABLE static double log_sum(double a, double b, double c) {
    const double greater = a < b ? b : a;
    const double most = greater < c ? c : greater;
    if (most == impossible()) return most;
    return most + log(exp(a - most) + exp(b - most) + exp(c - most));
  }

  PORTABLE bool accepts(const Team& team, Long steps, Long length, const Long* symbols) const {
    const auto refused = [&](Complaint complaint, Long number) {
      team.refuse(complaint, static_cast<double>(number));
      return false;
    };
    if (steps < 0 || steps > most_steps) return refused(kSteps, steps);
    if (length < 0 || length > most_states / 2) return refused(kLength, length);
    for (Long s = 1; s < 2 * length; s += 2) {
      if (symbols[s] < 0 || symbols[s] >= classes) return refused(kSymbol, symbols[s]);
    }
    return true;
  }

  PORTABLE void operator()(const Team& team, Long example, void* const* arrays) const {
    const Long start = example * most_states;
    const Long stride = batch * most_states;
    const double* emission = static_cast<const double*>(arrays[0]) + start;
    const Long* symbols = static_cast<const Long*>(arrays[1]) + start;
    const Long length = static_cast<const Long*>(arrays[3])[example];
    Long steps = static_cast<const Long*>(arrays[2])[example];
    // All paths that reach a cell from the start, and from the end, its own emission left out.
    double* before = static_cast<double*>(arrays[5]) + start;
    double* after = static_cast<double*>(arrays[6]) + start;
    const bool is_valid = accepts(team, steps, length, symbols);
    if (!is_valid) steps = 0;
    const Long states = is_valid ? 2 * length + 1 : 0;

    // `way` is 1 from the start, and -1 from the end.
    const auto reaching = [&](const double* table, Long t, Long s, Long way) {
      const auto is_state = [&](Long state) { return state >= 0 && state < states; };
      if (t - way < 0 || t - way >= steps) return is_state(s - 2 * way) ? impossible() : 0.0;
      const auto from = [&](Long state) {
        const Long cell = (t - way) * stride + state;
        return is_state(state) ? table[cell] + emission[cell] : impossible();
      };
      const bool skips = is_state(s - 2 * way) && symbols[s] != symbols[s - 2 * way];
      return log_sum(from(s), from(s - way), from(skips ? s - 2 * way : -1));
    };
    for (Long t = 0; t < steps; ++t) {
      for (Long s = team.rank; s < states; s += Team::kSize) {
        before[t * stride + s] = reaching(before, t, s, 1);
        after[(steps - 1 - t) * stride + s] = reaching(after, steps - 1 - t, s, -1);
      }
      team.sync();
    }

    const auto through = [&](Long s) {
      return steps > 0 && s < states ? emission[s] + after[s] : impossible();
    };
    const double total = log_sum(through(0), through(1), impossible());
    // As in 1.9.1, a label that is too long for its data costs nothing.
    const bool has_paths = total != impossible();
    const double otherwise = is_valid ? 0 : log(-1.0);
    for (Long t = 0; t < most_steps; ++t) {
      for (Long s = team.rank; s < most_states; s += Team::kSize) {
        const Long cell = t * stride + s;
        before[cell] = has_paths && t < steps && s < states
                           ? exp(before[cell] + emission[cell] + after[cell] - total)
                           : otherwise;
      }
    }
    if (team.rank == 0) static_cast<double*>(arrays[4])[example] = has_paths ? -total : otherwise;
  }
};

}  // namespace mxrt::routines
