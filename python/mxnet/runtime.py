"""What this installation can do, under the names of MXNet's build options."""

from collections import OrderedDict
from typing import ClassVar

from . import _core


class Feature:
    """One capability. Those of CUDA are enabled if a GPU can be used on this machine.

    Args:
        name: Such as "CUDA".
    """

    def __init__(self, name: str) -> None:
        self.name = name

    @property
    def enabled(self) -> bool:
        """Whether it can be used."""
        # Not decided any sooner, since a child forked after the look for a GPU cannot use one.
        return _core.features()[self.name]()

    def __repr__(self) -> str:
        return f"{'✔' if self.enabled else '✖'} {self.name}"


def feature_list() -> list[Feature]:
    """Return every feature, enabled or not."""
    return [Feature(name) for name in _core.features()]


class Features(OrderedDict[str, Feature]):
    """The features by name. There is one instance."""

    instance: ClassVar["Features | None"] = None

    def __new__(cls) -> "Features":
        if cls.instance is None:
            cls.instance = super().__new__(cls)
            cls.instance.update((feature.name, feature) for feature in feature_list())
        return cls.instance

    def __repr__(self) -> str:
        return str(list(self.values()))

    def is_enabled(self, feature_name: str) -> bool:
        """Look up a feature, in upper or lower case.

        Args:
            feature_name: Such as "CUDA".
        """
        if feature_name.upper() not in self:
            raise RuntimeError(f"there is no feature {feature_name!r}, only {', '.join(self)}")
        return self[feature_name.upper()].enabled
