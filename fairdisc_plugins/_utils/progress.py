"""Progress for long work, shown in a terminal and nowhere else."""

from collections.abc import Iterable

from tqdm import tqdm


def progress[Item](items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    """Yield the items, with a bar on standard error once the work has taken a second."""
    return tqdm(items, desc=label, total=total, disable=None, delay=1.0, leave=False)
