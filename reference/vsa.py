"""The VSA stream: an offset for each block that depends on the window's tokens alone."""

import numpy as np
import torch
from config import ModelConfig
from torch import Tensor

TRITS = 1024
GATE = 0.6180339887498949


class VsaStream:
    def __init__(self, shape: ModelConfig) -> None:
        self.shape = shape
        cell = np.arange(1, shape.vocab * TRITS + 1, dtype=np.uint64)
        residue = (cell * 2654435761 % 1000003 + 7) * 48271 % 2147483647 % 3
        self.table = torch.tensor(np.array([1, -1, 0], np.float32)[residue]).view(-1, TRITS)
        # A similarity on the edge of a tenth needs correctly rounded roots, and MKL's are not.
        self.roots = torch.tensor(np.sqrt(np.arange(TRITS + 1)))

    def offsets(self, tokens: Tensor) -> Tensor:
        """Takes tokens [windows][positions], and returns offsets [blocks][windows][positions][embed] in double."""
        length, embed = tokens.shape[1], self.shape.embed
        u = torch.stack([self.table[tokens[:, p]].roll(p, -1) for p in range(length)], 1)
        causal = torch.ones(length, length, dtype=torch.bool).tril()
        rivals = causal.tril(-1)
        rivals[:1, :1].fill_(True)  # an assignment would wait for the device, which a CUDA graph forbids
        group, offsets = TRITS // embed, []
        for _ in range(self.shape.blocks):
            dots = (u @ u.mT).double()
            norm = self.roots[dots.diagonal(dim1=1, dim2=2).long()]
            similarity = (dots / (norm[:, :, None] * norm[:, None, :])).nan_to_num(0.0)
            weight = (similarity * 10).floor().clamp(min=1) * ((similarity > 0) & causal)
            u = (weight.float() @ u).sign()
            fires = similarity.masked_fill(~rivals, -1).amax(-1) >= GATE
            mean = u[..., : embed * group].reshape(*u.shape[:2], embed, group).sum(-1).double() / group
            offsets.append(0.1 * mean * fires[..., None])
        return torch.stack(offsets)
