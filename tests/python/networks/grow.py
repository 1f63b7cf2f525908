"""Grows a small network from a seed: usual layers, and near misses of what the compiler matches."""

import math
import random
from dataclasses import dataclass

import numpy as np

from mxnet import sym


@dataclass
class Leaf:
    shape: tuple
    # "data", "weight", "statistic", or "index" for whole numbers below `high`.
    role: str
    low: float
    high: float
    # Batch norm's vectors stay float32 beside a half type.
    stays_wide: bool = False

    def draw(self, generator):
        values = generator.uniform(self.low, self.high, self.shape)
        if self.role == "index":
            return np.floor(values)
        fraction, exponent = np.frexp(values)
        return np.ldexp(np.round(fraction * 256) / 256, exponent)  # even bfloat16 holds these


def shape_of(x):
    return x.infer_shape()[1][0]


class Network:
    def __init__(self, seed):
        self.dice = random.Random(seed)
        self.leaves = {}
        self.side_outputs = []
        last = self.dice.choice([self.image_network, self.sequence_network, self.table_network])()
        self.symbol = sym.Group([last, *self.side_outputs])

    def one_of(self, *choices):
        return self.dice.choice(choices)

    def sometimes(self, times=3):
        return self.dice.randrange(times) == 0

    def leaf(self, shape, role, low, high, stays_wide=False):
        name = f"{role}{len(self.leaves)}"
        self.leaves[name] = Leaf(tuple(shape), role, low, high, stays_wide)
        return sym.var(name, shape=tuple(shape))

    def data(self, *shape):
        return self.leaf(shape, "data", -1.5, 1.5)

    def indices(self, bound, *shape):
        return self.leaf(shape, "index", 0, bound)

    def offsets(self, *shape):
        return self.leaf(shape, self.one_of("weight", "weight", "weight", "data"), -0.5, 0.5)

    def factors(self, *shape):
        return self.leaf(shape, self.one_of("weight", "weight", "weight", "data"), 0.5, 1.5)

    def filters(self, *shape):
        """Sometimes with work on them that could be hoisted."""
        bound = math.sqrt(3 / math.prod(shape[1:]))
        weight = self.leaf(shape, self.one_of(*["weight"] * 7, "data"), -bound, bound)
        return self.one_of(
            *[weight] * 6,
            sym.tanh(weight),
            sym.flip(weight, axis=0) * 0.75,
            sym.broadcast_sub(weight, sym.max(weight, axis=0, keepdims=True) / 4),
        )

    def chain(self, x, layers, most):
        for _ in range(self.dice.randint(1, most)):
            x = self.dice.choice(layers)(x)
        return x

    # What may follow a product, and be folded into it.

    def vector_shape(self, x):
        shape = shape_of(x)
        axis = self.one_of(1, 1, 1, len(shape) - 1, 0, None)
        return [size if i == axis else 1 for i, size in enumerate(shape)]

    def shift(self, x):
        amounts = self.offsets(*self.vector_shape(x))
        operands = self.one_of((x, amounts), (amounts, x))
        return self.one_of(sym.broadcast_add, sym.broadcast_sub)(*operands)

    def scale(self, x):
        if self.sometimes():
            return x * self.one_of(-0.5, 1.25)
        operator = self.one_of(sym.broadcast_mul, sym.broadcast_mul, sym.broadcast_div)
        return operator(x, self.factors(*self.vector_shape(x)))

    def add_whole(self, x):
        return self.one_of(lambda y: x + y, lambda y: y + x, lambda y: y - x)(
            self.data(*shape_of(x))
        )

    def batch_norm(self, x):
        shape, axis = shape_of(x), self.one_of(1, 1, 1, -1)
        ranges = [
            ("weight", 0.5, 1.5),
            ("weight", -1, 1),
            ("statistic", -1, 1),
            ("statistic", 0.5, 2),
        ]
        vectors = [self.leaf([shape[axis]], *bounds, stays_wide=True) for bounds in ranges]
        frozen = self.sometimes(4) or math.prod(shape) < 8 * shape[axis]
        return sym.BatchNorm(
            x, *vectors, 1 / 16, fix_gamma=False, use_global_stats=frozen, axis=axis
        )

    def rectify(self, x):
        return self.one_of(
            *[sym.relu(x)] * 3,
            sym.clip(x, 0, self.one_of(6, 0.75)),
            sym.clip(x, self.one_of(-0.5, 0.125), 1),
            sym.minimum(sym.relu(x), 0.5),
            sym.maximum(sym.minimum(x, 1), 0),
            sym.LeakyReLU(x, act_type=self.one_of("leaky", "gelu", "elu")),
        )

    def squash(self, x):
        kind = self.one_of("tanh", "sigmoid", "softrelu", "softsign", "cos")
        return sym.cos(x) if kind == "cos" else sym.Activation(x, kind)

    def read_again(self, x):
        """A second reader rules most rewrites out."""
        self.side_outputs.append(self.one_of(x, sym.mean(sym.square(x), axis=0)))
        return x

    def below_extreme(self, x):
        extreme = self.one_of(sym.max, sym.min)(x, axis=self.one_of(1, -1), keepdims=True)
        return sym.broadcast_sub(x, extreme / 2)

    def dropout(self, x):
        return sym.Dropout(x, 0.25, axes=self.one_of((), (), (), (0,), (1,)))

    def epilogue(self, x):
        usual = [self.shift, self.batch_norm, self.scale, self.add_whole, self.rectify]
        layers = [layer for layer in usual if self.sometimes(2)]
        if self.sometimes():
            layers.append(self.one_of(self.read_again, self.rectify, self.shift, self.squash))
            self.dice.shuffle(layers)
        for layer in layers:
            x = layer(x)
        return x

    # Images.

    def convolution(self, x, filters=None, size=None, groups=None):
        """With `filters`, the image keeps its size."""
        _, channels, *sides = shape_of(x)
        size = size or self.one_of(1, 3, 3, 3, 5)
        stride = 1 if filters else self.one_of(1, 1, 2)
        filters = filters or self.one_of(2, 5, 8, 10, 16, 32, 64)
        groups = groups or self.one_of(1, 1, 1, math.gcd(channels, filters))
        dilation = 2 if self.sometimes(8) else 1
        kernel, step, gaps, pad = (
            [n] * len(sides) for n in (size, stride, dilation, size // 2 * dilation)
        )
        operands = [x, self.filters(filters, channels // groups, *kernel)]
        operands += [self.offsets(filters)] if self.sometimes(2) else []
        window = {"kernel": kernel, "stride": step, "dilate": gaps, "pad": pad}
        return sym.Convolution(
            *operands, **window, num_filter=filters, num_group=groups, no_bias=len(operands) == 2
        )

    def convolution_layer(self, x):
        return self.epilogue(self.convolution(x))

    def depthwise_layer(self, x):
        channels = shape_of(x)[1]
        y = self.epilogue(self.convolution(x, channels, 3, channels))
        return x + y if self.sometimes() else y

    def residual_block(self, x):
        channels = shape_of(x)[1]
        y = self.convolution(self.epilogue(self.convolution(x, channels)), channels)
        skip = self.convolution(x, channels, 1) if self.sometimes() else x
        return self.rectify(skip + (self.batch_norm(y) if self.sometimes(2) else y))

    def pooling(self, x):
        sides = shape_of(x)[2:]
        x = self.chain(x, [self.squash, self.squash, self.shift, self.read_again], 2)
        size = min(self.one_of(2, 3), *sides)
        window = {"kernel": size, "stride": self.one_of(1, size), "pad": self.one_of(0, size // 2)}
        window = {name: [n] * len(sides) for name, n in window.items()}
        return sym.Pooling(x, pool_type=self.one_of("max", "max", "avg"), **window)

    def gate(self, x):
        summary = sym.Pooling(x, global_pool=True, pool_type=self.one_of("max", "avg"))
        return sym.broadcast_mul(x, sym.sigmoid(summary))

    def enlargement(self, x):
        _, channels, *sides = shape_of(x)
        if max(sides) > 8:
            return sym.concat(sym.flip(x, axis=2), x, dim=1)
        size, filters = self.one_of(1, 2, 3), self.one_of(3, 8)
        window = {"kernel": [size] * len(sides), "stride": [2] * len(sides)}
        weight = self.filters(channels, filters, *window["kernel"])
        return self.epilogue(sym.Deconvolution(x, weight, num_filter=filters, **window))

    def image_network(self):
        sides = self.one_of((12, 12), (8, 8), (7, 10), (15, 4), (21,), (3, 4, 4))
        x = self.data(self.one_of(1, 2, 3), self.one_of(1, 3, 8, 10, 32, 64), *sides)
        layers = [self.convolution_layer, self.depthwise_layer, self.residual_block, self.pooling]
        x = self.chain(x, [*layers, *layers, self.gate, self.enlargement, self.below_extreme], 4)
        return self.head(sym.flatten(x)) if self.sometimes() else x

    # Rows of features.

    def dense(self, x, units=None):
        width, units = shape_of(x)[-1], units or self.one_of(1, 4, 16, 19, 48)
        weight = self.filters(units, width)
        if self.sometimes():
            return self.one_of(sym.dot(x, weight, transpose_b=True), sym.dot(x, weight.transpose()))
        return sym.FullyConnected(x, weight, self.offsets(units), units, flatten=False)

    def dense_layer(self, x):
        return self.epilogue(self.dense(x))

    def feed_forward(self, x):
        width = shape_of(x)[-1]
        y = x + self.dense(self.rectify(self.dense(x)), width)
        return sym.LayerNorm(y, self.factors(width), self.offsets(width), eps=1 / 16)

    def mixture(self, x):
        """A softmax between two products that are not attention's."""
        return self.dense(sym.softmax(self.dense(x)) * self.one_of(1, 2))

    def head(self, x):
        scores = self.dense(x, self.one_of(3, 10))
        *others, classes = shape_of(scores)
        if self.sometimes(2):
            return sym.softmax(scores, axis=self.one_of(-1, -1, 0))
        shares = sym.log_softmax(scores, axis=self.one_of(-1, -1, 0))
        shares = self.read_again(shares) if self.sometimes() else shares
        return sym.pick(shares, self.indices(classes, *others))

    def table_network(self):
        x = self.data(self.one_of(1, 3, 8, 17, 40), self.one_of(1, 6, 32, 100))
        layers = [self.dense_layer, self.feed_forward, self.mixture, self.attention]
        x = self.chain(x, [*layers, self.dense_layer, self.below_extreme, self.dropout], 4)
        return self.head(x) if self.sometimes(2) else x

    # Sequences, with axes (batch, time, features).

    def shares(self, scores):
        *others, keys = shape_of(scores)
        scores = self.one_of(
            *[scores / 3] * 4, scores, scores * -0.25, 0.5 * scores / 2, self.shift(scores / 3)
        )
        if self.sometimes():
            lengths = self.indices(keys + 1, *others[:-1], self.one_of(1, 1, others[-1]))
            lengths = sym.broadcast_to(lengths, others).astype("int32")
            shares = sym.softmax(scores, lengths, use_length=True)
        else:
            shares = self.one_of(
                *[sym.softmax(scores)] * 4,
                sym.softmax(scores, temperature=2),
                sym.softmax(scores, axis=-2),
                sym.softmin(scores),
            )
        after = self.one_of(
            None, None, None, self.dropout, self.dropout, self.read_again, sym.square
        )
        return after(shares) if after else shares

    def attention(self, x):
        *batch, steps, width = shape_of(x)
        product = sym.batch_dot if batch else sym.dot
        memory = self.data(*batch, self.one_of(1, 6), width) if self.sometimes() else x
        query, key, value = x, memory, memory
        if not self.sometimes():
            depth = self.one_of(1, 8, steps)
            query, key = self.dense(x, depth), self.dense(memory, depth)
            value = self.dense(memory, self.one_of(depth, depth, 3))
        y = product(self.shares(product(query, key, transpose_b=True)), value)
        return x + self.dense(y, width)

    def recurrence(self, x):
        batch, steps, width = shape_of(x)
        if steps > 9:
            return self.convolution_layer(x.swapaxes(1, 2)).swapaxes(1, 2)
        mode = self.one_of("lstm", "lstm", "gru", "rnn_tanh", "rnn_relu")
        units, directions = self.one_of(5, 16), self.one_of(1, 2)
        rows = {"lstm": 4, "gru": 3}.get(mode, 1) * units
        operands = [x.swapaxes(0, 1)]
        operands.append(self.leaf([directions * rows * (width + units + 2)], "weight", -0.3, 0.3))
        operands += [self.offsets(directions, batch, units) for _ in range(1 + (mode == "lstm"))]
        options = {"mode": mode, "state_size": units, "bidirectional": directions == 2}
        if self.sometimes(4):
            options |= {
                "use_sequence_length": True,
                "sequence_length": self.indices(steps + 1, batch),
            }
        return sym.RNN(*operands, num_layers=1, **options).swapaxes(0, 1)

    def sequence_network(self):
        x = self.data(self.one_of(1, 2, 8), self.one_of(1, 4, 9, 20), self.one_of(4, 16, 24))
        layers = [*[self.attention] * 3, self.feed_forward, self.recurrence, self.dense_layer]
        x = self.chain(x, [*layers, self.mixture], 3)
        return self.head(x) if self.sometimes() else x
