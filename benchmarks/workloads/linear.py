"""Workloads for least squares, discriminants, quantiles and conformal prediction."""

from benchmarks.harness import Workload

WORKLOADS: list[Workload] = []
