"""Operators written in Python, and facts about the built-in ones."""

from .listing import OperatorArguments, get_all_registered_operators, get_operator_arguments

__all__ = ["OperatorArguments", "get_all_registered_operators", "get_operator_arguments"]
