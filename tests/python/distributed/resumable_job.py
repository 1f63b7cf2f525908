"""Trains, with a checkpoint after each step. Usage: FOLDER [SIGNAL for the last rank, at step 5]"""

import os
import signal
import sys
from pathlib import Path

import numpy as np

import mxnet as mx
import mxnet.horovod as hvd
from mxnet import autograd, gluon, nd

folder = Path(sys.argv[1])
hvd.init()
(folder / f"{hvd.rank()}.pid").write_text(str(os.getpid()))
net = gluon.nn.Dense(2, in_units=3)
net.initialize(mx.init.One())
trainer = hvd.DistributedTrainer(net.collect_params(), "sgd", {"momentum": 0.9})
done = max((int(path.stem) for path in folder.glob("*.states")), default=0)
if done:
    net.load_parameters(f"{folder}/{done}.params")
    trainer.load_states(f"{folder}/{done}.states")
    print("resumed after step", done)
for step in range(done + 1, 11):
    if sys.argv[2:] and step == 5 and hvd.rank() == hvd.size() - 1:
        os.kill(os.getpid(), getattr(signal, sys.argv[2]))
    with autograd.record():
        loss = net(nd.array(np.random.default_rng([step, hvd.rank()]).random((4, 3)))) ** 2
    loss.backward()
    trainer.step(4)
    if hvd.rank() == 0:
        net.save_parameters(f"{folder}/{step}.params")
        trainer.save_states(f"{folder}/{step}.states")
    hvd.allreduce(nd.ones(1)).wait_to_read()
