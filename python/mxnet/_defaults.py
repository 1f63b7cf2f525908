"""Class attributes such as ``NameManager.current``, which differ from thread to thread."""

from typing import Any


class thread_default:
    """Stands for the ``value`` of the thread-local object that the class has under another name."""

    def __init__(self, holder: str) -> None:
        self.holder = holder

    def __get__(self, instance: Any, owner: type) -> Any:
        return getattr(owner, self.holder).value


class WithDefaults(type):
    """Makes those attributes writable, as a descriptor alone cannot on a class."""

    def __setattr__(cls, name: str, value: Any) -> None:
        default = vars(cls).get(name)
        if isinstance(default, thread_default):
            getattr(cls, default.holder).value = value
        else:
            super().__setattr__(name, value)
