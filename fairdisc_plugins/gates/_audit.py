"""The gates that an audit runs."""

from typing import Any

from fairdisc_plugins.gates._gate import GATES, Gate, Topic


def audit_topics() -> dict[str, Topic]:
    """The checks of an audit, in order."""
    return {topic.key: topic for topic in sorted(t for kind in GATES.values() for t in kind.topics)}


def audit_gate(topic: Topic, **arguments: Any) -> Gate | None:
    """A topic's gate at the topic's threshold, with those of `arguments` that it has a use for.
    There is none if one that it needs is None or absent.

    >>> audit_gate(audit_topics()["proxies"], sensitive_columns="sex", cutoff=3).threshold
    0.2
    """
    [kind] = [kind for kind in GATES.values() if topic in kind.topics]
    arguments |= {name: arguments.get(source) for name, source in topic.sources}
    arguments |= {"threshold": topic.threshold, "metric": topic.metric}
    own = {k: v for k, v in arguments.items() if k in kind.__fields__ and v not in (None, [])}
    required = [name for name, field in kind.__fields__.items() if field.required]
    if not own.keys() >= {*required, *topic.needs, *dict(topic.sources)}:
        return None
    unused = dict(kind.restored(**own)._unused())
    return kind(**{name: value for name, value in own.items() if name not in unused})
