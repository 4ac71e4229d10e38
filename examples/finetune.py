"""Fine-tunes a Llama or a Mamba of `transformers` on the CPU, with the catalogue's operators.

`use_catalogue(model)` is the only change to an ordinary training loop. The model keeps its
parameters and its loss, so its checkpoints load without pyops."""

import argparse
import functools
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from types import MethodType
from typing import Any

import torch
import transformers
import yaml
from torch import Tensor

import pyops

CATALOGUE = Path(__file__).parent / "catalogue/native_functions.yaml"
OPERATORS = ("rms_norm", "swiglu", "rope", "causal_attention", "causal_conv1d", "selective_scan")
LLAMA = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXT = (
    "An operator of pyops is a few lines of YAML. Its formula says what to compute, and never how. "
    "The compiler derives the gradients, chooses the loops and writes the kernels in C. "
    "A recurrence is a loop with state, and its backward pass runs the steps again."
)


@functools.cache
def operators() -> Any:
    """Builds only what these models need, which takes seconds where the catalogue takes minutes."""
    entries = [
        entry | {"dtypes": "float32"}
        for entry in yaml.safe_load(CATALOGUE.read_text("utf-8"))
        if entry["func"].partition("(")[0] in OPERATORS
    ]
    with tempfile.TemporaryDirectory() as folder:
        pack = Path(folder) / "model_ops"
        pack.mkdir()
        (pack / CATALOGUE.name).write_text(yaml.safe_dump(entries, sort_keys=False))
        return pyops.load_pack(pack)


def _norm(self: Any, hidden_states: Tensor) -> Tensor:
    return operators().rms_norm(hidden_states, self.weight, self.variance_epsilon)


def _mlp(self: Any, x: Tensor) -> Tensor:
    return self.down_proj(operators().swiglu(self.up_proj(x), self.gate_proj(x)))


def _has_cache(options: dict[str, Any]) -> bool:
    return any(isinstance(value, transformers.Cache) for value in options.values())


def _attention(self: Any, hidden_states: Tensor, **options: Any) -> Any:
    masked = options.get("attention_mask") is not None or options.get("is_causal") is False
    if masked or _has_cache(options) or (self.training and self.attention_dropout):
        return type(self).forward(self, hidden_states, **options)
    # The axes are the batch, the key's head, the query's head in its group, time and channels.
    heads = (self.config.num_key_value_heads, -1, self.head_dim)
    q, k, v = (
        project(hidden_states).unflatten(2, heads).movedim(1, 3)
        for project in (self.q_proj, self.k_proj, self.v_proj)
    )
    ops, half = operators(), self.head_dim // 2
    angles = [table[:, None, None, :, :half] for table in options["position_embeddings"]]
    mixed = ops.causal_attention(ops.rope(q, *angles), ops.rope(k, *angles), v)
    return self.o_proj(mixed.movedim(3, 1).flatten(2)), None


def _mixer(self: Any, hidden_states: Tensor, **options: Any) -> Tensor:
    if _has_cache(options):
        return type(self).forward(self, hidden_states, **options)

    def without_padding(x: Tensor) -> Tensor:
        mask = options.get("attention_mask")
        return x if mask is None else x * mask[..., None]

    ops = operators()
    x, gate = self.in_proj(without_padding(hidden_states)).chunk(2, -1)
    bias = self.conv1d.bias if self.use_conv_bias else torch.zeros_like(self.D)
    x = without_padding(ops.causal_conv1d(x.mT, self.conv1d.weight[:, 0], bias).mT.contiguous())
    dt, b, c = self.x_proj(x).split([self.time_step_rank, *[self.ssm_state_size] * 2], -1)
    y, _ = ops.selective_scan(x, self.dt_proj(dt), -self.A_log.exp(), b, c, self.D)
    return self.out_proj(ops.swiglu(y, gate))


_FORWARDS: dict[str, Callable[..., Any]] = {
    "LlamaRMSNorm": _norm,
    "LlamaMLP": _mlp,
    "LlamaAttention": _attention,
    "MambaRMSNorm": _norm,
    "MambaMixer": _mixer,
}


def use_catalogue(model: Any) -> Any:
    """Makes the layers of this one model call the catalogue's operators, and returns it.

    A mixer or an attention that is given a cache runs its stock code, and so does an attention
    with a mask or with dropout. So train with `use_cache=False`."""
    config = model.config
    if config.model_type not in ("llama", "mamba"):
        raise ValueError(f"use_catalogue takes a Llama or a Mamba, got {config.model_type}")
    if config.hidden_act != "silu" or model.dtype != torch.float32:
        raise ValueError(
            f"use_catalogue needs silu and float32, got {config.hidden_act} and {model.dtype}"
        )
    for module in model.modules():
        if forward := _FORWARDS.get(type(module).__name__):
            module.forward = MethodType(forward, module)
    return model


def finetune(model: Any, tokens: Tensor, steps: int, rate: float) -> list[float]:
    optimiser, losses = torch.optim.AdamW(model.train().parameters(), rate), []
    for step in range(steps):
        start = time.perf_counter()
        loss = model(tokens, labels=tokens, use_cache=False).loss
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        print(f"step {step}: loss {losses[-1]:.4f}, {time.perf_counter() - start:.2f} s")
    return losses


def _load(name: str) -> tuple[Any, Any]:
    """The model and its tokenizer."""
    if name != "random-mamba":
        model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        return model, transformers.AutoTokenizer.from_pretrained(name)
    tokenizer = transformers.AutoTokenizer.from_pretrained(LLAMA)
    config = transformers.MambaConfig(
        vocab_size=len(tokenizer), hidden_size=256, num_hidden_layers=4
    )
    return transformers.MambaForCausalLM(config), tokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "model",
        nargs="?",
        default=LLAMA,
        help="a name on the Hugging Face Hub, a folder, or random-mamba for untrained weights",
    )
    parser.add_argument("--text", default=TEXT, help="what the model learns")
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--rate", type=float, default=1e-4)
    parser.add_argument("--stock", action="store_true", help="leave the model's layers as they are")
    options = parser.parse_args()
    torch.manual_seed(0)
    model, tokenizer = _load(options.model)
    if not options.stock:
        use_catalogue(model)
    tokens = tokenizer(options.text, return_tensors="pt").input_ids
    finetune(model, tokens, options.steps, options.rate)


if __name__ == "__main__":
    main()
