"""Stores through which devices and processes sum their gradients and share their weights."""

from . import base, kvstore
from .base import KVStoreBase, TestStore, create
from .kvstore import KVStore

__all__ = ["KVStore", "KVStoreBase", "TestStore", "base", "create", "kvstore"]
