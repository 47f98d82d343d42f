"""Models as versioned settings and arrays, in files and in pickles."""

from skthread._storage.archive import read_archive
from skthread._storage.estimators import Storable, unpickle
from skthread._storage.state import check_table, stored

__all__ = ["Storable", "check_table", "read_archive", "stored", "unpickle"]
