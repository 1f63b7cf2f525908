"""Up to its limits all works, and past them comes a refusal, under caps on memory and time."""

import textwrap

import pytest

# The caps are far above the need. Quadratic work or a deep recursion would break them.
CAPPED = """
import json, os, resource, struct, sys, threading
import mxnet as mx
from mxnet import autograd, nd, sym
os.chdir(sys.argv[1])
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (90, 90))

def nested(depth, x):
    if depth == 0:
        return x + 1
    return sym.contrib.cond(sym.sum(x) > 0, lambda: nested(depth - 1, x), lambda: x * 0)

def array_file(*fields):
    return nd.load_frombuffer(struct.pack("<3QI", 0x112, 0, 1, 0xF993FAC9) + b"".join(fields))

def shape(*sizes):
    return struct.pack(f"<i{len(sizes)}q", len(sizes), *sizes)

def ints(*numbers):
    return struct.pack(f"<{len(numbers)}i", *numbers)

def work():
    try:
%s
    except mx.MXNetError as error:
        print(error)

threading.stack_size(1 << 20)
thread = threading.Thread(target=work)
thread.start()
thread.join()
"""


@pytest.fixture
def capped(fresh_process, tmp_path):
    def run(source):
        body = textwrap.indent(textwrap.dedent(source), " " * 8)
        return fresh_process(CAPPED % body, tmp_path, OMP_NUM_THREADS="2").strip()

    return run


REFUSALS = {
    "nd.zeros((1,) * 33)": "at most 32 axes",
    "nd.zeros(1).reshape((1,) * 100_000)": "at most 32 axes",
    "nd.zeros((1 << 40, 1 << 40))": "too large to allocate",
    "nd.zeros(1 << 40).wait_to_read()": "memory",
    "nd.split(nd.zeros(2), 1 << 40, 0)": "from 1 to 1048576",
    "nested(33, sym.var('x'))": "at most 32 levels",
    "sym.load_json('[' * 10**7)": "more than 256 levels",
    "sym.load_json('{\"nodes\": [' + '{},' * 10**7)": "at most 1048576 nodes",
    "sym.load_json('[' + '0,' * 10**8)": "more than 33554432 values",
    "sym.Group([sym.split(sym.var('x'), 900_000)[0] for _ in range(5)]).tojson()": "outputs in all",
    "open('f', 'w').truncate(1 << 40), sym.load('f')": "larger than 1 GiB",
    "array_file(ints(0), shape(1 << 40), ints(1, 0, 0))": "leaves no room",
    "array_file(ints(2), shape(0), shape(1 << 28, 1), ints(1, 0, 0), *[ints(6), shape(0)] * 2)": (
        "no row pointers"
    ),
}


@pytest.mark.parametrize("source", REFUSALS)
def test_what_is_past_a_limit_is_refused(capped, source):
    assert REFUSALS[source] in capped(source)


def test_what_is_at_the_limits_works(capped):
    source = """
        nd.save("deep", nd.ones((1,) * 31 + (2,)).transpose() * 3)
        graph = sym.load_json(nested(32, sym.var("x")).tojson())
        print(nd.load("deep")[0].sum().asscalar(), graph.eval(x=nd.ones(1))[0].asscalar())
    """
    assert capped(source) == "6.0 2.0"


# x + 1 and -x by turns: after every four it is x again.
CHAIN = """
    def chain(x):
        for _ in range(50_000):
            x = -(x + 1)
        return x
    x = nd.array([2, 3])
    x.attach_grad()
"""


def test_an_eager_chain_of_100_000_operators(capped):
    source = """
    for differentiate in False, True:
        with autograd.record():
            y = chain(x) * x
        if differentiate:
            y.backward()
        del y
    print(x.grad.asnumpy())
    """
    assert capped(CHAIN + source) == "[4. 6.]"


def test_a_symbolic_chain_of_100_000_operators(capped):
    source = """
    data = sym.var("x")
    (chain(data) * data).save("chain")
    block = mx.gluon.SymbolBlock.imports("chain", "x")
    with autograd.record():
        y = block(x)
    y.backward()
    print(y.asnumpy(), x.grad.asnumpy())
    del block, y
    """
    assert capped(CHAIN + source) == "[4. 9.] [4. 6.]"


def test_a_compiled_chain_of_100_000_operators_that_all_keep_a_value(capped):
    source = """
        y = sym.var("x")
        for _ in range(100_000):
            y = sym.sin(y)
        executor = y.bind(mx.cpu(), [nd.ones(1, dtype="float64")], [nd.zeros(1, dtype="float64")])
        executor.forward(is_train=True)
        executor.backward(nd.ones(1, dtype="float64"))
        import math
        value = slope = 1
        for _ in range(100_000):
            value, slope = math.sin(value), slope * math.cos(value)
        print(math.isclose(executor.grad_arrays[0].asscalar(), slope, rel_tol=1e-9))
    """
    assert capped(source) == "True"
