"""Jobs in the shapes that users bring: wide, sparse, many classes, streams and single rows."""

from benchmarks.workloads import (
    defaults,
    kernel_sums,
    linear,
    logistic,
    naive_bayes,
    neighbors,
    tables,
)

PARTS = (logistic, linear, naive_bayes, kernel_sums, neighbors, defaults, tables)
WORKLOADS = [workload for part in PARTS for workload in part.WORKLOADS]
