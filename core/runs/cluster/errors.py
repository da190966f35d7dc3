"""What can go wrong with a cluster. Importing this needs no Dask."""

from core.errors import Refusal


class ClusterUnavailable(Refusal):
    """The Dask cluster cannot be reached, or cannot take this workspace's runs."""

    status = 503
