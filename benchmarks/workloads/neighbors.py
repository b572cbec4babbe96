"""Workloads for neighbour and histogram rules."""

from benchmarks.harness import Workload

WORKLOADS: list[Workload] = []
