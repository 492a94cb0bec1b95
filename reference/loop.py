"""The training step and the held-out evaluation of docs/model.md."""

import struct
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from config import Config
from model import make_model, xorshift
from optimizer import Optimizer, learning_rate
from torch import Tensor
from vsa import VsaStream

EVAL_BATCH = 243

# The type of the weights in each precision. bf16 is PyTorch's autocast, which hslm lacks. int8 is emulated, and is in
# f64 between its roundings, so that it errs less than the program that it checks.
DTYPES = {"f32": torch.float32, "f64": torch.float64, "bf16": torch.float32, "int8": torch.float64}


def read_tokens(path: str) -> Tensor:
    raw = Path(path).read_bytes() if Path(path).is_file() else b""
    for version, id_bytes in ((1, 2), (2, 4)):
        if raw[:12] == struct.pack("<4sIi", b"HTOK", version, (len(raw) - 12) // id_bytes):
            return torch.tensor(np.frombuffer(raw, f"<u{id_bytes}", offset=12).astype(np.int64))
    raise ValueError(f'"{path}" is not a token file; make data.train and data.valid with `hslm data encode`')


class Trainer:
    def __init__(self, config: Config, precision: str, tokens: Tensor, compiled: bool = False) -> None:
        self.config, self.dtype, self.tokens = config, DTYPES[precision], tokens
        self.model = make_model(config, self.dtype)
        self.model.int8 = precision == "int8"
        self.autocast = torch.autocast(tokens.device.type, torch.bfloat16, enabled=precision == "bf16")
        self.vsa = VsaStream(config.model) if config.model.vsa else None
        self.optimizer = Optimizer(self.model.parameters, config.optimizer, compiled)
        self.random = config.train.seed or 1
        self.token_losses: Callable[[Tensor, Tensor | None], Tensor] = (
            torch.compile(self.model.token_losses) if compiled else self.model.token_losses
        )

    def batch(self, tokens: Tensor, starts: list[int], context: int) -> tuple[Tensor, Tensor | None]:
        windows = torch.stack([tokens[start : start + context + 1] for start in starts])
        return windows, self.vsa.offsets(windows[:, :-1]).to(self.dtype) if self.vsa else None

    def step(self, update: int) -> dict[str, float]:
        """Drawing the windows and the VSA stream are not timed, which favours this baseline."""
        train, context = self.config.train, self.config.model.context
        starts = []
        for _ in range(train.batch):
            self.random = xorshift(self.random)
            starts.append(self.random % (len(self.tokens) - context))
        windows, offsets = self.batch(self.tokens, starts, context)
        if windows.is_cuda:
            torch.cuda.synchronize()

        began = time.perf_counter()
        self.model.step = update + 1
        with self.autocast:
            loss = self.token_losses(windows, offsets)[:, -(train.loss_positions or context) :].mean()
        rate = learning_rate(self.config.optimizer, update)
        norm = self.optimizer.step(torch.autograd.grad(loss, list(self.model.parameters.values())), rate)
        result = {"train_loss": loss.item(), "lr": rate, "grad_norm": norm.item()}  # item() waits for a device
        return result | {"tok_per_s": train.batch * context / (time.perf_counter() - began)}

    def evaluate(self, tokens: Tensor) -> dict[str, float]:
        context, windows = self.config.eval.context or self.config.model.context, self.config.eval.windows
        stride = max(1, (len(tokens) - context - 1) // windows)
        starts = [k * stride for k in range(windows) if k * stride + context < len(tokens)]
        batches = (self.batch(tokens, starts[i : i + EVAL_BATCH], context) for i in range(0, len(starts), EVAL_BATCH))
        with torch.no_grad(), self.autocast:
            losses = torch.cat([self.model.token_losses(*batch) for batch in batches])
        return {"valid_last_loss": losses[:, -1].mean().item(), "valid_full_loss": losses.mean().item()}


def train(config: Config, precision: str, compiled: bool = False) -> Iterator[dict[str, float]]:
    """Yields each evaluation, with the keys of metrics.jsonl."""
    trainer = Trainer(config, precision, read_tokens(config.data.train), compiled)
    held_out = read_tokens(config.data.valid)
    for step in range(config.train.steps + 1):
        result = trainer.step(step - 1) if step else {}
        if step % config.eval.every == 0 or step == config.train.steps:
            yield {"step": step, **trainer.evaluate(held_out), **result}
