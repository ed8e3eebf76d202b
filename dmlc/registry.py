"""The name of every method, and where it lives. Nothing is imported until a name is used."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import Any


def _made(home: str, /, **settings: Any) -> Any:
    return resolve_name(f"dmlc.{home}")(**settings)


SAMPLERS: dict[str, Callable[[], Any]] = {
    "remedial": partial(_made, "resampling.remedial:Remedial"),
    "remedial-paper": partial(_made, "resampling.remedial:Remedial", as_published=True),
    "lp-ros": partial(_made, "resampling.lp:LPROS"),
    "lp-rus": partial(_made, "resampling.lp:LPRUS"),
    "ml-ros": partial(_made, "resampling.ml:MLROS"),
    "ml-rus": partial(_made, "resampling.ml:MLRUS"),
    "mlenn": partial(_made, "resampling.mlenn:MLeNN"),
    "mlsmote": partial(_made, "resampling.mlsmote:MLSMOTE"),
}

FACTORISERS: dict[str, Callable[[], Any]] = {
    "residual": partial(resolve_name, "dmlc.factors.residual:residual"),
    "ilf-compo": partial(resolve_name, "dmlc.factors.ilf_compo:ilf_compo"),
    "general": partial(resolve_name, "dmlc.factors.residual:general"),
}

PARTITIONS = ("auto", "br", "lp", *FACTORISERS)

MODELS: dict[str, Callable[[], Any]] = {
    **{
        name: partial(_made, "models.factor_classifier:FactorClassifier", factors=name)
        for name in PARTITIONS
    },
    "homer": partial(_made, "models.homer:HOMER"),
    "iblr": partial(_made, "models.iblr:IBLR"),
}

OBJECTIVES = {
    "subset-accuracy": "subset_accuracy",
    "hamming": "hamming_loss",
    "macro-f1": "macro_f1",
    "micro-f1": "micro_f1",
    "example-f1": "example_f1",
}
"""Each objective's metric."""


def names_in(text: str, separator: str) -> list[str]:
    """The names in a list such as `br,lp` or a chain such as `remedial+ml-ros`."""
    return [name.strip().lower() for name in text.split(separator)]
