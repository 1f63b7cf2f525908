"""Charts that are drawn again, in place, while a model trains."""

import io
import time
from collections import defaultdict
from typing import Any

__all__ = ["LiveBokehChart", "LiveLearningCurve", "LiveTimeSeries"]


class LiveBokehChart:
    """The base of the live charts. matplotlib draws the points that a subclass puts in ``lines``.

    Args:
        pandas_logger, batch_size: Kept as attributes, for subclasses.
        metric_name: The name of the metric, which labels the vertical axis.
        display_freq: The least number of seconds between two drawings while training.
        frequent: The number of batches between two points.
    """

    def __init__(
        self,
        pandas_logger: Any,
        metric_name: str,
        display_freq: float = 10,
        batch_size: int | None = None,
        frequent: int = 50,
    ) -> None:
        from IPython.display import display

        self.pandas_logger, self.metric_name = pandas_logger, metric_name
        self.display_freq, self.batch_size, self.frequent = display_freq, batch_size, frequent
        self.lines: dict[str, list[tuple[float, float]]] = defaultdict(list)
        self._started = self._drawn = time.monotonic()
        self._output = display(self._picture(), raw=True, display_id=True)

    def _picture(self) -> dict[str, str]:
        from matplotlib.figure import Figure

        figure = Figure((6, 3.5), layout="tight")
        axes = figure.add_subplot(xlabel="seconds", ylabel=self.metric_name)
        for name, points in self.lines.items():
            axes.plot(*zip(*points, strict=True), ".-", label=name)
        if len(self.lines) > 1:
            axes.legend()
        figure.savefig(text := io.StringIO(), format="svg")
        return {"image/svg+xml": text.getvalue(), "text/plain": f"<chart of {self.metric_name}>"}

    def _add(self, line: str, value: float) -> None:
        self.lines[line].append((time.monotonic() - self._started, value))

    def update_chart_data(self) -> None:
        """A subclass may add to ``lines`` here. It is called before each drawing."""

    def interval_elapsed(self) -> bool:
        """Return whether the chart is due to be drawn again."""
        return time.monotonic() - self._drawn >= self.display_freq

    def _draw(self) -> None:
        self.update_chart_data()
        if self._output is not None:  # outside a notebook there is nothing to update
            self._output.update(self._picture(), raw=True)
        self._drawn = time.monotonic()

    def batch_cb(self, param: Any) -> None:
        """Draw the chart if that is due.

        Args:
            param: What ``fit`` gives its callbacks.
        """
        if self.interval_elapsed():
            self._draw()

    def eval_cb(self, param: Any) -> None:
        """Draw the chart.

        Args:
            param: What ``fit`` gives its callbacks.
        """
        self._draw()

    def callback_args(self) -> dict[str, Any]:
        """Return the keywords that make ``fit`` call this chart."""
        return {"batch_end_callback": self.batch_cb, "eval_end_callback": self.eval_cb}


class LiveTimeSeries(LiveBokehChart):
    """Plots numbers against time.

    Args:
        **fig_params: ``y_axis_label`` labels the vertical axis. Bokeh's others are ignored.
    """

    def __init__(self, **fig_params: Any) -> None:
        super().__init__(None, fig_params.get("y_axis_label", "value"))

    def update_chart_data(self, value: float | None = None) -> None:
        """Add a point at the present time, and draw the chart.

        Args:
            value: Its height. With None nothing happens.
        """
        if value is not None:
            self._add(self.metric_name, value)
            self._draw()


class LiveLearningCurve(LiveBokehChart):
    """Plots a metric for training and for validation, against time.

    Args:
        metric_name: The name of the metric, which labels the vertical axis.
        display_freq: The least number of seconds between two drawings while training.
        frequent: The number of batches between two points.
    """

    def __init__(self, metric_name: str, display_freq: float = 10, frequent: int = 50) -> None:
        super().__init__(None, metric_name, display_freq, frequent=frequent)

    def _read(self, line: str, param: Any) -> None:
        scores = dict(param.eval_metric.get_name_value())
        if self.metric_name not in scores:
            raise ValueError(f"there is no metric {self.metric_name!r}, but {', '.join(scores)}")
        self._add(line, scores[self.metric_name])

    def batch_cb(self, param: Any) -> None:
        if param.nbatch % self.frequent == 0:
            self._read("training", param)
        super().batch_cb(param)

    def eval_cb(self, param: Any) -> None:
        self._read("validation", param)
        super().eval_cb(param)
