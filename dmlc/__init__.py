"""Multi-label learning for data lakes, on Dask.

Names are imported on first use, so that `dmlc --help` loads neither Dask nor scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dmlc.version import __version__ as __version__

if TYPE_CHECKING:
    from dmlc.data.dataset import Dataset as Dataset

_HOMES = {
    "errors": ["InputError"],
    "data.dataset": ["Dataset"],
    "data.reading": ["read"],
    "imbalance.profile": ["profile"],
    "imbalance.result": ["Profile"],
    "resampling.base": ["Chain"],
    "resampling.remedial": ["Remedial"],
    "resampling.lp": ["LPROS", "LPRUS"],
    "resampling.ml": ["MLROS", "MLRUS"],
    "resampling.mlenn": ["MLeNN"],
    "resampling.mlsmote": ["MLSMOTE"],
    "resampling.result": ["Rebalancing"],
    "synth": ["planted"],
    "factors": ["factorize"],
    "learners.forest": ["Forest", "RandomForest"],
    "models.factor_classifier": ["FactorClassifier"],
    "models.homer": ["HOMER"],
    "models.iblr": ["IBLR"],
    "models.model": ["Model", "load"],
    "evaluation.validation": ["evaluate"],
    "report.figures": ["plot"],
    "report.page": ["write_report"],
}
_MODULES = {name: module for module, names in _HOMES.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'dmlc' has no attribute {name!r}")
    return getattr(import_module(f"dmlc.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
