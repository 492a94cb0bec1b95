"""The two architectures of docs/model.md. Gradients come from autograd."""

import math
from abc import ABC, abstractmethod

import numpy as np
import torch
import torch.nn.functional as F
from config import Config
from int8 import Int8Linear, Layer
from torch import Tensor

PHI = (1 + math.sqrt(5)) / 2
MASK64 = (1 << 64) - 1
SEED_SALT = 7046029254386353131

Shapes = list[tuple[str, tuple[int, ...]]]
Weights = dict[str, Tensor]


def xorshift(x: int) -> int:
    x ^= (x << 13) & MASK64
    x ^= x >> 7
    return x ^ (x << 17) & MASK64


def initial_parameters(shapes: Shapes, seed: int, dtype: torch.dtype) -> Weights:
    x = seed ^ SEED_SALT or SEED_SALT
    parameters = {}
    for name, shape in shapes:
        if len(shape) == 1:
            values = np.full(shape, 1.0 if name.endswith("gain") else 0.0)
        else:
            draws = []
            for _ in range(math.prod(shape)):
                x = xorshift(x)
                draws.append(x >> 11)
            bound = 1 / math.sqrt(shape[1] if name == "embedding" else shape[0])
            values = bound * (2 * (np.array(draws, np.float64) / 2**53) - 1).reshape(shape)
        parameters[name] = torch.tensor(values).to(dtype).requires_grad_()
    return parameters


def quantize(w: Tensor, quantizer: str) -> Tensor:
    """alpha · trits, with the straight-through gradient: the latent weights get alpha times that of the result."""
    with torch.no_grad():
        size = w.abs()
        if quantizer == "twn":
            kept = size > 0.7 * size.mean()
            alpha = torch.where(kept.any(), (size * kept).sum() / kept.sum().clamp(min=1), 1.0)
        else:
            alpha = torch.where(size.mean() > 1e-6, size.mean(), 1.0)
            kept = size / alpha > 0.5
        trits = w.sign() * kept
    return alpha * (trits + (w - w.detach()))


class Model(ABC):
    """What both architectures share: parameters, attention and the loss."""

    full_precision: tuple[str, ...]
    score_scale: float

    def __init__(self, config: Config, dtype: torch.dtype) -> None:
        self.shape = config.model
        self.int8, self.seed, self.step = False, config.train.seed, 0  # the trainer sets int8 and step
        self.head_width = self.shape.head_width or self.shape.embed // self.shape.heads
        self.cached = config.train.attention_grad == "cached"
        self.parameters = initial_parameters(self.parameter_shapes(), config.train.seed, dtype)
        self.positions = torch.arange(self.shape.context, dtype=torch.float64)[:, None]

    @abstractmethod
    def parameter_shapes(self) -> Shapes: ...

    @abstractmethod
    def rotate(self, x: Tensor) -> Tensor: ...

    @abstractmethod
    def logits(self, tokens: Tensor, w: Weights, offsets: Tensor | None) -> Tensor: ...

    def per_block(self, rest: Shapes) -> Shapes:
        """Each block has the matrices of attention, then the rest."""
        e, q = self.shape.embed, self.shape.heads * self.head_width
        kv = (self.shape.kv_heads or self.shape.heads) * self.head_width
        block: Shapes = [("q", (e, q)), ("k", (e, kv)), ("v", (e, kv)), ("o", (q, e))]
        return [(f"blocks.{b}.{name}", shape) for b in range(self.shape.blocks) for name, shape in block + rest]

    def norm(self, x: Tensor, gain: Tensor | None) -> Tensor:
        return F.rms_norm(x, [x.shape[-1]], gain, self.shape.norm_eps)

    def is_dense(self, name: str) -> bool:
        return name in self.full_precision or self.shape.quantizer == "none"

    def linear(self, x: Tensor, w: Weights, name: str) -> Tensor:
        if not self.int8:
            return x @ w[name]
        layer = Layer(self.is_dense(name), (self.seed, self.step) if name == "head" else None)
        y: Tensor = Int8Linear.apply(x, w[name], layer)  # type: ignore[no-untyped-call, unused-ignore]
        return y

    def attention(self, x: Tensor, w: Weights, block: str) -> Tensor:
        n = self.norm(x, w[block + "gain"])
        q, k, v = (self.linear(n, w, block + m).unflatten(2, (-1, self.head_width)).transpose(1, 2) for m in "qkv")
        if self.shape.qk_norm:
            q, k = self.norm(q, w[block + "q_gain"]), self.norm(k, w[block + "k_gain"])
        if self.shape.kv_heads:
            k, v = (t.repeat_interleave(self.shape.heads // self.shape.kv_heads, 1) for t in (k, v))
        return self.linear(self.attend(self.rotate(q), self.rotate(k), v).transpose(1, 2).flatten(2), w, block + "o")

    def attend(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        if not self.cached:
            return F.scaled_dot_product_attention(q, k, v, is_causal=True, scale=self.score_scale)
        # The (x - x.detach()) terms are zero; they let a position's own key and value learn.
        scores = q @ k.detach().mT + torch.diag_embed((q.detach() * (k - k.detach())).sum(-1))
        future = torch.ones(scores.shape[-2:], dtype=torch.bool, device=scores.device).triu(1)
        p = (scores * self.score_scale).masked_fill(future, -math.inf).softmax(-1)
        return p @ v.detach() + p.detach().diagonal(dim1=-2, dim2=-1)[..., None] * (v - v.detach())

    def token_losses(self, windows: Tensor, offsets: Tensor | None) -> Tensor:
        """Takes tokens [windows][positions + 1], and returns losses [windows][positions]."""
        w = {
            name: t if t.dim() == 1 or self.is_dense(name) else quantize(t, self.shape.quantizer)
            for name, t in self.parameters.items()
        }
        logits = self.logits(windows[:, :-1], w, offsets)
        losses = F.cross_entropy(logits.flatten(0, 1), windows[:, 1:].flatten(), reduction="none")
        return losses.view(len(windows), -1)


class Hslm(Model):
    full_precision = ("embedding",)

    def __init__(self, config: Config, dtype: torch.dtype) -> None:
        super().__init__(config, dtype)
        embed, width = self.shape.embed, self.head_width
        i = torch.arange(embed)
        angle = self.positions * PHI ** (-2 * (i // 2).double() / embed) * (3 / math.pi)
        self.position = torch.where(i % 2 == 0, angle.sin(), angle.cos()).to(dtype)
        angle = self.positions * PHI ** (-2 * torch.arange(width // 2).double() / width)
        self.cos, self.sin = angle.cos().to(dtype), angle.sin().to(dtype)
        self.score_scale, self.logit_scale = math.pow(width, -(PHI**-3)), math.pow(embed, -(PHI**-3))

    def parameter_shapes(self) -> Shapes:
        e, h, v = self.shape.embed, self.shape.hidden, self.shape.vocab
        block: Shapes = [("up", (e, h)), ("down", (h, e)), ("gain", (e,)), ("up_bias", (h,)), ("down_bias", (e,))]
        return [*self.per_block(block), ("head", (e, v)), ("head_bias", (v,)), ("embedding", (v, e))]

    def rotate(self, x: Tensor) -> Tensor:
        half, cos, sin = self.head_width // 2, self.cos[: x.shape[-2]], self.sin[: x.shape[-2]]
        a, b, rest = x[..., :half], x[..., half : 2 * half], x[..., 2 * half :]
        return torch.cat([a * cos - b * sin, a * sin + b * cos, rest], -1)

    def logits(self, tokens: Tensor, w: Weights, offsets: Tensor | None) -> Tensor:
        x = F.embedding(tokens, w["embedding"]) + self.position[: tokens.shape[1]]
        for b in range(self.shape.blocks):
            block = f"blocks.{b}."
            x = x + self.attention(x, w, block)
            hidden = (self.linear(x, w, block + "up") + w[block + "up_bias"]).relu()
            x = x + self.linear(hidden, w, block + "down") + w[block + "down_bias"]
            if offsets is not None:
                x = x + offsets[b]
        return self.linear(self.norm(x, None), w, "head") * self.logit_scale + w["head_bias"]


class Llama(Model):
    full_precision = ("embedding", "head")

    def __init__(self, config: Config, dtype: torch.dtype) -> None:
        super().__init__(config, dtype)
        pairs = torch.arange(0, self.head_width, 2).double()
        angle = self.positions * self.shape.rope_base ** (-pairs / self.head_width)
        self.cos, self.sin = angle.cos().to(dtype), angle.sin().to(dtype)
        self.score_scale = self.head_width**-0.5

    def parameter_shapes(self) -> Shapes:
        e, h, v = self.shape.embed, self.shape.hidden, self.shape.vocab
        block: Shapes = [("gate", (e, h)), ("up", (e, h)), ("down", (h, e)), ("gain", (e,)), ("ffn_gain", (e,))]
        if self.shape.qk_norm:
            block += [("q_gain", (self.head_width,)), ("k_gain", (self.head_width,))]
        head: Shapes = [] if self.shape.tied else [("head", (e, v))]
        return [*self.per_block(block), *head, ("head_gain", (e,)), ("embedding", (v, e))]

    def rotate(self, x: Tensor) -> Tensor:
        cos, sin = self.cos[: x.shape[-2]], self.sin[: x.shape[-2]]
        a, b = x[..., 0::2], x[..., 1::2]
        return torch.stack([a * cos - b * sin, a * sin + b * cos], -1).flatten(-2)

    def logits(self, tokens: Tensor, w: Weights, offsets: Tensor | None) -> Tensor:
        x = F.embedding(tokens, w["embedding"])
        for b in range(self.shape.blocks):
            block = f"blocks.{b}."
            x = x + self.attention(x, w, block)
            n = self.norm(x, w[block + "ffn_gain"])
            hidden = F.silu(self.linear(n, w, block + "gate")) * self.linear(n, w, block + "up")
            x = x + self.linear(hidden, w, block + "down")
        if self.shape.tied:
            w = w | {"head": w["embedding"].T}
        return self.linear(self.norm(x, w["head_gain"]), w, "head")


def make_model(config: Config, dtype: torch.dtype) -> Model:
    return Llama(config, dtype) if config.model.arch == "llama" else Hslm(config, dtype)
