"""Fine-tunes and pre-trains BERT. Run `python -m examples.bert --help` in the checkout."""
