"""Small models and data that the tests of learning share."""

import numpy as np
import pyarrow as pa

import dmlc
from dmlc.models import make_model

FOREST = dmlc.Forest(trees=5)
NAMES = ["br", "lp", "ilf-compo", "auto", "homer", "iblr"]


def cheap(name="lp", **settings):
    """The named model with few trees."""
    return make_model(name, **({} if name == "iblr" else {"estimator": FOREST}) | settings)


def easy_table(rows=90, seed=0):
    """An `id`, 0/1 features `x0`, `x1` and `x2` with a little noise, and labels equal to them."""
    random = np.random.default_rng(seed)
    bits = (random.random((3, rows)) < [[0.5], [0.4], [0.3]]).astype(np.int8)
    features = {f"x{j}": row + random.normal(0, 0.01, rows) for j, row in enumerate(bits)}
    return pa.table({"id": range(rows), **features, **{f"y{j}": y for j, y in enumerate(bits)}})


def articles(rows, tags=6):
    """An `id`, a `body` whose words hint at its `tags`, and those tags as a 0/1 matrix."""
    random = np.random.default_rng(0)
    Y = random.random((rows, tags)) < 0.25
    topics = random.dirichlet(np.full(400, 0.1), tags)
    chances = 2 / 400 + Y @ topics
    bodies = [" ".join(f"w{n}" for n in random.choice(400, 25, p=p / p.sum())) for p in chances]
    names = [[f"tag{j}" for j in np.flatnonzero(row)] for row in Y]
    return pa.table({"id": range(rows), "body": bodies, "tags": names}), Y


def predicted(model, data):
    """The labels and probabilities of every row."""
    return model.predict(data, probabilities=True).to_table()
