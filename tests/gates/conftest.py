from tests.engines.conftest import folder, java, spark  # noqa: F401
from tests.engines.postgres import postgres_url  # noqa: F401
from tests.expectations.conftest import arguments, biased  # noqa: F401
