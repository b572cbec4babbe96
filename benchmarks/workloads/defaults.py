"""Workloads for the local methods' automatic choices."""

from benchmarks.harness import Workload

WORKLOADS: list[Workload] = []
