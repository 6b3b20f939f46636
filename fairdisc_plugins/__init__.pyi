from .errors import DataError as DataError
from .errors import DefinitionError as DefinitionError
from .errors import FairdiscError as FairdiscError
from .latent import LatentClassModel as LatentClassModel
from .measures import discrepancy_matrix as discrepancy_matrix
from .measures import find_proxies as find_proxies
from .measures import group_discrepancy as group_discrepancy
from .measures import prediction_gaps as prediction_gaps
