"""What a step is, and the options that several steps share.

A step's fields are its options, under the same names on the command line and in a job file.
Steps import their work when they run, so that `--help` and a misspelt option answer at once.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import MISSING, dataclass, field, fields
from typing import TYPE_CHECKING, Any, ClassVar

import dmlc
from dmlc.errors import InputError, choose
from dmlc.registry import MODELS, OBJECTIVES, SAMPLERS, names_in
from dmlc.results import Result

if TYPE_CHECKING:
    from dmlc.data.dataset import Dataset
    from dmlc.data.manifest import Manifest

Several = str | list[str]


def option(default: Any, help: str, metavar: str | None = None, **more: int) -> Any:
    """A field that is an option.

    With `argument` it is positional, with `repeats` repeatable, and `least` bounds a number.
    """
    return field(default=default, metadata={"help": help, "metavar": metavar, **more})


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def listing(value: Several, separator: str | None = None) -> list[str]:
    if isinstance(value, str):
        return names_in(value, separator) if separator else [value]
    return value


def one_of(names: Iterable[str]) -> str:
    return ", ".join(names)


def check_models(models: Several) -> None:
    for name in listing(models, ","):
        choose("model", name, MODELS)


def check_samplers(methods: Several) -> None:
    for method in listing(methods, ","):
        for name in names_in(method, "+"):
            choose("resampler", name, dict.fromkeys(["none", *SAMPLERS]))


def values(step: "Step", group: type) -> dict[str, Any]:
    """The options that one group of them adds to a step."""
    return {name: getattr(step, name) for name in vars(group)["__annotations__"]}


@dataclass(frozen=True, kw_only=True)
class Step(ABC):
    __pydantic_config__: ClassVar = {"extra": "forbid", "coerce_numbers_to_str": True}
    result: ClassVar[str]
    """Where the type of the result lives."""

    overwrite: bool = option(False, "Replace an earlier output or report of dmlc.")

    @abstractmethod
    def run(self) -> Result:
        """Do the work, on whatever Dask is set to run on."""

    def check(self) -> None:
        """Refuse wrong options, without looking at any file."""
        for each in fields(self):
            value, least = getattr(self, each.name), each.metadata.get("least")
            if value == []:
                if each.default is not None:
                    raise InputError(f"{each.name} is an empty list; name at least one")
            elif least is not None and value is not None and value < least:
                raise InputError(f"{flag(each.name)} must be at least {least}, not {value}")

    def check_output(self) -> None:  # noqa: B027 (many steps write nothing)
        """Refuse an output that may not be written."""

    @property
    def inputs(self) -> list[str]:
        return []

    @property
    def output(self) -> str | None:
        return getattr(self, "out", None)

    @property
    def outputs(self) -> list[str | None]:
        """The output, and any other place that the step writes to."""
        return [self.output]

    @property
    def keeps_partitions(self) -> bool:
        """Whether the output holds the work of other runs too."""
        return getattr(self, "overwrite_partitions", False)

    def settings(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        pairs = ((each, getattr(self, each.name)) for each in fields(self))
        return {each.name: value for each, value in pairs if value != each.default}


@dataclass(frozen=True, kw_only=True)
class Seeded(Step):
    seed: int = option(0, "The same data and seed give the same result anywhere.")


@dataclass(frozen=True, kw_only=True)
class Reading(Step):
    data: Several = option(MISSING, "Files, folders, globs or URLs.", argument=True, repeats=True)
    labels: Several | None = option(None, "0/1 columns, or one column of tags.", "COLUMNS")
    label_sep: str | None = option(None, "What joins the tags in a text column.", "TEXT")
    features: Several | None = option(None, "The only features to use.", "COLUMNS")
    exclude: Several | None = option(None, "Columns that are no features.", "COLUMNS")
    text: Several | None = option(None, "Free text, used as hashed words.", "COLUMNS")
    id: str | None = option(None, "The identity of a row.", "COLUMN")
    group: str | None = option(None, "Rows that share a value stay in one fold.", "COLUMN")
    min_label_count: int = option(0, "Drop labels that fewer rows have.", least=0)
    where: Several | None = option(None, "Read these hive partitions.", "KEY=VALUE", repeats=True)
    format: str | None = option(None, "parquet, arff, csv or libsvm, if no suffix says.", "NAME")
    delimiter: str | None = option(None, "What separates the cells of a CSV file.", "CHAR")
    decimal: str | None = option(None, "The decimal mark of a CSV file.", "CHAR")
    encoding: str = option("utf-8-sig", "The encoding of text files.", "NAME")

    def read(self, **overruled: Any) -> "Dataset":
        return dmlc.read(**values(self, Reading) | overruled)

    @property
    def inputs(self) -> list[str]:
        return listing(self.data)


@dataclass(frozen=True, kw_only=True)
class Publishing(Step):
    out: str = option(MISSING, "The folder to write.", "DIR")

    def check_output(self) -> None:
        from dmlc.data.files import Location
        from dmlc.data.publish import Output

        output = Output(Location.of(self.out), self.overwrite, self.keeps_partitions)
        output.check(list(map(Location.of, self.inputs)))


@dataclass(frozen=True, kw_only=True)
class Writing(Publishing):
    partition_by: Several | None = option(None, "Hive keys; else the input's.", "COLUMNS")
    overwrite_partitions: bool = option(False, "Replace only the partitions that are written.")

    def write(self, data: "Dataset") -> "Manifest":
        return data.write(self.out, overwrite=self.overwrite, **values(self, Writing))


@dataclass(frozen=True, kw_only=True)
class Learning(Step):
    objective: str = option("subset-accuracy", f"What to optimise: {one_of(OBJECTIVES)}.", "NAME")
    estimator: str | None = option(
        None, "A scikit-learn classifier, such as 'LogisticRegression(C=10)'.", "CALL"
    )
    shard_rows: int | None = option(None, "The most rows that one task trains on.", least=1)
    max_shards: int | None = option(None, "The most shards to train on.", least=1)

    def check(self) -> None:
        super().check()
        choose("objective", self.objective, OBJECTIVES)


@dataclass(frozen=True, kw_only=True)
class Measuring(Step):
    zero_division: int = option(0, "The F1 of an absent, unpredicted label: 0, or 1 as in MULAN.")


@dataclass(frozen=True, kw_only=True)
class Modelled(Step):
    model: str = option(MISSING, "A saved model.", argument=True)
    trust: Several | None = option(None, "Types of your own to load.", "TYPE", repeats=True)

    def load(self) -> Any:
        return dmlc.load(self.model, trusted=listing(self.trust or []))

    @property
    def inputs(self) -> list[str]:
        return [self.model, *listing(getattr(self, "data", []))]
