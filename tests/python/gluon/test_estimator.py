import pytest

import mxnet as mx
from mxnet import gluon
from mxnet.gluon.contrib import estimator


def test_training_logs_and_saves_what_the_wheel_s_does(both, tmp_path):
    ours, theirs = both(
        """
import io, logging, os, re, tempfile
from mxnet.gluon.contrib.estimator import *
samples = gluon.data.ArrayDataset(draw(10, 3), mx.nd.array(rng.randint(2, size=10)))
data, log = gluon.data.DataLoader(samples, 4), io.StringIO()
folder = tempfile.mkdtemp(dir=sys.argv[1])
net = nn.Dense(2); net.hybridize(); fill(net, draw(1, 3))
trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.5, "momentum": 0.5})
est = Estimator(net, gluon.loss.SoftmaxCELoss(), trainer=trainer, context=mx.cpu())
est.logger.handlers = [logging.StreamHandler(log)]
saving = dict(monitor=est.val_metrics[1], save_best=True, mode="min", batch_period=4)
saving["max_checkpoints"] = 2
est.fit(data, data, 3, [LoggingHandler(2, est.train_metrics), CheckpointHandler(folder, **saving)])
out["log"] = re.sub(r"[0-9.]+s\\b", "", log.getvalue()).splitlines()
est.fit(data, epochs=5, event_handlers=CheckpointHandler(folder, resume_from_checkpoint=True))
out["files"], out["loss"] = sorted(os.listdir(folder)), f"{est.train_metrics[1].get()[1]:.4f}"
""",
        tmp_path,
    )
    assert ours == theirs


@pytest.mark.filterwarnings("ignore:No trainer")
@pytest.mark.parametrize(("min_delta", "epochs"), [(0, 6), (1, 3)])
def test_training_stops_when_the_loss_falls_by_too_little(min_delta, epochs):
    data = gluon.data.DataLoader(gluon.data.ArrayDataset(mx.nd.ones((2, 1)), mx.nd.ones(2)), 2)
    fitter = estimator.Estimator(gluon.nn.Dense(1), gluon.loss.L2Loss(), context=mx.cpu())
    stopper = estimator.EarlyStoppingHandler(fitter.train_metrics[0], min_delta, patience=2)
    fitter.fit(data, epochs=6, event_handlers=stopper)
    assert stopper.current_epoch == epochs
