"""Compiled code checks no index. Here the loops run as plain Python, where NumPy checks each."""

import numpy as np
import pytest
from scipy import sparse

from mlstat import _costs
from mlstat._engine import (
    class_totals,
    compiler,
    hash_table,
    neighbors,
    softmax,
    streams,
    tokeniser,
)
from tests.engine.interpreter import interpreted


@pytest.fixture(autouse=True)
def as_plain_python():
    with interpreted(numpy=np):  # hashes and generators need true uint64, which wraps around
        yield


def test_aligned_space_is_whole_wherever_its_memory_starts():
    spaces = [compiler.aligned_space(size) for size in range(1, 200)]
    assert [len(space) for space in spaces] == list(range(1, 200))
    assert not any(space.ctypes.data % 64 for space in spaces)


def test_class_totals_reach_the_last_row():
    table = np.arange(6.0).reshape(3, 2)
    totals, _ = class_totals.class_totals(sparse.csr_array(table), np.arange(3), 3)
    np.testing.assert_array_equal(totals, table)


def test_one_row_of_one_column_is_grouped():
    assert hash_table.RowGroups(np.ones((1, 1))).find(np.array([[1.0], [2.0]])).tolist() == [0, -1]


def test_rows_are_told_apart_even_if_all_their_hashes_collide(monkeypatch):
    monkeypatch.setattr(hash_table, "GOLDEN_RATIO", np.uint64(0))
    rows = np.array([[0.0, 1], [1, 0], [0, 1], [1, 1], [1, 0]])
    assert hash_table.RowGroups(rows).group_of.tolist() == [0, 1, 0, 2, 1]


@pytest.mark.parametrize("n", [1, 64, 65])
def test_one_query_may_have_every_point_as_a_neighbour(n):
    search = neighbors.NeighborSearch(hash_table.Sites(np.arange(n + 0.0)[:, None]), np.ones(1))
    assert sorted(search.rows(np.zeros((1, 1)), np.full(1, float(n))).indices) == list(range(n))


def test_a_row_may_hold_more_ties_than_were_expected():
    sites = hash_table.Sites(np.vstack([np.eye(4), -np.eye(4)]))
    rows = neighbors.NeighborSearch(sites, np.ones(4)).rows(np.zeros((1, 4)), np.ones(1))
    assert rows.data.tolist() == [1 / 8] * 8


def test_softmax_reads_a_label_for_each_point():
    losses, _ = softmax.log_loss(np.zeros((3, 2)), np.eye(3, 2))
    assert losses == pytest.approx(np.log([3, 3]))


def test_streams_fill_more_rows_than_there_are_lanes():
    key, rows = np.arange(3, dtype=np.uint64), range(_costs.STREAM_LANES + 1)
    sums = streams.running_sums(streams.UNIFORM, np.empty(0), key, rows, np.array([1]))
    assert len(np.unique(sums)) == len(rows)


def test_chunks_may_fill_both_the_table_and_the_list_of_edges():
    expected = [i % 100 for i in range(int(tokeniser._EDGES))]
    numbers, _, _ = tokeniser._chunks([b" ".join(b"%d" % i for i in expected)])
    assert numbers.tolist() == expected


def test_long_chunks_are_told_apart_even_if_all_their_hashes_collide(monkeypatch):
    monkeypatch.setattr(hash_table, "GOLDEN_RATIO", np.uint64(0))
    distinct = [b"a" * 10, b"a" * 9, *(b"a" * i + b"b" + b"a" * (9 - i) for i in range(10))]
    numbers, _, _ = tokeniser._chunks([b" ".join(distinct * 2)])
    assert numbers.tolist() == [*range(len(distinct))] * 2


def test_words_outside_the_vocabulary_are_left_out_of_the_counts():
    chunks, each = np.array([0, 2, 0, 1], np.uint32), np.arange(4, dtype=np.uint32)
    rows = tokeniser._count(chunks, np.array([0, 3, 4]), each, each[:3], 2)
    assert [part.tolist() for part in rows] == [[2, 1], [0, 1], [0, 1, 2]]
