"""Learners over arrays. Each estimates, for some factors, the probability of each labelset."""

import ast
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from sklearn.base import is_classifier

from dmlc.errors import InputError, choose
from dmlc.learners.base import Learner
from dmlc.learners.estimator import Estimator, PrunedTree
from dmlc.learners.forest import Forest, RandomForest

LEARNERS: dict[str, Callable[..., Learner]] = {
    "forest": Forest,
    "random-forest": RandomForest,
    "tree": PrunedTree,
}


def make_learner(estimator: Any) -> Learner:
    """The learner for a scikit-learn classifier, or for text such as `LogisticRegression(C=10)`."""
    if isinstance(estimator, str):
        estimator = _parse(estimator)
    if isinstance(estimator, Learner):
        return estimator
    if (
        isinstance(estimator, type)
        or not hasattr(estimator, "__sklearn_tags__")
        or not is_classifier(estimator)
    ):
        raise InputError(
            f"the estimator must be a scikit-learn classifier, and {estimator!r} is not"
        )
    return Estimator(estimator)


def _parse(text: str) -> Any:
    """Nothing is evaluated: the name must be a classifier's, and its settings plain literals."""
    name, bracket, rest = (part.strip() for part in text.partition("("))
    try:
        call = ast.parse(f"call({rest if bracket else ')'}", mode="eval").body
        if not isinstance(call, ast.Call) or call.args:
            raise ValueError("give settings by name")
        settings = {str(each.arg): ast.literal_eval(each.value) for each in call.keywords}
        return _class_named(name)(**settings)
    except InputError:
        raise
    except (SyntaxError, ValueError, TypeError, ImportError, AttributeError) as error:
        raise InputError(
            f"cannot make the estimator {text!r}: {error}; write it like 'LogisticRegression(C=10)'"
        ) from error


def _class_named(name: str) -> Callable[..., Any]:
    if name in LEARNERS:
        return LEARNERS[name]
    if "." not in name:
        from sklearn.utils import all_estimators

        return choose("estimator", name, LEARNERS | dict(all_estimators("classifier")))
    found = resolve_name(name)
    if not isinstance(found, type) or not hasattr(found, "__sklearn_tags__"):
        raise ValueError(f"{name} is no estimator class")
    return found
