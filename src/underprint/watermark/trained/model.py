"""A secret key network, and its packed form: one line of JSON, then safetensors."""

from __future__ import annotations

import json
import math
import threading
from dataclasses import asdict, dataclass

import safetensors.torch
import torch
from torch import Tensor, nn

from underprint.backend.pytorch import has_fast_bfloat16
from underprint.errors import KeyFileError, OptionError
from underprint.keys import Key
from underprint.keys.signatures import keyed_normals
from underprint.watermark.trained.architectures import ARCHITECTURES
from underprint.watermark.trained.calibration import Calibration

SIDES = range(32, 513, 16)
DIMENSIONS = range(8, 65)

_GPU_CHUNK = 64
_BUILDING = threading.Lock()  # or one thread could put back the generator as another had it half way


@dataclass(frozen=True)
class Design:
    """All that is public about a network. Pictures are squashed to `side` x `side` for it."""

    architecture: str
    side: int = 128
    dimensions: int = 32

    def __post_init__(self) -> None:
        if self.architecture not in ARCHITECTURES:
            raise OptionError(f"the architecture is {' or '.join(ARCHITECTURES)}, not {self.architecture!r}")
        if self.side not in SIDES:
            raise OptionError(f"the side is a multiple of {SIDES.step} from {SIDES[0]} to {SIDES[-1]}, not {self.side}")
        if self.dimensions not in DIMENSIONS:
            raise OptionError(f"there are {DIMENSIONS[0]} to {DIMENSIONS[-1]} dimensions, not {self.dimensions}")


class Model(nn.Module):
    """Maps N x `channels` x side x side pixels in [-1, 1] to vectors that are standard normal on unmarked pictures."""

    def __init__(self, design: Design, backbone: nn.Module | None = None) -> None:
        """A `backbone` of the caller's own must take the same channels as the design's."""
        super().__init__()
        architecture = ARCHITECTURES[design.architecture]
        self.design, self.channels, self._cpu_chunk = design, architecture.channels, architecture.chunk
        self.backbone = architecture(design.dimensions) if backbone is None else backbone
        self.calibration = Calibration(design.dimensions)

    @classmethod
    def drawn_from(cls, key: Key, design: Design) -> Model:
        """An untrained network. PyTorch's own generator has too few seeds to keep the first weights secret."""
        model = cls(design)
        for name, weight in model.named_parameters():
            if weight.ndim > 1:
                normals = torch.from_numpy(keyed_normals(key, "weights", weight.numel(), name.encode()))
                weight.data.copy_(normals.view(weight.shape) / math.sqrt(weight[0].numel()))
            elif name.endswith("bias"):
                weight.data.zero_()
        return model

    @classmethod
    def unpack(cls, packed: bytes) -> Model:
        header, _, weights = packed.partition(b"\n")
        try:
            # Building the layers draws from the caller's generator, which must be left as it was.
            with _BUILDING, torch.random.fork_rng(devices=[]), torch.inference_mode(False):
                model = cls(Design(**json.loads(header)))
                model.load_state_dict(safetensors.torch.load(weights))
        except (OptionError, TypeError, ValueError, RuntimeError, safetensors.SafetensorError):
            raise KeyFileError("the key's network is of a kind that needs a newer Underprint") from None
        return model

    def pack(self) -> bytes:
        weights = {name: value.cpu().contiguous() for name, value in self.state_dict().items()}
        return json.dumps(asdict(self.design)).encode() + b"\n" + safetensors.torch.save(weights)

    def placed(self, device: torch.device) -> Model:
        """This network on `device`, in the memory layout that its convolutions run fastest in."""
        for weight in self.to(device).parameters():
            if weight.ndim == 4 and self.channels > 1:
                weight.data = weight.data.contiguous(memory_format=torch.channels_last)
        return self

    def frozen(self) -> Model:
        return self.eval().requires_grad_(False)

    @property
    def device(self) -> torch.device:
        return self.calibration.centre.device

    @property
    def chunk(self) -> int:
        """How many pictures to work on at a time."""
        return self._cpu_chunk if self.device.type == "cpu" else _GPU_CHUNK

    def forward(self, pictures: Tensor, *, fast: bool = False) -> Tensor:
        """With `fast`, the backbone uses bfloat16 where the hardware has it; verdicts never do."""
        with torch.autocast(self.device.type, torch.bfloat16, enabled=fast and has_fast_bfloat16(self.device)):
            outputs = self.backbone(pictures)
        with torch.autocast(self.device.type, enabled=False):
            calibrated: Tensor = self.calibration(outputs.float())
        return calibrated

    @torch.no_grad()
    def outputs(self, pictures: Tensor) -> Tensor:
        """The output for any number of pictures, on the CPU."""
        return torch.cat([self(part.to(self.device)).cpu() for part in torch.split(pictures, self.chunk)])
