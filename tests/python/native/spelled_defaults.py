"""With a library, prints its operators' optional attributes and their defaults.

With such a list as well, prints those that the library cannot parse.
"""

import json
import re
import sys
from ctypes import CDLL, POINTER, byref, c_char_p, c_int, c_uint, c_void_p

library = CDLL(sys.argv[1])
library.MXGetLastError.restype = c_char_p


def operator(name):
    handle = c_void_p()
    return handle if library.NNGetOpHandle(name.encode(), byref(handle)) == 0 else None


def defaults(handle):
    count, text, lists = c_uint(), c_char_p(), [POINTER(c_char_p)() for _ in range(3)]
    outputs = map(byref, (text, text, count, *lists, text, text))
    assert library.MXSymbolGetAtomicSymbolInfo(handle, *outputs) == 0
    for name, kind in zip(lists[0][: count.value], lists[1][: count.value], strict=True):
        if found := re.search("default=(.*)", kind.decode()):
            yield name.decode(), found[1].strip("'")


def refusal(handle, key, value):
    """Attributes are parsed in order, so a call gets past this one unless it is at fault."""
    keys, values = ((c_char_p * 1)(text.encode()) for text in (key, value))
    results = byref(c_int()), byref(c_void_p())
    status = library.MXImperativeInvoke(handle, 0, None, *results, 1, keys, values)
    message = library.MXGetLastError().decode()
    return message if status and f"attribute '{key}'" in message else None


if len(sys.argv) == 2:
    count, names = c_uint(), POINTER(c_char_p)()
    assert library.MXListAllOpNames(byref(count), byref(names)) == 0
    for name in [name.decode() for name in names[: count.value]]:
        # The wheel describes _linspace with the attributes of _arange, and refuses them itself.
        if not re.match("_np|_backward|_linspace", name) and (
            found := dict(defaults(operator(name)))
        ):
            print(json.dumps([name, found]))
else:
    for name, found in map(json.loads, sys.argv[2].splitlines()):
        for key, value in found.items() if (handle := operator(name)) else ():
            if message := refusal(handle, key, value):
                print(message)
