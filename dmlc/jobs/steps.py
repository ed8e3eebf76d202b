"""The steps, each a thin layer over the Python API. A docstring is its command's help."""

from dataclasses import dataclass
from typing import Any

import dmlc
from dmlc.errors import InputError, choose
from dmlc.jobs.options import (
    Learning,
    Measuring,
    Modelled,
    Publishing,
    Reading,
    Seeded,
    Several,
    Step,
    Writing,
    check_models,
    check_samplers,
    listing,
    one_of,
    option,
    values,
)
from dmlc.jobs.written import Written, new_files
from dmlc.registry import FACTORISERS, MODELS, SAMPLERS, names_in
from dmlc.results import Result

_WRITTEN = "dmlc.jobs.written:Written"
_CHAINS = f"{one_of(SAMPLERS)}; chain with +"


def _sizes(text: Several) -> list[int]:
    sizes = listing(text, ",")
    if not all(size.isdecimal() and int(size) for size in sizes):
        raise InputError(f"--factor-sizes must be numbers from 1, such as 3,2,1, not {text!r}")
    return list(map(int, sizes))


@dataclass(frozen=True, kw_only=True)
class Synth(Seeded, Writing):
    """Generate a lake with planted factors and imbalance."""

    result = _WRITTEN
    rows: int = option(100_000, "How many rows.", least=1)
    labels: int = option(16, "How many labels.", least=1)
    features: int = option(10, "How many features.", least=1)
    factor_sizes: Several = option("3,2,1,1,1", "The factors' sizes, repeated as needed.", "SIZES")
    imbalance: float = option(7.0, "How much rarer the last label is; 0 for none.")
    tags: bool = option(False, "Store the labels as one list column.")
    days: int = option(0, "Spread the rows over this many date partitions.", least=0)

    def check(self) -> None:
        super().check()
        _sizes(self.factor_sizes)

    def run(self) -> Result:
        settings = values(self, Synth) | {"factor_sizes": _sizes(self.factor_sizes)}
        data = dmlc.planted(**settings, seed=self.seed)
        data.keys = ("date",) if self.days else ()
        return Written.of(self.out, self.write(data))


@dataclass(frozen=True, kw_only=True)
class Ingest(Writing, Reading):
    """Turn ARFF, CSV, LIBSVM or Parquet into a data set that remembers its roles."""

    result = _WRITTEN

    def run(self) -> Result:
        return Written.of(self.out, self.write(self.read()))


@dataclass(frozen=True, kw_only=True)
class Profile(Reading):
    """Measure label imbalance: IRLbl, MeanIR, SCUMBLE and more."""

    result = "dmlc:Profile"
    state: str | None = option(None, "Keep counts here, to read only new files next time.", "DIR")
    out: str | None = option(None, "Also save the profile, for resample --profile.", "FILE.json")

    @property
    def outputs(self) -> list[str | None]:
        return [self.out, self.state]

    def check_output(self) -> None:
        if self.out is not None:
            dmlc.Profile.check_target(self.out, self.overwrite)

    def run(self) -> Result:
        profile = dmlc.profile(self.read(), state=self.state)
        if self.out is not None:
            profile.save(self.out, overwrite=self.overwrite)
        return profile


@dataclass(frozen=True, kw_only=True)
class Resample(Seeded, Writing, Reading):
    """Rebalance the labels, and compare the imbalance before and after."""

    result = "dmlc:Rebalancing"
    method: str = option("remedial", f"{_CHAINS}.", "NAME")
    percent: float | None = option(None, "The most rows that lp-* and ml-* add or delete [10].")
    neighbours: int | None = option(None, "How many mlenn [3] and mlsmote [5] consult.")
    threshold: float | None = option(None, "REMEDIAL's SCUMBLE [the mean], or mlenn's [0.5].")
    quantile: float | None = option(None, "REMEDIAL's threshold as a quantile of SCUMBLE.")
    profile: str | None = option(None, "Take REMEDIAL's statistics from here.", "FILE.json")

    def check(self) -> None:
        super().check()
        for name in names_in(self.method, "+"):
            choose("resampler", name, SAMPLERS)

    @property
    def inputs(self) -> list[str]:
        return [*listing(self.data), *listing(self.profile or [])]

    def run(self) -> Result:
        from dmlc.imbalance.profile import label_profile
        from dmlc.resampling import make_sampler

        known = None if self.profile is None else dmlc.Profile.load(self.profile)
        sampler: Any = make_sampler(seed=self.seed, **values(self, Resample) | {"profile": known})
        data = self.read()
        before = label_profile(data)
        manifest = self.write(sampler.fit_resample(data))
        after = label_profile(dmlc.read(new_files(self.out, manifest)))
        steps = getattr(sampler, "samplers", [sampler])
        unseen = dict.fromkeys(tag for each in steps for tag in getattr(each, "unseen_labels_", ()))
        return dmlc.Rebalancing(self.method, before, after, tuple(unseen))


@dataclass(frozen=True, kw_only=True)
class Factorize(Seeded, Reading):
    """Find the groups of labels that must be predicted together."""

    result = "dmlc.factors.structure:Factorization"
    method: str = option("residual", f"{one_of(FACTORISERS)}.", "NAME")
    alpha: float | None = option(None, "The tests' level [0.01; 0.0001 for ilf-compo].")
    floor: float | None = option(None, "The least strength of an edge [0.08].")
    order: int | None = option(None, "The largest group that general tests [3].")
    rule: str | None = option(None, "Whether ilf-compo needs either test or both [or].", "or|and")

    def check(self) -> None:
        super().check()
        choose("method", self.method, FACTORISERS)

    def run(self) -> Result:
        return dmlc.factorize(self.read(), seed=self.seed, **values(self, Factorize))


@dataclass(frozen=True, kw_only=True)
class Train(Seeded, Learning, Publishing, Reading):
    """Train a model and save it."""

    result = "dmlc.models.model:Summary"
    model: str = option("auto", f"{one_of(MODELS)}.", "NAME")
    resample: str = option("none", f"none, {_CHAINS}.", "NAME")

    def check(self) -> None:
        super().check()
        check_models([self.model.strip().lower()])
        check_samplers([self.resample])

    def run(self) -> Result:
        from dmlc.models import make_model

        settings = values(self, Train) | values(self, Learning)
        classifier = make_model(**settings, random_state=self.seed).fit(self.read())
        classifier.save(self.out, overwrite=self.overwrite)
        return classifier.model_.summary


@dataclass(frozen=True, kw_only=True)
class Predict(Writing, Modelled, Reading):
    """Write a saved model's predictions for new rows."""

    result = _WRITTEN
    probabilities: bool = option(False, "Add a prob_<label> column for each label.")

    def run(self) -> Result:
        predicted = self.load().predict(self.read(), self.probabilities)
        return Written.of(self.out, self.write(predicted))


@dataclass(frozen=True, kw_only=True)
class Score(Measuring, Modelled, Reading):
    """Measure a saved model on labelled data."""

    result = "dmlc.models.scoring:Scores"

    def run(self) -> Result:
        model, data = self.load(), self.read()
        if not data.roles.labels:  # in a text file, being a label decides how a column is parsed
            data = self.read(labels=model.roles.labels, label_sep=model.roles.label_sep)
        return model.score(data, self.zero_division)


@dataclass(frozen=True, kw_only=True)
class Evaluate(Seeded, Measuring, Learning, Reading):
    """Cross-validate models and resamplers, and compare them."""

    result = "dmlc.evaluation.result:Evaluation"
    model: Several = option("auto", f"Any of {one_of(MODELS)}.", "NAMES")
    resample: Several = option("none", f"Any of none, {_CHAINS}.", "NAMES")
    folds: int = option(5, "How many folds.", least=1)
    repeats: int = option(1, "How many times to draw the folds.", least=1)
    stratify: bool = option(False, "Balance the labels between folds.")
    time: str | None = option(None, "Test on later rows than were trained on.", "COLUMN")

    def check(self) -> None:
        super().check()
        check_models(self.model)
        check_samplers(self.resample)
        if self.folds == 1 and self.time is None:
            raise InputError("--folds must be at least 2, unless there is a --time")

    def run(self) -> Result:
        settings = values(self, Evaluate) | values(self, Learning) | values(self, Measuring)
        return dmlc.evaluate(self.read(), settings.pop("model"), seed=self.seed, **settings)


@dataclass(frozen=True, kw_only=True)
class Duplicate(Seeded, Writing, Reading):
    """Write the data beside a row-permuted copy of itself."""

    result = _WRITTEN

    def run(self) -> Result:
        from dmlc.synth import duplicated

        return Written.of(self.out, self.write(duplicated(self.read(), self.seed)))


@dataclass(frozen=True, kw_only=True)
class Toy(Seeded):
    """Measure models on random distributions with known factors."""

    result = "dmlc.evaluation.toy:ToyResult"
    factor_sizes: Several = option("2,2,1", "The factors' sizes.")
    rows: int = option(500, "The rows to train on.", least=1)
    distributions: int = option(100, "How many distributions to draw.", least=1)
    model: Several = option("br,lp,ilf-compo", "The models.")

    def check(self) -> None:
        super().check()
        check_models(self.model)
        _sizes(self.factor_sizes)

    def run(self) -> Result:
        from dmlc.evaluation.toy import toy

        models = listing(self.model, ",")
        return toy(_sizes(self.factor_sizes), self.rows, models, self.distributions, self.seed)


def _named(*steps: type[Step]) -> dict[str, type[Step]]:
    return {step.__name__.lower(): step for step in steps}


COMMANDS = _named(Synth, Ingest, Profile, Resample, Factorize, Train, Predict, Score, Evaluate)
STEPS = COMMANDS | _named(Duplicate, Toy)
"""Job files also have the two steps that the published experiments need."""
