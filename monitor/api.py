"""The Python API."""

from typing import Any

from monitor.baseline import model


class Baseline(model.Baseline):
    @classmethod
    def fit(cls, data: Any, **options: Any) -> "Baseline":
        """Learn from a pandas, Polars or Arrow table, or from a path, a folder or a glob.

        The options are those of `skewd baseline`, as `FitOptions` lists them.
        """
        from monitor.baseline.fit import fit  # loading a baseline needs no Arrow
        from monitor.baseline.options import FitOptions

        return cls.like(fit(data, FitOptions(**options)))
