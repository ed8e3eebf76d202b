"""Models, made from their names in commands and job files."""

from collections.abc import Sequence
from typing import Any

from sklearn.base import clone

from dmlc.errors import InputError, choose
from dmlc.models.classifier import Classifier
from dmlc.registry import MODELS


def make_model(model: str | Classifier, **settings: Any) -> Classifier:
    """An unfitted model, with those of the settings that are not None."""
    return make_models([model], **settings)[0]


def make_models(models: Sequence[str | Classifier], **settings: Any) -> list[Classifier]:
    """Unfitted models. A setting that is not None goes to those that take it, and one must."""
    made = list(map(_unfitted, models))
    for key, value in settings.items():
        if value is None:
            continue
        takers = [model for model in made if key in model.get_params(deep=False)]
        if not takers:
            names = " or ".join(dict.fromkeys(model.name for model in made))
            raise InputError(f"{names} takes no --{key.replace('_', '-')}; leave it out")
        for model in takers:
            model.set_params(**{key: value})
    return made


def _unfitted(model: str | Classifier) -> Classifier:
    if isinstance(model, str):
        return choose("model", model.strip().lower(), MODELS)()
    if not isinstance(model, Classifier):
        raise InputError(
            f"{model!r} is no model of dmlc's; pass a scikit-learn classifier as the estimator"
        )
    return clone(model)
