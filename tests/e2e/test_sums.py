"""The plain ops add in the order that docs/numerics.md states, bit for bit, at each width of real_t and of its sums."""

import subprocess
from fractions import Fraction

import mirrors
import numpy as np
import pytest
from conftest import BIN
from mirrors import CHUNK, chain, lane_sum, long_sum, running_sum, ternary_sum

PROGRAMS = BIN.parent / "tests"
KINDS = {32: np.float32, 64: np.float64}

pytestmark = pytest.mark.skipif(not (PROGRAMS / "plain-op-f32").exists(), reason="the test programs are not built")


class Plain:
    def __init__(self, real_bits, sum_bits):
        self.program, self.sum_bits = PROGRAMS / f"plain-op-f{real_bits}", sum_bits
        self.real, self.wide = KINDS[real_bits], KINDS[sum_bits]
        self.random = np.random.default_rng(real_bits + sum_bits)

    def draw(self, *shape):
        """Magnitudes vary, so that another order of adding rounds differently."""
        return (self.random.normal(size=shape) * 2.0 ** self.random.integers(-3, 2, shape)).astype(self.real)

    def run(self, group, sizes, inputs, outputs):
        """`outputs` are shapes, or arrays that the op accumulates into. Returns them as the op left them."""
        arrays = [np.asarray(a, self.real) for a in inputs]
        arrays += [np.zeros(a, self.real) if isinstance(a, tuple) else a for a in outputs]
        command = [self.program, group, *map(str, (self.sum_bits, *sizes, 0, 0))][:6]
        raw = subprocess.run(command, input=b"".join(a.tobytes() for a in arrays), capture_output=True, check=True)
        pieces = np.split(np.frombuffer(raw.stdout, self.real), np.cumsum([a.size for a in arrays])[:-1])
        return [piece.reshape(a.shape) for piece, a in zip(pieces, arrays, strict=True)][len(inputs) :]

    def table(self, function, left, right):
        return np.array([[function(self.wide, a, b) for b in right] for a in left]).astype(self.real)

    def powers(self, row):
        """exp(x - max x), and the lane sum of that."""
        powers = np.array([mirrors.exp(self.real, x) for x in row - row.max()])
        return powers, self.real(lane_sum(self.wide, powers))


@pytest.fixture(params=[(32, 32), (64, 64), (32, 64), (64, 32)], ids=lambda bits: f"f{bits[0]}-sums{bits[1]}")
def plain(request):
    return Plain(*request.param)


def assert_same_bits(got, expected):
    expected = np.asarray(expected)
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    assert got.tobytes() == expected.tobytes(), f"{got} != {expected}"


def test_the_mirrors_fma_rounds_once():
    a, b = np.float32(1 + 2**-23), np.float32(2**-24 - 2**-47)  # a b is just under 2^-24; a double rounds up to a tie
    assert mirrors.fma(np.float32, a, b, a) == a != np.float32(float(a) * float(b) + float(a))
    assert mirrors.rounded(np.float32, 1 + Fraction(1, 2**24)) == 1
    assert mirrors.fma(np.float64, 1 + 2**-30, 1 - 2**-30, -1) == -(2**-60)


@pytest.mark.parametrize("count", [1, 15, 17, 243, CHUNK, CHUNK + 1, 3 * CHUNK - 5])
def test_long_sums(plain, count):
    x = plain.draw(count)
    total, squares = plain.run("sums", (1, count), [x], [(), ()])
    assert_same_bits(total, plain.real(long_sum(plain.wide, x)))
    assert_same_bits(squares, plain.real(long_sum(plain.wide, x, x)))


def test_a_long_sum_of_more_chunks_than_lanes(plain):
    for _ in range(4):
        x = plain.draw(35 * CHUNK + 7)
        assert_same_bits(plain.run("sums", (1, len(x)), [x], [(), ()])[0], plain.real(long_sum(plain.wide, x)))


@pytest.mark.parametrize("cols", [6, 33, 243])
def test_norms(plain, cols):
    real, rows = plain.real, 7
    x, gain, dy, so_far = plain.draw(rows, cols), plain.draw(cols), plain.draw(rows, cols), plain.draw(cols)
    inverse, out, dx, dgain = plain.run("norm", (rows, cols), [x, gain, dy], [(rows,), x.shape, x.shape, so_far])

    squares = np.array([lane_sum(plain.wide, row, row) for row in x]).astype(real)
    assert_same_bits(inverse, real(1) / np.sqrt(squares / real(cols) + real(1e-6)))
    n, dn = x * inverse[:, None], dy * gain
    assert_same_bits(out, n * gain)
    mean = np.array([lane_sum(plain.wide, *pair) for pair in zip(dn, n, strict=True)]).astype(real) / real(cols)
    assert_same_bits(dx, (dn - n * mean[:, None]) * inverse[:, None])
    assert_same_bits(dgain, [running_sum(real, (n * dy)[:, i], so_far[i]) for i in range(cols)])


@pytest.mark.parametrize(("ternary", "cols", "other"), [(True, 243, 4), (True, 5, 50), (False, 37, 11)])
def test_matmuls(plain, ternary, cols, other):
    real, rows = plain.real, 6
    w = plain.random.integers(-1, 2, (cols, other)).astype(real) if ternary else plain.draw(cols, other)
    alpha, dot = (real(0.37), ternary_sum) if ternary else (real(1), chain)
    x, dy, dw_so_far, dbias_so_far = (plain.draw(*s) for s in [(rows, cols), (rows, other), w.shape, (other,)])
    outputs = [dy.shape, x.shape, dw_so_far, dbias_so_far, (rows, rows)]
    y, dx, dw, dbias, gram = plain.run("matmuls", (rows, cols, other), [w, alpha * ternary, x, dy], outputs)

    assert_same_bits(y, plain.table(dot, x, w.T) * alpha)
    assert_same_bits(dx, plain.table(dot, dy, w) * alpha)
    assert_same_bits(gram, plain.table(chain, x, x))
    assert_same_bits(dbias, [running_sum(real, dy[:, j], dbias_so_far[j]) for j in range(other)])
    for window in (slice(0, 3), slice(3, 6)):
        for i, j in np.ndindex(w.shape):
            dw_so_far[i, j] = chain(plain.wide, x[window, i], dy[window, j], dw_so_far[i, j])
    assert_same_bits(dw, dw_so_far * alpha)


def test_attention(plain):
    real, rows, cols, scale = plain.real, 21, 5, plain.real(0.43)
    q, k, v, dout = (plain.draw(rows, cols) for _ in range(4))
    outputs = [(rows, rows), q.shape, dout, q.shape, q.shape, q.shape]
    weights, out, _, dq, dk, dv = plain.run("attention", (rows, cols), [scale, q, k, v], outputs)

    dscores = np.zeros_like(weights)
    for p in range(rows):
        keys = slice(0, p + 1)
        powers, total = plain.powers(plain.table(chain, [q[p]], k[keys])[0] * scale)
        assert_same_bits(weights[p], np.pad(powers * (real(1) / total), (0, rows - p - 1)))
        assert_same_bits(out[p], plain.table(chain, [weights[p, keys]], v[keys].T)[0])
        dweights = plain.table(chain, [dout[p]], v[keys])[0]
        mean = real(lane_sum(plain.wide, weights[p, keys], dweights))
        dscores[p, keys] = (dweights - mean) * weights[p, keys] * scale
        assert_same_bits(dq[p], plain.table(chain, [dscores[p, keys]], k[keys].T)[0])
    for s in range(rows):
        assert_same_bits(dk[s], plain.table(chain, [dscores[s:, s]], q[s:].T)[0])
        assert_same_bits(dv[s], plain.table(chain, [weights[s:, s]], dout[s:].T)[0])


def test_the_loss_and_the_embeddings_gradient(plain):
    rows, cols = 12, 53
    x, so_far = plain.draw(rows, cols), plain.draw(2, cols)
    dtable, losses = plain.run("tokens", (rows, cols), [x], [so_far, (rows,)])

    for token, i in np.ndindex(so_far.shape):
        assert_same_bits(dtable[token, i], running_sum(plain.real, x[token::2, i], so_far[token, i]))
    for p, row in enumerate(x):
        assert_same_bits(losses[p], mirrors.log(plain.real, plain.powers(row)[1]) - (row[(p + 1) % 2] - row.max()))


@pytest.mark.parametrize("shape", [(3, 5), (27, 27), (64, 64), (81, 243)])
def test_quantizers(plain, shape):
    real, w = plain.real, plain.draw(*shape)
    twn, absmean = plain.run("quantizers", shape, [w], [(), ()])

    size = np.abs(w).ravel()
    mean = real(long_sum(plain.wide, size)) / real(size.size)
    kept = size > real(0.7) * mean
    assert_same_bits(absmean, mean)
    assert_same_bits(twn, real(long_sum(plain.wide, size * kept)) / real(kept.sum()))


def test_the_gradients_norm(plain):
    for tensors in range(30, 300, 30):
        squares = np.abs(plain.draw(tensors))
        [norm] = plain.run("clip", (1, tensors), [squares], [()])
        assert_same_bits(norm, np.sqrt(plain.real(running_sum(plain.wide, squares))))
