"""One schema for parts whose columns have drifted."""

from collections import Counter
from collections.abc import Iterable, Sequence

import pyarrow as pa

from dmlc.data.sparse import is_list, sparse_names
from dmlc.errors import InputError, listed

_TEXT = {pa.string().id, pa.large_string().id, pa.string_view().id}


def is_text(type_: pa.DataType) -> bool:
    return plain(type_).id in _TEXT


def plain(type_: pa.DataType) -> pa.DataType:
    """The type of the values, without any dictionary encoding."""
    return type_.value_type if pa.types.is_dictionary(type_) else type_


def unify(schemas: Iterable[tuple[str, pa.Schema]]) -> pa.Schema:
    """Every column of the named schemas, in a type that holds all its values."""
    fields: dict[str, tuple[str, pa.Field]] = {}
    previous = None
    for where, schema in schemas:
        if previous is not None and schema.equals(previous, check_metadata=True):
            continue
        previous = schema
        if twice := [name for name, count in Counter(schema.names).items() if count > 1]:
            raise InputError(f"{where} has several columns named {listed(twice)}; rename them")
        for field in schema:
            first, known = fields.setdefault(field.name, (where, field))
            type_ = _common(known.type, field.type)
            if type_ is None:
                raise InputError(
                    f"column {field.name!r} is {field.type} in {where} but {known.type} in "
                    f"{first}; store it in one type"
                )
            if known.metadata != field.metadata and sparse_names(known) != sparse_names(field):
                raise InputError(f"{where} and {first} have different sparse features")
            fields[field.name] = first, known.with_type(type_).with_nullable(True)
    return pa.schema([field for _, field in fields.values()])


def _common(one: pa.DataType, other: pa.DataType) -> pa.DataType | None:
    if one == other and not pa.types.is_dictionary(one):
        return pa.large_string() if one == pa.string_view() else one  # views lack Arrow kernels
    if pa.types.is_dictionary(one) and pa.types.is_dictionary(other):
        values = _common(one.value_type, other.value_type)  # all files' categories must fit
        return values and pa.dictionary(pa.int32(), values, one.ordered and other.ordered)
    one, other = plain(one), plain(other)
    if is_list(one) and is_list(other) and one != other:
        values = _common(one.value_type, other.value_type)
        return values and pa.list_(values)
    if pa.null() not in (one, other):
        one, other = (pa.int8() if type_ == pa.bool_() else type_ for type_ in (one, other))
    try:
        schemas = [pa.schema([("column", type_)]) for type_ in (one, other)]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return None


def project(schema: pa.Schema, names: Sequence[str]) -> pa.Schema:
    return pa.schema([schema.field(name) for name in names])


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """The table in this schema. Absent columns are null; a cast that would lose data fails."""
    if table.schema.equals(schema):
        return table
    present = set(table.column_names)
    columns = [
        table[field.name].cast(field.type)
        if field.name in present
        else pa.nulls(len(table), field.type)
        for field in schema
    ]
    return pa.Table.from_arrays(columns, schema=schema)


def with_column(table: pa.Table, name: str, values: pa.Array | pa.ChunkedArray) -> pa.Table:
    """The table with this column replaced, or added at the end."""
    place = table.schema.get_field_index(name)
    if place < 0:
        return table.append_column(name, values)
    return table.set_column(place, table.field(place), values)
