"""The gates that an audit runs."""

from typing import Any

from fairdisc_plugins.gates._gate import GATES, Gate


def audit_gates(**arguments: Any) -> list[Gate]:
    """Each gate that has a topic, at the topic's threshold, with those of `arguments` that it
    takes. A gate is left out if one that it needs is None or absent.

    >>> [gate.topic.title for gate in audit_gates(group_columns="sex", sensitive_columns="sex")]
    ['Proxies', 'Leakage']
    """
    given = {name: value for name, value in arguments.items() if value not in (None, [])}
    gates = []
    for topic, kind in sorted((kind.topic, kind) for kind in GATES.values() if kind.topic):
        own = {"threshold": topic.threshold} | {k: given[k] for k in given if k in kind.__fields__}
        required = {name for name, field in kind.__fields__.items() if field.required}
        if own.keys() >= {*required, *topic.needs}:
            gates.append(kind(**own))
    return gates
