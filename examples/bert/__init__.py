"""Trains, evaluates and exports BERT. Run `python -m examples.bert --help` in the checkout."""
