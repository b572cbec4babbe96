"""Workloads for densities and smoothers of a given bandwidth."""

from benchmarks.harness import Workload

WORKLOADS: list[Workload] = []
