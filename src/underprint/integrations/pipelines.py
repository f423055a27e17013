"""Marking the outputs of any diffusers pipeline, after the pipeline has finished with them."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

from underprint.errors import OptionError, PictureError
from underprint.keys import Key
from underprint.watermark.payload import Payloads, one_for_each

if TYPE_CHECKING:
    from underprint.watermark.options import MarkOptions

Pipeline = TypeVar("Pipeline")

_FIELDS = ("images", "frames", "videos", "image", "video", "rgb")
_STATE_FIELDS = ("videos", "images")  # a modular pipeline's state also has its inputs, under the other names
_VIDEO_FIELDS = ("frames", "videos", "video")
_RATE_ARGUMENTS = ("fps", "frame_rate", "target_fps")
_USUAL_RATE = 16  # of the pipelines that do not say


def mark_outputs(pipe: Pipeline, key: Key, *, payload: Payloads = None, **options: Unpack[MarkOptions]) -> Pipeline:
    """Make a diffusers pipeline mark every picture or video that it returns, or raise. Gives `pipe` itself back.

    The pipeline then also takes `payload=`, for one call. To change the other settings, call this again.

    Args:
        payload: one for every output, or a list with one for each of a batch.
        options: as for `underprint.mark`, but an earlier mark of this key is replaced by default.
    """
    from underprint.watermark.options import Marking

    options.setdefault("replace", not options.get("fresh"))
    Marking(**options)
    _check_payloads(payload)
    if not isinstance(key, Key):
        raise OptionError(f"a key is an underprint.Key, not {type(key).__name__}")
    plain = vars(type(pipe)).get("_without_marks", type(pipe))
    if not callable(pipe) or inspect.isroutine(pipe) or inspect.isclass(pipe):
        raise OptionError(f"a pipeline is a callable object, such as from_pretrained gives; not {type(pipe).__name__}")
    signature = inspect.signature(plain.__call__)

    @functools.wraps(plain.__call__)
    def call(self: Any, *args: Any, payload: Payloads = payload, **kwargs: Any) -> Any:
        bound = signature.bind(self, *args, **kwargs)
        bound.apply_defaults()
        arguments = {**bound.arguments, **kwargs}
        if arguments.get("output_type") == "latent":
            raise OptionError('latents cannot be marked; ask for the output_type "pil", "np" or "pt"')
        _check_payloads(payload)
        fps = next(filter(None, map(arguments.get, _RATE_ARGUMENTS)), _USUAL_RATE)
        marker = _Marker(key, payload, fps, options)
        if "state" not in bound.arguments or "output" not in bound.arguments:
            return marker.output(plain.__call__(self, *args, **kwargs))
        # A modular pipeline gives what the caller names from its state, so the pictures are marked in the state.
        wanted, bound.arguments["output"] = bound.arguments["output"], None
        state = plain.__call__(*bound.args, **bound.kwargs)
        state.values.update(marker.fields(state.values, _STATE_FIELDS))
        return state if wanted is None else state.get(wanted)

    # Python looks for __call__ on the class. diffusers reads its name, to save a pipeline and to find its siblings.
    members = {"__call__": call, "__module__": plain.__module__, "_without_marks": plain}
    pipe.__class__ = type(plain.__name__, (plain,), members)
    return pipe


@dataclass(frozen=True)
class _Marker:
    """Marks the result of one call."""

    key: Key
    payload: Payloads
    fps: float
    options: MarkOptions

    def output(self, output: Any) -> Any:
        from underprint.integrations.outputs import depth_of

        if isinstance(output, tuple):  # without return_dict, only the shape tells video from pictures
            first, *others = output
            name = "frames" if depth_of(first) > 1 else "images"
            return (self.fields({name: first, **dict(enumerate(others))})[name], *others)
        if isinstance(output, list) or hasattr(output, "ndim"):
            return self.output((output,))[0]
        fields = output if isinstance(output, dict) else getattr(output, "__dict__", {})
        for name, marked in self.fields(fields).items():
            fields[name] = marked
        return output

    def fields(self, fields: Mapping[Any, Any], names: tuple[str, ...] = _FIELDS) -> dict[str, Any]:
        """The first of the fields with these `names`, marked."""
        from underprint.integrations.outputs import depth_of, mark_clips, mark_pictures

        name = next((name for name in names if fields.get(name) is not None), None)
        if name is None:
            raise PictureError("the output holds no pictures or video, so it cannot be marked")
        value = fields[name]
        single = depth_of(value) == (1 if name in _VIDEO_FIELDS else 0)
        batch = [value] if single else value
        if name in _VIDEO_FIELDS:
            marked = mark_clips(batch, self.key, self.payload, self.fps, **self.options)
        else:
            marked = mark_pictures(batch, self.key, self.payload, _blanked(batch, fields), **self.options)
        return {name: marked[0] if single else marked}


def _blanked(batch: Any, fields: Mapping[Any, Any]) -> set[int]:
    """The pictures that a safety checker has flagged and painted black. Nothing generated is left in them."""
    import numpy as np

    lists = (each for each in fields.values() if isinstance(each, list) and len(each) == len(batch))
    flagged = {index for each in lists for index, flag in enumerate(each) if flag is True or flag is np.True_}
    pixels = {index: batch[index] if hasattr(batch[index], "any") else np.asarray(batch[index]) for index in flagged}
    return {index for index in flagged if not pixels[index].any()}


def _check_payloads(payload: Payloads) -> None:
    """Before minutes are spent on generating."""
    one_for_each(payload, len(payload) if isinstance(payload, list | tuple) else 1)
