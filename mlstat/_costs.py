"""Every constant that trades speed or memory. None of them changes a result beyond rounding.

A small problem runs through the plain formulas, and a large one through the engine. The choice
depends on the problem alone. Queries that come to one fitted smoother or classifier one by one add
up to one problem, since only many of them repay a tree.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_among_many = ContextVar("among_many", default=False)
on_tree = ContextVar("on_tree", default=False)  # whether even small Gaussian sums go to the tree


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
PRODUCTS_FROM = 10  # columns from which a matrix product beats taking differences
NARROW_TILE = (16, 4096)  # least queries, and points, that repay transposing the points
WIDE_TILE = 1024  # queries, and most points, that repay centring for a matrix product
CACHED_VALUES = 2**16  # coordinates that stay in the cache, for a tile with few queries
TERM_RUN = 128  # terms whose exponentials are skipped together if all are negligible
SPLIT_COLUMNS = 16  # a tree is too shallow to split more, and reading them all is slow
SPREAD_SAMPLE = 128  # rows that show which columns spread most
DIRECT_WORK = 5e7  # as PLAIN_WORK; all pairs take 10 ms, and spare compiling the tree
TREE_COLUMNS = (128, 32, 32, 32)  # for each kernel; with more, a matrix product is faster
CLASS_WORK = (3e5, 200.0)  # nanoseconds to sum one class apart, and more for each query
GRAM_COLUMNS, GRAM_POINTS = 6, 512  # columns from which they pay; points that stay in cache
SCREEN_LEAF = 512  # points in a leaf, where pruning and the cost of a visit balance
SMALL_LEAF = 64  # neighbouring leaves of fewer points are merged
SHORTLIST_ROOM = 128  # candidates beyond 4 k, after which a query starts again with more
PACK_WORK = 2.0  # nanoseconds to move one coordinate into its panel
SHELL_TABLE, SHELL_ROWS = 2**21, 8  # inner products in one call of BLAS, and its least rows
SHELL_WORK = 3.0  # nanoseconds to put a point in its bin
DECIDED_AT_ONCE = 2**22  # probabilities that `predict` holds, with any number of classes
MOST_SCANNED = 12  # queries for which the formula may be quicker than arranging the points
SCAN_ROWS = 2**15  # rows whose temporaries stay in the cache, and are not paged in anew
SCAN_PAIRS = 2**17  # pairs that repay the Python around a block, when threads share it
MOST_SORT_KEYS = 32  # for more columns, one sort of whole rows beats a sort for each
DENSE_CLASSES = 16  # up to so many, a dense table of indicators is the faster
PLAIN_NEIGHBORS = 1_500_000  # points times k on a line, which NumPy measures in 5 ms
REPEATED_QUERIES = 32  # calls with a query or a few count as one call with up to this many

# Rounding that both storeys of the local methods must judge alike
TIE_ROUNDING = 2.0**-49  # 8 roundings of a coordinate may part two equal distances
WIDEST_TIE = 1e-9  # squared distances further apart than this, relatively, are never tied
COLLINEAR = 1e-10  # a direction with less than this share of its column's variance gets no slope

# Models

PLAIN_TABLE = 100_000  # entries; NumPy standardises or totals this many in about a millisecond
PLAIN_DENSITIES = 20  # of kernel naive Bayes; more of them are one large problem
NARROW_TABLE = 8  # columns; fewer are subtracted faster when stored by columns
QUERY_BLOCK, LEAST_QUERY_ROWS = 2**15, 512  # entries and rows whose temporaries stay in the cache
LONG_DECOMPOSITION = 1e9  # multiplications; beyond it LAPACK runs where Ctrl-C need not wait
MOST_DENSE_ENTRIES = 10**7  # a larger sparse matrix is not made dense
MOST_DENSE_UNKNOWNS = 1000  # for more, iterating beats factorising a matrix
MOST_REFITTED_UNKNOWNS = 200  # the same from a warm start, as in cross-validation
PROGRAM_COLUMN_COST = 20  # what a column costs a dense linear program, in those unknowns
LEAST_PROGRAM_SAMPLE = 500  # points; a linear program gains nothing from being smaller
PLAIN_LOGISTIC = 10_000  # points times classes; NumPy fits this many in a few milliseconds
HEAD_START_STRIDE = 11  # a logistic fit to one point in this many saves half of the steps
HEAD_START_POINTS, HEAD_START_CLASS = (
    2000,
    50,
)  # the least for each class, overall and in the sample
MOST_CG_STEPS = 2000  # of conjugate gradients, for one Newton step on a sparse matrix
THREADED_TOTALS = 4  # stored entries for each class total, from which two threads pay
THREADED_TEXT, TEXT_PART = 2**17, 2**25  # characters that are worth two threads; most in one part
BYTES_PER_SLOT = 128  # of text, for each slot that the hash table of words starts with
EDGES_AT_A_TIME = 512  # pairs of word edges that are found before any word is looked up
TABLE_TILE = 256  # rows that are transposed at a time
FEW_CLASSES = 6  # for up to this many, a pass for each class beats sorting the labels
PLAIN_COLUMN_PAIRS = 15_000  # rows times queries that NumPy sums while the engine sets up
SPREAD_ROWS = 300  # enough rows to tell whether a column's spread is typical of it
THIN_TABLE = 100  # for up to this many columns, a loop forms inner products faster than BLAS
LARGE_UNKNOWNS, LARGE_HESSIAN = 60, 5e6  # below either (in products), the Hessian is cheap
SOFTMAX_BLOCK = 8192  # points whose chances and weighted features stay in the cache
LOOPED_HESSIAN_COLUMNS = range(7, 100)  # for these, a loop forms the Hessian faster than BLAS
LEAST_CG_STEPS = 200  # for one Newton step; beyond this and unknowns / 2, form the Hessian
ROUGH_CG_STEPS = 10  # uncorrelated features need no more for a rough Newton step
ROTATION_ENTRIES = 200_000  # a covariance to diagonalise buys one more for each this many
ANCHOR_ENTRIES = 5000  # the anchor is sought among rows with about this many, or else 5 rows
ROW_SPACE_COLUMNS = 200  # columns beyond twice the rows, from which the row space is worth finding
ROW_SPACE_POINTS = 500  # for each class, up to 4; on so few, find it before trying without
ALIKE_FOLD_ROWS = 1000  # with so many, folds are alike, and one predicts how the next will move
PLAIN_PROGRAM = 1000  # entries of a design that the simplex method solves in about 3 ms
SMALL_TRIANGLE = 32  # LAPACK inverts up to twice this many rows on one thread
SCATTER_ROWS = 3000  # the rows of a wide block that repay adding up its matrix of products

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
RISK_BATCH_POINTS = 10_000  # in a batch of small training sets, which share their Python
LEAST_RISK_BATCHES = 16  # so that threads and workers share them evenly
