"""Which column does what."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import pyarrow as pa

from dmlc.data.identity import BOOKKEEPING
from dmlc.data.names import matching
from dmlc.data.sparse import sparse_names
from dmlc.errors import InputError, listed, suggest

Names = str | Sequence[str] | None
FORMAT = 1
_METADATA = b"dmlc"


@dataclass(frozen=True)
class Roles:
    """Column names by role. With no `features`, every column without a role is a candidate.

    `features` and `exclude` may also name features inside a sparse column. `vocabulary` fixes the
    labels of a tag column, which are otherwise the tags that occur.
    """

    labels: tuple[str, ...] = ()
    label_sep: str | None = None
    vocabulary: tuple[str, ...] | None = None
    features: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    id: str | None = None
    group: str | None = None

    def stamp(self, schema: pa.Schema) -> pa.Schema:
        """The schema with these roles as its only metadata."""
        return schema.with_metadata({_METADATA: json.dumps({"format": FORMAT, **asdict(self)})})

    @classmethod
    def stored_in(cls, schema: pa.Schema) -> "Roles | None":
        if _METADATA not in (schema.metadata or {}):
            return None
        stored = json.loads(schema.metadata[_METADATA])
        if stored.pop("format") > FORMAT:
            raise InputError("this data was written by a later dmlc; upgrade dmlc")
        lists = {key: tuple(value) for key, value in stored.items() if isinstance(value, list)}
        return cls(**stored | lists)

    def assign(
        self,
        schema: pa.Schema,
        *,
        labels: Names = None,
        label_sep: str | None = None,
        features: Names = None,
        exclude: Names = None,
        text: Names = None,
        id: str | None = None,
        group: str | None = None,
    ) -> "Roles":
        """These roles, overruled by the names and globs that the user gave.

        Other tools drop columns and keep the metadata, so a role whose column is gone lapses.
        """
        columns = schema.names
        anything = columns + [name for field in schema for name in sparse_names(field) or ()]
        roles = replace(
            self,
            label_sep=label_sep if label_sep is not None else self.label_sep,
            features=_find("--features", features, anything) or self.features,
            text=_find("--text", text, columns) or tuple(n for n in self.text if n in columns),
            id=find_column("--id", id, columns) or (self.id if self.id in columns else None),
            group=find_column("--group", group, columns)
            or (self.group if self.group in columns else None),
        )
        excluded = _find("--exclude", exclude, anything)
        chosen = _find("--labels", labels, [n for n in columns if n not in BOOKKEEPING])
        if chosen and chosen != self.labels:
            roles = replace(roles, labels=chosen, label_sep=label_sep, vocabulary=None)
        # Labels of the data that were not chosen this time would give the others away.
        unasked = {*self.exclude, *self.labels} - {*roles.labels, *roles.features, *roles.text}
        left_out = unasked | set(excluded)
        roles = replace(
            roles,
            labels=tuple(name for name in roles.labels if name not in excluded),
            exclude=tuple(name for name in anything if name in left_out),
        )
        if both := set(roles.labels) & {roles.id, roles.group, *roles.text}:
            raise InputError(f"{listed(sorted(both))} cannot be a label and have another role")
        return roles


def patterns(names: Names) -> tuple[str, ...]:
    """Names and globs from a list or from comma-separated text."""
    if isinstance(names, str):
        return tuple(name.strip() for name in names.split(",") if name.strip())
    return () if names is None else tuple(map(str, names))


def _find(option: str, names: Names, columns: Sequence[str]) -> tuple[str, ...]:
    known = set(columns)
    wanted = (names,) if isinstance(names, str) and names in known else patterns(names)
    for pattern in wanted:
        if pattern not in known and not matching([pattern], columns):
            raise InputError(
                f"{option} names {pattern!r}, which matches no column; {suggest(pattern, columns)}"
            )
    return tuple(matching(wanted, columns))


def find_column(option: str, name: str | None, columns: Sequence[str]) -> str | None:
    found = _find(option, name, columns)
    if len(found) > 1:
        raise InputError(f"{option} takes one column, and {name!r} matches {listed(found)}")
    return found[0] if found else None
