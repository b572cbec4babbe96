"""Workloads for logistic regression."""

from benchmarks.harness import Workload

WORKLOADS: list[Workload] = []
