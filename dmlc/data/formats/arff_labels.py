"""Which attributes of an ARFF file are labels: MULAN's XML beside it, or MEKA's `-C`."""

import posixpath
import re
from xml.etree import ElementTree

from dmlc.data.formats.arff_header import Header
from dmlc.data.formats.base import File
from dmlc.errors import InputError, listed

_SUFFIX = re.compile(r"\.arff(\.\w+)?$", re.IGNORECASE)
_SPLIT = re.compile(
    r"[-_.](?:train(?:ing)?|test(?:ing)?|val(?:id(?:ation)?)?|dev|tra|tst)[-_]?[0-9]*$",
    re.IGNORECASE,
)
_MEKA = re.compile(r"""[\s:'"]-C\s*(-?[0-9]{1,9})\b""")


def declared_labels(file: File, header: Header) -> tuple[str, ...]:
    """The label attributes in column order, or none if nothing declares them."""
    if labels := _own_xml(file, header) or _folder_xml(file, header):
        return tuple(name for name in header.attributes if name in labels)
    return _meka(file, header)


def _own_xml(file: File, header: Header) -> frozenset[str]:
    """The labels in the XML that is named after the file. All of them must be attributes."""
    stem = _SUFFIX.sub("", file.path)
    for path in dict.fromkeys([f"{stem}.xml", f"{_SPLIT.sub('', stem)}.xml"]):
        if not file.fs.isfile(path):
            continue
        labels = _read_xml(file, path)
        if unknown := labels.difference(header.attributes):
            raise InputError(
                f"{path} names labels that are not attributes of {file.path}: "
                f"{listed(sorted(unknown))}; correct or remove it"
            )
        return labels
    return frozenset()


def _folder_xml(file: File, header: Header) -> frozenset[str]:
    """The labels in the folder's other XML files, if those that fit the attributes agree."""
    try:
        paths = file.fs.ls(posixpath.dirname(file.path), detail=False)
    except (OSError, NotImplementedError):  # some stores serve files but do not list them
        paths = []
    fitting = set()
    for path in paths:
        if path.lower().endswith(".xml"):
            try:
                labels = _read_xml(file, path)
            except (InputError, OSError):
                continue
            if labels and labels <= header.attributes.keys():
                fitting.add(labels)
    return fitting.pop() if len(fitting) == 1 else frozenset()


def _read_xml(file: File, path: str) -> frozenset[str]:
    """The label names at any depth, or none if the XML is about something else."""
    with file.fs.open(path, "rb") as stream:
        try:
            elements = (element for _, element in ElementTree.iterparse(stream, ["start"]))
            if _tag(next(elements)) != "labels":
                return frozenset()
            return frozenset(each.get("name", "") for each in elements if _tag(each) == "label")
        except (ElementTree.ParseError, LookupError, ValueError) as error:
            raise InputError(f"{path} is not valid XML ({error}); correct or remove it") from None


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]


def _meka(file: File, header: Header) -> tuple[str, ...]:
    option = _MEKA.search(header.relation)
    count, names = int(option[1]) if option else 0, tuple(header.attributes)
    if abs(count) > len(names):
        raise InputError(
            f"{file.path} has {len(names)} attributes, but its @relation line says -C {count}; "
            "correct the number of labels there"
        )
    return names[count:] if count < 0 else names[:count]
