"""Workloads for naive Bayes."""

from benchmarks.harness import Workload

WORKLOADS: list[Workload] = []
