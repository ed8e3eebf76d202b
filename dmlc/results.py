"""What every result can do: become JSON, a DataFrame, or a table in a notebook."""

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def figure(value: Any) -> float | None:
    """A number for a result: None where it does not exist."""
    return float(value) if math.isfinite(value) else None


class Result(ABC):
    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The result as plain values, as `--json` prints it."""

    @abstractmethod
    def records(self) -> list[dict[str, Any]]:
        """The rows of the result's main table."""

    @abstractmethod
    def headline(self) -> str:
        """The result in a sentence."""

    def to_frame(self) -> "pd.DataFrame":
        """The result's main table."""
        import pandas as pd

        return pd.DataFrame(self.records())

    def __repr__(self) -> str:
        return f"{self.headline()}\n{self.to_frame().to_string(index=False, max_rows=30)}"

    def _repr_html_(self) -> str:
        from html import escape

        table = self.to_frame().to_html(index=False, max_rows=30, escape=True)
        # The classes keep Jupyter's MathJax from reading a label such as $a_b$ as a formula.
        body = f"<p>{escape(self.headline())}</p>{table}"
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
