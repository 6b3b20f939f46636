"""`judge` for the results that hold several metrics."""

from typing import Any

from fairdisc_plugins.verdicts import Judged, Verdict


class JudgedByMetric(Judged):
    def judge(self, *arguments: Any, **named: Any) -> Verdict:
        """As for any result, but the metric may also come first, as in `judge("DPL", 0.1)`."""
        if arguments and isinstance(arguments[0], str):
            return super().judge(*arguments[1:], metric=arguments[0], **named)
        return super().judge(*arguments, **named)
