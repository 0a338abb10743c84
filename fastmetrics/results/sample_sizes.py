"""`SampleSize`."""

from dataclasses import dataclass
from typing import Any

from fastmetrics.errors import Worded
from fastmetrics.pickles import public
from fastmetrics.results.display import Displayed, Section


@public
@dataclass(frozen=True, repr=False)
class SampleSize(Displayed):
    """How many people a study needs. `fastmetrics.sample_size` makes it.

    Attributes
    ----------
    n_pos, n_neg : int
        Those with the condition, and those without.
    n : int
        Both together.
    sentence : str
        For a protocol. ``fm.show(size, lang="zh")`` gives it in Chinese.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> size = fm.sample_size("specificity", expected=0.9, width=0.1, prevalence=0.2)
    >>> size.n_neg, size.n
    (141, 177)
    """

    n_pos: int
    n_neg: int
    n: int
    sentence: str

    def to_dict(self) -> dict[str, Any]:
        """The size as plain values.

        Returns
        -------
        dict
            Each attribute by its name.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> list(fm.sample_size("specificity", expected=0.9, width=0.1, prevalence=0.2).to_dict())
        ['n_pos', 'n_neg', 'n', 'sentence']
        """
        return vars(self) | {"sentence": str(self.sentence)}

    def _sections(self) -> list[Section]:
        names = "With the condition", "Without the condition", "Total"
        rows = list(zip(map(Worded, names), (self.n_pos, self.n_neg, self.n)))
        return [Section(Worded("Sample size"), (), rows, notes=[self.sentence])]
