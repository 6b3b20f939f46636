"""The versioned JSON envelope of stored models and baselines."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from fairdisc_plugins.errors import DefinitionError


@contextmanager
def reading(
    stored: str | Mapping[str, Any], kind: str, version: int
) -> Iterator[Mapping[str, Any]]:
    """Open a stored document. Any fault met while it is read becomes one clear error."""
    noun = kind.removeprefix("fairdisc-").replace("-", " ")
    try:
        document = json.loads(stored) if isinstance(stored, str | bytes) else stored
        if document["format"] != kind:
            raise DefinitionError(f"Expected a {noun}, but the JSON holds {document['format']!r}.")
        if document["version"] > version:
            raise DefinitionError(
                f"The {noun} has format version {document['version']}, which is newer than the "
                f"version {version} that this release reads. Upgrade fairdisc-plugins."
            )
        require(document["version"] in range(1, version + 1), "its format version does not exist")
        yield document
    except DefinitionError:
        raise
    except KeyError as error:
        raise DefinitionError(f"The {noun} is damaged: it has no {error} entry.") from None
    except json.JSONDecodeError as error:
        raise DefinitionError(f"The {noun} is damaged: it is not valid JSON ({error}).") from None
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise DefinitionError(f"The {noun} is damaged: {error}.") from None


def require(condition: object, fault: str) -> None:
    """For use inside `reading`: name the fault if the condition does not hold."""
    if not condition:
        raise ValueError(fault)
