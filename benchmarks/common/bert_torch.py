"""Fine-tuning BERT in `transformers`, on PyTorch eager."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import BertForSequenceClassification

from benchmarks.common.bert_batches import RATE, Batch, first_head


class Bert:
    def __init__(self, folder: Path, precision: str, dropout: float, device: str) -> None:
        self.device = device
        self.net = BertForSequenceClassification.from_pretrained(
            folder, hidden_dropout_prob=dropout, attention_probs_dropout_prob=dropout
        )
        head = first_head(self.net.config.hidden_size)
        self.net.classifier.weight.data.copy_(torch.from_numpy(head))
        self.parameters = list(self.net.to(device).parameters())
        groups = [
            {"params": [p for p in self.parameters if p.dim() == rank], "weight_decay": decay}
            for rank, decay in ((2, 0.01), (1, 0))
        ]
        self.optimizer = torch.optim.AdamW(groups, RATE, fused=True)
        self.autocast = torch.autocast(device, torch.bfloat16, enabled=precision == "bfloat16")

    def load(self, batch: Batch) -> Any:
        tokens, segments, lengths, labels = (torch.from_numpy(a).to(self.device) for a in batch)
        mask = torch.arange(tokens.shape[1], device=self.device) < lengths[:, None]
        # Its fastest attention takes no mask.
        masks = {} if mask.all() else {"attention_mask": mask.long()}
        return {"input_ids": tokens, "token_type_ids": segments, **masks}, labels

    def hidden(self, batch: Any) -> np.ndarray:
        with torch.no_grad(), self.autocast:
            states = self.net.eval().bert(**batch[0]).last_hidden_state
        return np.asarray(states.float().cpu().numpy())

    def step(self, batch: Any) -> Any:
        if not self.net.training:
            self.net.train()
        with self.autocast:
            loss = self.net(**batch[0], labels=batch[1]).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.parameters, 1)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss.detach()

    def finish(self, loss: Any) -> float:
        torch.get_device_module(self.device).synchronize()
        return float(loss)
