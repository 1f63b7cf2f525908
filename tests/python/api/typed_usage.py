"""mypy reads this, and fails unless each marked line is an error and no other is."""

import mxnet as mx

x, y, z = mx.nd.ones((2, 3)), mx.np.ones((2, 3)), mx.sym.var("z")
x.sum(axis=1).softmax().split_v2(2)
y.reshape(3, 2).T.tolist()
z.reshape((3, 2)).softmax().list_arguments()
mx.gluon.nn.Dense(3, dtype="float16", weight_initializer=mx.init.Xavier())

x.asnumppy()  # type: ignore[attr-defined]
mx.nd.dot(x, x.T).asnumppy()  # type: ignore[union-attr]
y.resahpe(3, 2)  # type: ignore[attr-defined]
mx.np.sum(y).itme()  # type: ignore[attr-defined]
z.list_argument()  # type: ignore[attr-defined]
mx.gluon.nn.Dense(3, dtype=16)  # type: ignore[arg-type]
mx.nd.save({"x": x}, "x.params")  # type: ignore[arg-type]
