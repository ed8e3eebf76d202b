"""Models, and their names in commands and job files."""

from collections.abc import Callable
from functools import partial
from typing import Any

from sklearn.base import clone

from dmlc.errors import choose
from dmlc.models.classifier import Classifier
from dmlc.models.factor_classifier import PARTITIONS, FactorClassifier
from dmlc.models.homer import HOMER
from dmlc.models.iblr import IBLR

MODELS: dict[str, Callable[[], Classifier]] = {
    **{name: partial(FactorClassifier, factors=name) for name in PARTITIONS},
    "homer": HOMER,
    "iblr": IBLR,
}


def make_model(model: str | Classifier, **settings: Any) -> Classifier:
    """An unfitted model, with those of the settings that it takes and that are not None."""
    made = (
        choose("model", model.strip().lower(), MODELS)() if isinstance(model, str) else clone(model)
    )
    takes = made.get_params(deep=False)
    return made.set_params(**{k: v for k, v in settings.items() if k in takes and v is not None})
