"""The three matmuls of a linear layer, as docs/int8.md defines them. Whole numbers are held in floats."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

TOP, SMALLEST_PEAK, BLOCK_TOKENS, PIECE_OUTPUTS = 127, 2.0**-110, 192, 65536
MASK64 = (1 << 64) - 1
GRADIENT_SALT = 4


def mix(x: int) -> int:
    """SplitMix64."""
    x = (x + 0x9E3779B97F4A7C15) & MASK64
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & MASK64
    x = (x ^ x >> 27) * 0x94D049BB133111EB & MASK64
    return x ^ x >> 31


def head_noise(seed: int, step: int, name: str, rows: int, cols: int) -> Tensor:
    key = mix(mix(seed) + GRADIENT_SALT)
    for byte in f"{name}.dy".encode():
        key = mix(key + byte)
    keys = np.array([[mix(mix(key + step) + row)] for row in range(rows)], np.uint64)
    x: NDArray[Any] = keys.astype(np.uint32) + np.arange(cols, dtype=np.uint32)
    x = (x ^ x >> 16) * np.uint32(0x85EBCA6B) ^ (keys >> np.uint64(32)).astype(np.uint32)
    x = (x ^ x >> 13) * np.uint32(0xC2B2AE35)
    return torch.tensor(((x ^ x >> 16) >> 8 | 1) / 2**24 - 0.5)


def rounded(x: Tensor, along: int, noise: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """Returns whole numbers, and the scales that the values along one dimension share."""
    peak = x.abs().amax(along, keepdim=True)
    usable = peak.isfinite() & (peak >= SMALLEST_PEAK)
    scaled = x * (TOP / peak) + (0 if noise is None else noise.to(x.dtype))
    whole = torch.where(usable, scaled.clamp(-TOP, TOP).round(), 0)
    return whole, torch.where(usable, peak / TOP, torch.where(peak.isfinite(), 0, math.nan))


def token_blocks(windows: int, context: int) -> list[slice]:
    tokens, group = windows * context, max(1, BLOCK_TOKENS // context) * context
    size = math.ceil(group / math.ceil(group / BLOCK_TOKENS))
    return [
        slice(first, min(first + size, start + group, tokens))
        for start in range(0, tokens, group)
        for first in range(start, min(start + group, tokens), size)
    ]


@dataclass(frozen=True)
class Layer:
    dense: bool
    seed_and_step: tuple[int, int] | None  # only for the head, whose dy is rounded stochastically

    def weights(self, w: Tensor, along: int) -> Tensor:
        """A ternary matrix is α times its trits already."""
        return torch.mul(*rounded(w, along)) if self.dense else w


class Int8Linear(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """x is [windows][context][in], and w is [in][out]."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, w: Tensor, layer: Layer) -> Tensor:
        whole, scales = rounded(x, -1)
        ctx.save_for_backward(whole, scales, w)
        ctx.layer = layer
        return whole @ layer.weights(w, 0) * scales

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        (x, x_scales, w), layer = ctx.saved_tensors, ctx.layer
        dy, x_whole, x_scales = (t.flatten(0, 1) for t in (gradients[0], x, x_scales))
        weights, dx, dw = layer.weights(w, 1), torch.zeros_like(x_whole), torch.zeros_like(w)
        pieces = list(zip(*(t.split(PIECE_OUTPUTS, 1) for t in (dy, weights, dw)), strict=True))
        for number, (dy_piece, w_piece, dw_piece) in enumerate(pieces, 1):
            name = f"head.piece{number}" if len(pieces) > 1 else "head"
            noise = torch.zeros_like(dy_piece)
            if layer.seed_and_step:
                seed, step = layer.seed_and_step
                noise = head_noise(seed, step, name, *dy_piece.shape)
            by_token, token_scales = rounded(dy_piece, 1, noise)
            dx += by_token @ w_piece.T * token_scales

            for block in token_blocks(*x.shape[:2]):
                by_column, column_scales = rounded((dy_piece * x_scales)[block], 0, noise[block])
                dw_piece += x_whole[block].T @ by_column * column_scales
        return dx.view_as(x), dw, None
