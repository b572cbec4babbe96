"""The innermost step of a float32 matrix product: a few rows times a panel of points.

As in BLAS, the whole tile of sums stays in vector registers. numba cannot say that in Python, so
the step is written twice: in NumPy, which defines it, and in LLVM's vectors, which suit any
processor. BLAS itself would store every product, and its threads would fight with ours.

Source: Goto and van de Geijn (2008), Anatomy of high-performance matrix multiplication.
"""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable
from numpy.typing import NDArray

Singles = NDArray[np.float32]

ROWS, LANES = 6, 16  # the sums then take 12 of the 16 registers of AVX2


def panel_products(
    z: Singles, panel: Singles, used: NDArray[np.uintp], out: Singles
) -> tuple[int, ...]:
    """Fill `out`, and return for each row a bit mask of the sums that reach that row's floor.

    The shapes are (ROWS, d + 1), (d + 1, LANES) and (ROWS, LANES), all in C order. The last column
    of z holds the floors, and the last row of the panel the sums' first terms. The panel's
    leading rows go with the `used` columns of z.
    """
    out[:] = panel[-1] + z[:, used] @ panel[: len(used)]
    return tuple(((out >= z[:, -1:]) @ 2 ** np.arange(LANES)).tolist())


type_callable(panel_products)(
    lambda _: lambda z, panel, used, out: types.UniTuple(types.int64, ROWS)
)


@lower_builtin(panel_products, *[types.Array] * 4)  # type: ignore[untyped-decorator]
def _in_registers(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    ir, pairs = cgutils.ir, zip(signature.args, arguments, strict=True)
    z, panel, used, out = (context.make_array(kind)(context, builder, each) for kind, each in pairs)
    vector, index = ir.VectorType(ir.FloatType(), LANES), cgutils.intp_t
    width = builder.extract_value(z.shape, 1)
    d = builder.sub(width, index(1))

    def row(array: Any, i: Any) -> Any:
        return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [i])

    def in_every_lane(r: int, j: Any) -> Any:
        entry = builder.load(builder.gep(z.data, [builder.add(builder.mul(width, index(r)), j)]))
        first = builder.insert_element(vector(None), entry, index(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    first_terms = builder.load(row(panel, d), align=4)
    sums = [cgutils.alloca_once_value(builder, first_terms) for _ in range(ROWS)]
    with cgutils.for_range(builder, used.nitems) as loop:
        j = builder.load(builder.gep(used.data, [loop.index]))
        x = builder.load(row(panel, loop.index), align=4)
        for r, total in enumerate(sums):
            term = builder.fmul(x, in_every_lane(r, j), flags=["contract"])
            builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
    masks = []
    for r, total in enumerate(map(builder.load, sums)):
        builder.store(total, row(out, index(r)), align=4)
        reaches = builder.fcmp_ordered(">=", total, in_every_lane(r, d))
        masks.append(builder.zext(builder.bitcast(reaches, ir.IntType(LANES)), ir.IntType(64)))
    return context.make_tuple(builder, signature.return_type, masks)
