"""Resamplers, made from their names in commands and job files."""

from typing import Any

from dmlc.errors import InputError, choose, one_line
from dmlc.registry import SAMPLERS, names_in
from dmlc.resampling.base import Chain, Sampler


def make_sampler(method: str | Sampler | None, seed: int = 0, **settings: Any) -> Sampler | None:
    """The sampler of a name such as `remedial+ml-ros`, or None for `none`.

    Each setting that is not None goes to the samplers that take it.
    """
    if method is None or isinstance(method, Sampler):
        return method
    if not isinstance(method, str):
        raise InputError(f"{method!r} is no resampler; pass one of dmlc's, or its name")
    names = names_in(method, "+")
    samplers = [choose("resampler", name, SAMPLERS)() for name in names if name != "none"]
    for key, value in ({"random_state": seed} | settings).items():
        takers = [sampler for sampler in samplers if key in sampler.get_params()]
        if value is not None and key in settings and not takers:
            raise InputError(f"{method} takes no --{key.replace('_', '-')}")
        for sampler in takers if value is not None else ():
            sampler.set_params(**{key: value})
    return Chain(samplers) if len(samplers) > 1 else next(iter(samplers), None)


def sampler_name(method: str | Sampler | None) -> str:
    """What results call a sampler, whether it was given by name or as an object."""
    if isinstance(method, str):
        return method.strip().lower()
    if isinstance(method, Chain):
        return "+".join(map(sampler_name, method.samplers))
    names = {repr(make()): name for name, make in SAMPLERS.items()} | {"None": "none"}
    return names.get(repr(method), one_line(method))
