"""Tables too large for one machine: fit on a sample of threads, then transform with Dask.

Needs the ``dask`` extra. Refits, restarts and searches need nothing from here: they run on a
cluster inside ``joblib.parallel_config(backend="dask")``.
"""

from skthread.distributed._sample import sample_threads
from skthread.distributed._transform import group_threads, transform_partitions

__all__ = ["group_threads", "sample_threads", "transform_partitions"]
