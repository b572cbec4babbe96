"""Every constant that trades speed or memory. None of them changes a result beyond rounding.

A small problem runs through the plain formulas, and a large one through the engine. The choice
depends on the problem alone, never on what ran before.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_among_many = ContextVar("among_many", default=False)


@contextmanager
def many_fits(are_many: bool = True) -> Iterator[None]:
    """Many small fits make one large problem, so inside this block each goes to the engine."""
    token = _among_many.set(are_many or _among_many.get())
    try:
        yield
    finally:
        _among_many.reset(token)


def is_small(size: float, limit: float) -> bool:
    """Whether a problem of this size runs through the plain formula."""
    return size <= limit and not _among_many.get()


# Local methods

PLAIN_WORK = 1_200_000  # points * queries * (columns + PAIR_WORK) that NumPy does in about 3 ms
PAIR_WORK = 3  # a pair's kernel or ranking costs about as much as this many of its columns
SEARCH_DISCOUNT = 3  # a search makes dozens of calls, so it stays plain on this much less work
FEW_QUERIES = 3  # for so few, a pass over all the points is quicker than building a tree
PLAIN_ROWS = 5000  # a Python dictionary groups this many rows in about a millisecond
PLAIN_VALUES = 300_000  # NumPy finds the bounding box of this many numbers in a millisecond
MOST_MULTIPLIERS = 2000  # in one bootstrap draw for a band; more rows than this share them
FEWEST_OWN_QUERIES = 16  # in a call of a reader's rule, which may have a set-up cost
CHUNK_ROWS = 256  # rows that a loop takes at once, so that its scratch arrays stay in the cache
BOX_LANES = 512  # values that the loop for a bounding box compares side by side
VALUE_WORK = 0.25  # nanoseconds to read one coordinate
QUERY_LEAF = 16  # queries in a leaf of the tree that sorts them
NEIGHBOR_LEAF = 64  # points in a leaf, where pruning and vectorising balance
NEIGHBOR_WORK = 30.0  # nanoseconds for each neighbour and column
RADIUS_SLACK = 2.5  # standard deviations of a count, added to the last query's radius as a guess
SELECTION_BUCKETS = 64  # with so many, selecting the k-th distance takes about two rounds
SCREEN_FROM = 6  # columns; with fewer, the tree alone beats the float32 screen
SCREEN_GROUP = 256  # queries that share each leaf in the screen
SHORTLIST_ROOM = 256  # candidates beyond 2 k, after which a query searches the tree instead
PRUNED_TILE = (128, 32)  # points in a leaf and queries in a group, where the tree prunes well
UNPRUNED_GROUP = 384  # queries in a group where it does not, and leaves are as large as can be
PAIR_TIME = 0.5  # nanoseconds for a pair in the tree, and a fifth more for each column
SPREAD_WORK = (12.0, 120.0)  # nanoseconds to spread a point on a lattice of 1 or 2 dimensions
SPREAD_BATCH = 16  # points whose stencils stay in the first cache
LATTICE_WORK = 2e4  # nanoseconds to set up a lattice
NODE_WORK = 4.0  # nanoseconds for a node of a lattice, most of them empty if it is too large
FREE_NODES = 1e4  # nodes that cost nothing beside setting up
MOST_NODES = 2**21  # 16 MB for each thread's lattice
HALVING_WORK = 1e6  # nanoseconds of direct sums, below which halving a box cannot pay
TWO_THREAD_WORK = 3e5  # nanoseconds of spreading or binning that repay a second table
CELLS_PER_POINT = 4  # with more table entries than this, hashing the occupied cells is cheaper
FREE_CELLS = 1000  # table entries that cost less than setting up the hashing
CELL_WORK = 3.0  # nanoseconds to add a point to its cell
BINS_PER_POINT = 20  # with more bins than this, exact sums are cheaper
SEGMENT_LEAF = 8  # points in a leaf of the segment tree
WINDOW_WORK = 200.0  # nanoseconds to sum one window in that tree
WEIGHT_WORK = 12.0  # nanoseconds for each weight of a kernel or cell
SEARCH_WORK = 4.0  # nanoseconds for each weight from a neighbour search, times columns^2 + 1
ROW_OVERHEAD = 20  # a row of weights costs as much as this many more of them
ROW_BLOCK_WORK = 1e6  # nanoseconds that repay the Python around a block of rows
MOMENT_COLUMNS = 8  # with more, a local line has too many moments to gain from them
MOMENT_WORK = 3e5  # nanoseconds to set up the moments of one box of queries
FEW_MOMENT_QUERIES = 8  # fewer cannot repay the products of all the nearby points
LINE_WORK = 5.0  # nanoseconds for each weight of a local line without moments

# Rounding that both storeys of the local methods must judge alike
TIE_ROUNDING = 2.0**-49  # 8 roundings of a coordinate may part two equal distances
WIDEST_TIE = 1e-9  # squared distances further apart than this, relatively, are never tied
COLLINEAR = 1e-10  # a direction with less than this share of its column's variance gets no slope

# Models

PLAIN_TABLE = 100_000  # entries; NumPy standardises or totals this many in about a millisecond
PLAIN_DENSITIES = 20  # of kernel naive Bayes; more of them are one large problem
NARROW_TABLE = 8  # columns; fewer are subtracted faster when stored by columns
THIN_TABLE = 16  # columns; for up to this many, a loop forms inner products faster than BLAS
TABLE_TILE = 128  # rows that are transposed at a time, and stay in the first cache
QUERY_BLOCK, LEAST_QUERY_ROWS = 2**15, 512  # entries and rows whose temporaries stay in the cache
LONG_DECOMPOSITION = 1e9  # multiplications; beyond it LAPACK runs where Ctrl-C need not wait
LONG_PROGRAM, LONG_PROGRAM_ENTRIES = 5000, 50_000  # the same for a linear program's variables
MOST_DENSE_ENTRIES = 10**7  # a larger sparse matrix is not made dense
MOST_DENSE_UNKNOWNS = 1000  # for more, iterating beats factorising a matrix
MOST_REFITTED_UNKNOWNS = 200  # the same from a warm start, as in cross-validation
PROGRAM_COLUMN_COST = 20  # what a column costs a dense linear program, in those unknowns
LEAST_PROGRAM_SAMPLE = 500  # points; a linear program gains nothing from being smaller
LEAST_POOLED_PROGRAM = 1000  # variables; among fewer, merging equal ones does not pay
SIMPLEX_STEPS, SIMPLEX_STEPS_EACH = 500, 10  # in all and for each row, before an interior method
PLAIN_LOGISTIC = 10_000  # points times classes; NumPy fits this many in a few milliseconds
SOFTMAX_TILE = 512  # points whose chances and weighted features stay in the cache
SOFTMAX_STRETCH = 2**22  # tiles times Hessian entries between chances for Ctrl-C
HEAD_START_STRIDE = 11  # a logistic fit to one point in this many saves half of the steps
HEAD_START_POINTS, HEAD_START_CLASS = (
    2000,
    50,
)  # the least for each class, overall and in the sample
MOST_CG_STEPS = 2000  # of conjugate gradients, for one Newton step on a sparse matrix
UNKNOWNS_PER_CG_STEP = 5  # on a dense one, more steps than this allows cost more than the Hessian
THREADED_TOTALS = 4  # stored entries for each class total, from which two threads pay
THREADED_TEXT, TEXT_PART = 2**17, 2**25  # characters that are worth two threads; most in one part
BYTES_PER_SLOT = 128  # of text, for each slot that the hash table of words starts with
EDGES_AT_A_TIME = 512  # pairs of word edges that are found before any word is looked up

# Simulations and threads

UNCHECKED_BYTES = 2**24  # for a smaller request, looking up the memory limits costs more than it
WORKING_COPIES = 20  # about the most arrays that a formula holds at once
LEAST_BLOCK_WORK = 1.5e5  # nanoseconds; waking a thread is not worth less
MOST_BLOCK_WORK = 5e6  # nanoseconds; keeps the threads level and Ctrl-C prompt
BLOCKS_IN_JOB = 16  # between those two limits, enough to share evenly among threads
EXECUTOR_BATCHES = 64  # few enough that sending them to workers costs little
SEED_BURST = 32  # generators made in one go, so that other threads wait for the GIL less often
STREAM_LANES = 128  # random streams that advance side by side, and stay in the first cache
STREAM_STEPS = 2**17  # steps of those streams between chances for Ctrl-C
STREAM_BURST = 8  # uniform draws for which a stream's state stays in registers
STREAM_BLOCK_STEPS = 2**14  # steps that make a block of short streams worth a thread
STREAM_BLOCK_GROUPS = 64  # the most groups of lanes in a block, which bounds its memory
FEW_CUTS = 128  # up to this many, comparing a draw with every cut beats bisection
BANDIT_SCORES = 2**20  # arms scored between chances for Ctrl-C
TAKE_TURNS_POINTS = 5000  # on smaller fits, threads lose more to the GIL than they gain
NUMPY_BLOCK = 2**18  # numbers in a temporary array of a sum that is done in blocks
SHORT_ROW = 16  # NumPy reduces shorter rows faster when the table is stored by columns
FEW_BETA_QUANTILES = 100  # for fewer, SciPy's inverse is a cheaper start than a second step
FEW_BINOMIAL_TAILS = 20  # for fewer, `scipy.stats` takes longer to start than it saves
