"""Training steps of networks written for MXNet 2.0, beside the same ones written for 1.x."""

import time
from statistics import median
from typing import Any

from mxnet import autograd, gluon, np, npx
from mxnet.gluon import nn

UNITS, HEADS, ROUNDS = 128, 4, 41


class Residual(nn.HybridBlock):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = (nn.Conv2D(32, 3, padding=1) for _ in range(2))
        self.norm = nn.BatchNorm()


class ClassicResidual(Residual):
    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.npx.relu(x + self.second(F.npx.relu(self.norm(self.first(x)))))


class NewResidual(Residual):
    def forward(self, x: Any) -> Any:
        return npx.relu(x + self.second(npx.relu(self.norm(self.first(x)))))


class Layer(nn.HybridBlock):
    def __init__(self) -> None:
        super().__init__()
        self.project, self.join, self.up, self.down = (
            nn.Dense(n * UNITS, flatten=False) for n in (3, 1, 4, 1)
        )
        self.before, self.between = nn.LayerNorm(), nn.LayerNorm()

    def compute(self, np: Any, npx: Any, x: Any, split: Any, join: Any) -> Any:
        parts = np.split(self.project(self.before(x)), 3, axis=-1)
        q, k, v = (split(part).swapaxes(1, 2) for part in parts)
        weights = npx.softmax(np.matmul(q, k.swapaxes(2, 3)) * (HEADS / UNITS) ** 0.5)
        x = x + self.join(join(np.matmul(weights, v).swapaxes(1, 2)))
        return x + self.down(npx.relu(self.up(self.between(x))))


class ClassicLayer(Layer):
    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return self.compute(
            F.np,
            F.npx,
            x,
            lambda y: F.npx.reshape(y, (-2, -2, -6, HEADS, -1)),
            lambda y: F.npx.reshape(y, (-2, -2, -5)),
        )


class NewLayer(Layer):
    def forward(self, x: Any) -> Any:
        return self.compute(
            np, npx, x, lambda y: y.reshape(*y.shape[:2], HEADS, -1), lambda y: y.reshape(x.shape)
        )


def trainer_of(kind: Any, depth: int) -> Any:
    net = nn.HybridSequential()
    net.add(*(kind() for _ in range(depth)))
    net.initialize()
    net.hybridize()
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1e-6})

    def timed_step(x: Any) -> float:
        start = time.perf_counter()
        with autograd.record():
            y = net(x)
        y.backward()
        trainer.step(len(x))
        npx.waitall()
        return time.perf_counter() - start

    return timed_step


def main() -> None:
    npx.set_np()
    print("| Network | Input | Step, 2.0 / 1.x |\n| --- | --- | --- |")
    cases: list[Any] = [
        ("Residual blocks", (NewResidual, ClassicResidual), 4, [(1, 32, 4, 4), (16, 32, 32, 32)]),
        ("Transformer", (NewLayer, ClassicLayer), 6, [(1, 4, UNITS), (8, 64, UNITS)]),
    ]
    for name, kinds, depth, shapes in cases:
        steps = [trainer_of(kind, depth) for kind in kinds]
        for shape in shapes:
            x = np.random.normal(size=shape)
            _, *rest = (
                new / old for new, old in ([step(x) for step in steps] for _ in range(ROUNDS))
            )
            print(f"| {name} | {shape} | {median(rest):.2f} |")


if __name__ == "__main__":
    main()
