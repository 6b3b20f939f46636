"""Write several files, so that all appear or none does."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fairdisc_plugins.errors import DefinitionError


@contextmanager
def replacing_together(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Yield a draft for each path. If one cannot take its place, the old files are put back."""
    targets = [path.resolve() for path in paths]
    for target in targets:
        if targets.count(target) > 1:
            raise DefinitionError(f"Two outputs would both be written to {target}.")
        if not target.parent.is_dir() or (target.exists() and not target.is_file()):
            raise DefinitionError(
                f"Cannot write {target}: it is not a file in a folder that exists."
            )
    with ExitStack() as folders:
        drafts = [
            Path(
                folders.enter_context(TemporaryDirectory(dir=x.parent, prefix=".fairdisc-")), x.name
            )
            for x in targets
        ]
        yield drafts
        with ExitStack() as undo:
            for draft, target in zip(drafts, targets, strict=True):
                old = draft.with_name("older" if draft.name == "old" else "old")
                undo.callback(_restore, target, old, was_there=target.exists())
                if target.exists():
                    shutil.copymode(target, draft)
                    target.replace(old)
            # The old files all go first, so that even a power cut leaves no mix of old and new.
            for draft, target in zip(drafts, targets, strict=True):
                draft.replace(target)
            undo.pop_all()


def _restore(target: Path, old: Path, *, was_there: bool) -> None:
    if old.exists():
        old.replace(target)
    elif not was_there:
        target.unlink(missing_ok=True)
