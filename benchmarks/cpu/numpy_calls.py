"""Time small calls of mx.np beside the same in mx.nd, and print a Markdown table."""

import timeit

from mxnet import nd, np

# For each, the statement in mx.nd and in mx.np.
CALLS = [
    ("a + a", "a + a"),
    ("a * 2.0", "a * 2.0"),
    ("nd.exp(a)", "np.exp(a)"),
    ("a.sum(axis=1)", "a.sum(axis=1)"),
    ("nd.dot(a, a)", "np.dot(a, a)"),
    ("a.reshape(2, 8)", "a.reshape(2, 8)"),
    ("nd.concat(a, a, dim=0)", "np.concatenate([a, a])"),
    ("nd.zeros((4, 4))", "np.zeros((4, 4))"),
    ("a[1]", "a[1]"),
    ("a[:, 1]", "a[:, 1]"),
]
ROUNDS, REPEATS = 21, 2000


def main() -> None:
    classic = nd.ones((4, 4))
    scopes = [{"nd": nd, "np": np, "a": a} for a in (classic, classic.as_np_ndarray())]
    print("| Call | mx.nd | mx.np | Ratio |\n" + "| --- " * 4 + "|")
    for pair in CALLS:
        timers = [timeit.Timer(s, globals=scope) for s, scope in zip(pair, scopes, strict=True)]
        rounds = [[timer.timeit(REPEATS) / REPEATS for timer in timers] for _ in range(ROUNDS)]
        old, new = (sorted(side)[ROUNDS // 2] * 1e6 for side in zip(*rounds, strict=True))
        print(f"| `{pair[1]}` | {old:.2f} µs | {new:.2f} µs | {new / old:.2f} |")


if __name__ == "__main__":
    main()
