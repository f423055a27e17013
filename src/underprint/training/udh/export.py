"""Trained networks to the model files that `hide --model` runs."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable
from copy import deepcopy

import torch
from torch import Tensor, nn

from underprint.hiding.udh.model_file import KeyedSpec, Model, PaperSpec
from underprint.training.udh.keyed import KeyedHiding
from underprint.training.udh.keyed_networks import SECRET_BLOCK
from underprint.training.udh.paper import PaperHiding

OPSET = 18
_EXAMPLE_GRID = (3, 5)


def exported(model: KeyedHiding | PaperHiding, name: str) -> Model[KeyedSpec] | Model[PaperSpec]:
    model = deepcopy(model).cpu().eval()
    return _keyed(model, name) if isinstance(model, KeyedHiding) else _paper(model, name)


def _keyed(model: KeyedHiding, name: str) -> Model[KeyedSpec]:
    design = model.design
    shared = {field: getattr(design, field) for field in vars(design) if field in KeyedSpec.__annotations__}
    graphs = {
        "encode": graph(model, model.encode, (3, SECRET_BLOCK)),
        "write": graph(model, model.writer, (design.carriers + design.header_carriers, 1)),
        "read": graph(model, model.reader, (3, design.block)),
        "decode": graph(model, model.decode, (design.carriers, 1), (design.carriers, 1)),
    }
    return Model(KeyedSpec(name, depth=max(design.depths), **shared), graphs)


def _paper(model: PaperHiding, name: str) -> Model[PaperSpec]:
    design, graphs = model.design, {}
    shared = {field: getattr(design, field) for field in PaperSpec.__annotations__ if hasattr(design, field)}
    covers = design.covers * design.cover_channels
    secrets = (3 * design.secrets, design.cover_multiple * design.secret_scale)
    for index, (hider, revealer) in enumerate(zip(model.hiders, model.revealers, strict=True)):
        graphs[f"hide{index}"] = graph(hider, hider, secrets, (covers, design.cover_multiple))
        graphs[f"reveal{index}"] = graph(revealer, revealer, (covers, 1))
    return Model(PaperSpec(name, survives_jpeg=design.distortion in ("watermark", "sharing", "jpeg"), **shared), graphs)


class _Part(nn.Module):
    def __init__(self, owner: nn.Module, call: Callable[..., object]) -> None:
        super().__init__()
        self.owner, self.call = owner, call

    def forward(self, *inputs: Tensor) -> object:
        return self.call(*inputs)


def graph(owner: nn.Module, call: Callable[..., object], *inputs: tuple[int, int]) -> bytes:
    """`call`, a part of `owner`, for pictures of any size. Each input is its channels and its samples per cell."""
    examples = tuple(torch.zeros(1, channels, *(scale * n for n in _EXAMPLE_GRID)) for channels, scale in inputs)
    part, buffer = _Part(owner, call).eval(), io.BytesIO()
    result = part(*examples)
    input_names = [f"input{n}" for n in range(len(examples))]
    output_names = [f"output{n}" for n in range(len(result) if isinstance(result, tuple) else 1)]
    axes = {name: {2: f"{name}_height", 3: f"{name}_width"} for name in input_names + output_names}
    # The tracing exporter warns that it is the older one, but takes a second where the newer takes half a minute.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            part,
            examples,
            buffer,  # type: ignore[arg-type]
            input_names=input_names,
            output_names=output_names,
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
        )
    return buffer.getvalue()
