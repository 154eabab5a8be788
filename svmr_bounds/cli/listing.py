"""The catalogue as a table."""

import inspect

from svmr_bounds.problems.catalogue import CATALOGUE
from svmr_bounds.symbolic.display import Table, Tabular


class Listing(Tabular):
    def table(self) -> Table:
        return Table(["problem", "description"], list(self.to_dict().items()))

    def to_dict(self) -> dict[str, str]:
        return {name: (inspect.getdoc(factory) or "").splitlines()[0] for name, factory in CATALOGUE.items()}
