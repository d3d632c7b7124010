"""A generator of small programs, each run compiled and in Python.

    python tests/programs.py FIRST_SEED COUNT

prints every program whose two results differ. Many are meant to be refused: the grammar holds what
Numba gets wrong as well as what it gets right.
"""

import collections
import ctypes
import enum
import math
import random
import re
import resource
import sys
import warnings

import numba
import numpy as np
from numba.core import types

from qlearn.engine.simulation import RAISED
from qlearn.problems.comparison import agree
from qlearn.problems.randomness import Randomness
from qlearn.usercode.compiling import GENERATOR, compiled_once, entry_point
from qlearn.usercode.origins import Analysis, Origin, Typed
from qlearn.usercode.refusals import NotCompilableError

# <i> is a whole number, <f> a float, <b> a flag, <n> any of these, <k> an index, <L> a list,
# <A> an array, <T> a tuple, <d> a dtype and <s> a statement.
LEAVES = {
    "i": "n|n|n|i|i|0|1|2|3|-1|7|200|2**40|2**62|NUMPY_THREE",
    "f": "x|x|x|f|f|0.0|0.5|1.5|-2.25|0.1|1e17|1e308|NUMPY_HALF",
    "b": "b|(n > 1)|(n > 2)|(x < 1)|True|False",
    "k": "0|1|2|-1|n|n % 3|n % 3|i|-n",
    "L": "L|L|L|INTS|MIXED|[1, 2, n]|[x, 0.5, 2.0]",
    "A": "A|A|A|B|B|PRICES|COUNTS|BYTES",
    "T": "T|T|(n, 1, 2)|(x, n, 2)|PAIRS[n % 2]",
    "d": "int|float|bool|np.int64|np.float64|np.int8|np.uint8|np.int32|np.uint64|np.float32",
}
RULES = {
    "i": """math.gcd(<i>, <i>)|len(np.where(<A>)[0])
        (<i> + <i>)|(<i> - <i>)|(<i> * <i>)|(<i> // <i>)|(<i> % <i>)|(<i> ** (n % 4 - 1))
        (<i> ** 2)|(<i> << n)|(<i> >> n)|(<i> & <i>)|(<i> ^ <i>)|(-<i>)|(~<i>)|(+<n>)|abs(<i>)
        int(<n>)|round(<n>)|round(<i>, <k>)|math.floor(<n>)|math.ceil(<f>)|math.trunc(<f>)
        len(<L>)|len(<A>)|len(range(<i>, <i>, n))|(<b> + <b>)|(<b> - <b>)|(<b> * <b>)
        (<b> + <b> + <b>)|(<b> * <b> + <b>)|(-<b>)|(~<b>)|(<b> // <b>)|(<b> ** 2)|(<b> << 1)
        abs(<b>)|divmod(<n>, <n>)[1]|<A>.argmax()|np.argmin(<A>)|np.argsort(<A>)[0]
        np.count_nonzero(<A>)|<A>.shape[0]|<A>.size|<L>.index(<n>)|<L>.count(<n>)|<T>.index(<n>)
        np.searchsorted(<A>, <n>)|np.int64(<n>)|np.int8(<i>)|sum([<b>, <b>])|rng.integers(<i>)
        rng.integers(<i>, <i>)|rng.poisson(<n>)|rng.binomial(<i>, <f>)|rng.binomial(40 * n, 0.3)
        rng.geometric(<f>)|rng.choice(<i>)|rng.choice(3, p=[0.2, <f>, 0.3])
        rng.negative_binomial(<n>, <f>)|rng.poisson(30 * x)|{1: 2, 3: 4}.get(<i>, 0)
        len({n, 1, x})|(Mode.ON if <b> else Mode.OFF).value|np.flatnonzero(<A>).sum()
        range(<i>)[<k>]""",
    "f": """np.linalg.norm(<A>)|np.round(<n>)
        (<f> + <n>)|(<n> - <f>)|(<f> * <n>)|(<n> / <n>)|(<f> // <n>)|(<n> % <f>)
        (<f> ** <n>)|(<n> ** <f>)|(-<f>)|abs(<f>)|float(<n>)|round(<f>, <k>)
        round(0.25 * <i>, 1)|math.sqrt(<n>)|math.log(<n>)|math.log(<n>, <n>)|math.exp(<n>)
        math.sin(<n>)|math.tanh(<n>)|math.pow(<n>, <n>)|math.atan2(<n>, <n>)
        math.hypot(<n>, <n>)|math.lgamma(<n>)|math.erf(<n>)|math.acos(<n>)|np.sqrt(<n>)
        np.log(<n>)|np.exp(<n>)|np.floor(<n>)|np.rint(<n>)|np.sign(<n>)|np.float64(<n>)
        np.float32(<f>)|<A>.mean()|np.std(<A>)|(<A> @ <A>)|np.dot(<A>, <A>)|rng.random()
        rng.normal(<n>, <n>)|rng.normal(scale=<f> if <b> else 1.0)|rng.uniform(<n>, <n>)
        rng.exponential(<n>)|rng.gamma(<n>, <n>)|rng.beta(<n>, <n>)|rng.pareto(<n>)
        rng.power(<n>)|rng.weibull(<n>)|rng.lognormal(0, <n>)|rng.triangular(<n>, <n>, <n>)
        rng.laplace(<n>, <n>)|rng.logistic(<n>, <n>)|rng.rayleigh(<n>)|rng.chisquare(<n>)
        rng.standard_t(<n>)|rng.standard_gamma(<n>)|rng.standard_cauchy()
        rng.standard_exponential()|rng.standard_normal()|math.inf""",
    "b": """(<n> == Level.HIGH)|(Level.LOW < (Level.HIGH if <b> else Level.LOW))
        (<i> in (Level.LOW, Level.HIGH))
        (<n> < <n>)|(<n> == <n>)|(<n> >= <n>)|(<n> != <n>)|(<n> < <n> <= <n>)|(not <n>)
        bool(<n>)|(<b> and <b>)|(<b> or <b>)|(<b> & <b>)|(<b> ^ <b>)|(<b> is True)|(<n> is None)
        (<n> in <L>)|(<n> in <T>)|(<n> in <A>)|(<n> in {1, 2})|(<n> not in range(3))
        (<T> == <T>)|(<T> < <T>)|(<L> == <L>)|(<L> == <T>)|(<T> in PAIRS)|<A>.any()
        (<A> > <n>).all()|any(<L>)|all(<T>)|bool(<L>)|bool(<A>)|math.isnan(<n>)|np.isfinite(<n>)
        np.array_equal(<A>, <A>)|(WORDS[<k>] == "b")|(rng.choice(WORDS) < "b")
        ("a" in WORDS[<k>])|((Mode.ON if <b> else Mode.OFF) is Mode.ON)""",
    "n": """<L>[<k>]|<A>[<k>]|<A>[<k>]|<T>[1]|<T>[<k>]|GRID[<k>, <k>]|GRID[<k>][<k>]
        min(<n>, <n>)|max(<n>, <n>, <n>)|max(<L>)|min(<T>)|max(<A>)|sum(<L>)|sum(<T>)|sum(<A>)
        <A>.sum()|<A>.max()|np.min(<A>)|<A>.prod()|(<n> if <b> else <n>)|(<n> or <n>)
        (<n> and <n>)|np.maximum(<n>, <n>)|np.clip(<n>, <n>, <n>)|np.abs(<n>)|np.square(<n>)
        Point(<n>, y=<n>).y|twice(<n>)|twice(*(<n>, <n>))|twice(by=<n>, v=<n>)
        (lambda v: v + <n>)(<n>)|rng.choice(<L>)|rng.choice(<A>)|first_above(<L>, <n>)
        (first_above(<A>, <n>) or 0)|max((<n>, 1), (<n>, 2))[1]|<T>[::-1][0]""",
    "L": """[<i>, <i>, <i>]|[<f>, <f>, <f>]|[<n>, <n>, <n>]|([0] * 3)|([<n>] * <k>)|(<L> + <L>)
        <L>[1:]|<L>[::-1]|<L>[<k>:<k>]|<L>.copy()|list(<A>)|list(<T>)|list(range(<n> % 9))
        sorted(<L>)|[v * <n> for v in <L>]|[v for v in <A> if v > <n>]
        [u + v for u, v in zip(<L>, <A>)]|[u * v for u, v in enumerate(<L>)]
        [u - v for u in range(2) for v in <L>]""",
    "A": """np.asarray(<L>)|np.asarray(<T>, <d>)|np.asarray(<A>)|np.round(<A>)
        np.array([<n>, <n>, <n>])|np.array([<i>, <i>, <i>], dtype=<d>)|np.array(<L>)
        np.array(<T>)|np.array(<A>, <d>)|np.array([v for v in <L>])|np.zeros(3, <d>)
        np.ones(<k>)|np.full(3, <n>)|np.full(3, <n>, <d>)|np.arange(3)|np.arange(<n>, 4)
        np.zeros_like(<A>)|<A>.astype(<d>)|<A>.copy()|(<A> + <A>)|(<A> - <n>)|(<n> * <A>)
        (<A> * <A>)|(<A> / <n>)|(<A> // <n>)|(<A> % <n>)|(<A> ** 2)|(<A> ** <n>)|(-<A>)|(~<A>)
        abs(<A>)|(<A> > <n>)|(<A> == <A>)|(<A> & <A>)|<A>[::-1]|<A>[1:]|<A>[<k>:]|<A>[<A> > <n>]
        <A>[COUNTS]|<A>[<A>]|GRID[<k>]|GRID[:, <k>]|GRID.sum(axis=0)|<A>.reshape(3, 1).ravel()
        <A>.flatten()|np.minimum(<A>, <n>)|np.maximum(<A>, <A>)|np.clip(<A>, <n>, <n>)
        <A>.clip(0, <n>)|np.where(<A> > 1, <A>, <n>)|np.cumsum(<A>)|np.sort(<A>)
        np.roll(<A>, <k>)|np.diff(<A>)|np.append(<A>, <n>)|np.concatenate((<A>, <A>))
        np.exp(<A>)|np.floor(<A>)|np.sign(<A>)|np.logical_and(<A>, <A>)|rng.random(3)
        rng.integers(0, <i>, size=3)|rng.poisson(<n>, 3)|rng.normal(0, <n>, size=3)
        rng.permutation(<A>)|rng.permutation(3)|(<A> if <b> else <A>)""",
    "T": "(<n>, <n>, <n>)|(<i>, <i>, <i>)|(<T>[1:] + (<n>,))|(*<T>[:2], <n>)|(<T> if <b> else <T>)",
    "s": """i = <i>|f = <f>|f = <n>|i = <n>|b = <b>|i += <n>|f *= <n>|i //= <n>|b &= <b>
        i, f = f, i|i, f, b = <T>|i, f, b = <A>|i, f, b = <L>|L[<k>] = <n>|L[<k>] += <n>
        L.append(<n>)|L += <L>|L *= 2|L.extend(<T>)|L.insert(<k>, <n>)|f = L.pop()
        f = L.pop(<k>)|L.remove(<n>)|L.sort()|L.reverse()|L[1:] = <L>|del L[0]|A[<k>] = <n>
        B[<k>] = <n>|A[<k>] += <n>|B[<k>] -= 1|A += <n>|A *= <A>|A /= <n>|A -= A[::-1]
        A[1:] += A[:-1]|A[1:] = A[:-1]|A[:] = A[::-1]|A[:] = <A>|B[:] = <A>|A[:2] = <n>
        A[<A> > 1] = <n>|A.fill(<n>)|A.sort()|rng.shuffle(A)|<A>[0] = <n>|bump(A, <n>)
        bump(L, <n>)|bump(<A>, 1)|<n>|assert <b>, f"{x}"|if <b>:\\  <s>
        if <n>:\\  <s>\\else:\\  <s>|if <b>:\\  late = <n>\\f = late|for i in range(<k>):\\  <s>
        for f in <A>:\\  <s>|for v in <L>[:4]:\\  f += v\\  <s>|for i in range(3.0):\\  <s>
        for v in range(4):\\  if <b>:\\    break\\  <s>\\else:\\  <s>
        turns = 0\\while turns < 3 and <b>:\\  turns += 1\\  <s>
        try:\\  <s>\\except Exception:\\  f = -7.0|try:\\  <s>\\finally:\\  i = 5
        def inner(v):\\  return v + f\\f = <f>\\f = inner(<n>)
        def count():\\  nonlocal i\\  i += 1\\count()\\count()
        def early(v=f):\\  return v\\f = <f>\\f = early()|def fill(v):\\  A[0] = v\\fill(<n>)
        view = A[1:]\\view[0] = <n>|alias = L\\alias[0] = <n>
        rows = [[0] * 2] * 2\\rows[0][1] = <i>\\i = rows[1][1]
        draw = rng.normal\\f = draw(0, <n>)
        best = None\\for v in <L>:\\  if best is None or v > best:\\    best = v\\f = best
        pairs = zip(<L>, <L>)\\for u, v in pairs:\\  f = u\\for u, v in pairs:\\  f = -v
        if <b>:\\  raise ValueError(f"{x:.2f}")""",
}
FIRST_VALUES = {
    "i": "n|n + 1",
    "f": "x|x / 2",
    "b": "n > 1|x > 0",
    "T": "(n, 2, 3)|(x, 1.0, 2.0)|(n, x, n > 1)",
    "L": "[0] * 3|[n, 1, 2]|[x, 1.0, 0.5]|[0.0] * 3|[n, x, 1]|[n > 1, False, True]",
    "A": "np.arange(3) + n|PRICES * x|np.zeros(3)|np.array([x, x, 1])|np.ones(3, int)|COUNTS > n",
    "B": "np.ones(3, <d>)|BYTES.copy()|np.zeros(3, np.int8)",
}
RESULTS = {"i": "i", "f": "f", "b": "b", "T": "T[1]"}
RESULTS |= {name: f"weighed({name})" for name in "LAB"}

HELPERS = """
def twice(v, by=2):
    return v * by
def first_above(items, least):
    for item in items:
        if item > least:
            return item
def bump(items, by):
    items[0] += by
"""
INPUTS = [(0, 0), (1, 0.5), (2, 2), (3, -1.25), (5, 0.3), (-2, 1), (64, 300), (2, 7.5)]


def weighed(items):
    total = 0.0
    for item in items:
        total = 3 * total + np.float64(item)
    return total


COMPILED_ONCE = {"weighed": numba.njit(weighed)}


def constants():
    names = {
        "np": np,
        "math": math,
        "__name__": "generated",
        "weighed": weighed,
        "WORDS": ("a", "b", "ab"),
    }
    names |= {"NUMPY_THREE": np.int64(3), "NUMPY_HALF": np.float64(0.5)}
    names |= {"INTS": [3, 1, 2], "MIXED": [1, 2.5, 0], "PAIRS": ((1, 1, 2), (2, 1, 2))}
    names |= {"PRICES": np.array([1.5, 0.25, 4.0]), "COUNTS": np.array([2, 0, 2])}
    names |= {"BYTES": np.array([0, 200, 7], np.uint8), "GRID": np.arange(9).reshape(3, 3)}
    names |= {"Point": collections.namedtuple("Point", "x y"), "Mode": enum.Enum("Mode", "ON OFF")}
    names["Level"] = enum.IntEnum("Level", "LOW HIGH")
    exec(HELPERS, names)
    return names


def pick(rng, choices):
    return rng.choice(re.split(r"\||\n +", choices))


def expand(rng, text, depth):
    def one(match):
        kind, indent = match["kind"], match["indent"] or ""
        if kind in "nifb" and (rng.random() < 0.06 or (kind == "n" and rng.random() < 0.6)):
            kind = rng.choice("iiffb")
        if kind == "s":
            lines = pick(rng, RULES["s"]) if depth >= 0 else "f += 1"
            return indent + expand(rng, lines.replace("\\", "\n"), depth - 1).replace(
                "\n", "\n" + indent
            )
        if kind in RULES and rng.random() < 0.42 * depth:
            return indent + expand(rng, pick(rng, RULES[kind]), depth - 1)
        return indent + pick(rng, LEAVES.get(kind) or LEAVES[rng.choice("if")])

    return re.sub(r"(?P<indent>^ +)?<(?P<kind>\w)>", one, text, flags=re.MULTILINE)


def source_of(seed):
    rng = random.Random(seed)
    statements = [expand(rng, "<s>", 2) for _ in range(rng.randint(0, 2))]
    shown = rng.choice(["<i>", "<f>", "<b>", "<n>", "weighed(<A>)", "weighed(<A>)", "weighed(<L>)"])
    body = "\n".join([*statements, f"total = float({expand(rng, shown, 2.4)})"])
    used = [name for name in FIRST_VALUES if re.search(rf"(?<![\w\"]){name}\b(?!\")", body)]
    lines = [f"{name} = {expand(rng, pick(rng, FIRST_VALUES[name]), 0)}" for name in used]
    results = [f"float({RESULTS[name]})" for name in used] + ["0.0"] * (7 - len(used))
    lines += [*body.split("\n"), f"return total, {', '.join(results)}"]
    return "def program(n, x, rng):\n" + "".join(f"  {line}\n" for line in lines)


class Program:
    """With `numpy` its inputs are NumPy's scalars. With `whole`, `x` may be a whole number, as in a
    state that began at 0."""

    def __init__(self, seed, source, *, numpy, whole):
        self.seed, self.source, self.numpy, self.whole = seed, source, numpy, whole
        self.compiled = self.refusal = None
        origin = Origin.NUMPY if self.numpy else Origin.PYTHON
        arguments = (
            Typed(types.int64, origin),
            Typed(types.float64, origin | Origin.WHOLE if self.whole else origin),
            Typed(GENERATOR, Origin.PYTHON),
        )

        def build(names):
            Analysis().call(names["program"], *arguments)
            return names["program"]

        try:
            self.compiled = compiled_once(
                {"program": self.function(**COMPILED_ONCE)}, arguments, build
            )
        except NotCompilableError as reason:
            self.refusal = str(reason)

    def function(self, **others):
        with warnings.catch_warnings(action="ignore"):
            exec(self.source, names := constants() | others)
        return names["program"]

    def in_python(self, n, x):
        """Also says whether it changed a global."""
        x, randomness, function = (
            x if self.whole else float(x),
            Randomness(self.seed),
            self.function(),
        )
        given = (np.int64(n), np.array(x)[()]) if self.numpy else (n, x)
        try:
            with warnings.catch_warnings(action="ignore"):
                result = function(*given, randomness.rng)
        except Exception as error:
            return repr(error)
        same = (np.array_equal(function.__globals__[k], v) for k, v in DATA.items())
        return result, randomness.snapshot(), all(same)


DATA = {name: x for name, x in constants().items() if isinstance(x, list | np.ndarray)}


def run_together(programs):
    """Yields each program and input that compiled code answered, with both answers."""
    lines = [
        "def entry(which, n, numbers, generator):",
        "  out = pointer_at(numbers, np.float64)",
        *(
            f"  if which == {k}: result = program_{k}(n, out[0], as_generator(generator))"
            for k in range(len(programs))
        ),
        "  for place in range(8): out[place] = result[place]",
        "  return YES",
    ]
    names = {f"program_{k}": program.compiled for k, program in enumerate(programs)}
    entry = entry_point("\n".join(lines), names)
    for k, program in enumerate(programs):
        for n, x in INPUTS:
            numbers, randomness = (ctypes.c_double * 8)(x), Randomness(program.seed)
            if entry.ctypes(k, n, ctypes.addressof(numbers), randomness.address) != RAISED:
                compiled = tuple(numbers), randomness.snapshot(), True
                yield program, (n, x), compiled, program.in_python(n, x)


def differences_in(calls):
    return {
        program.seed: f"{program.source}{given}: compiled {compiled}, Python {python}"
        for program, given, compiled, python in calls
        if isinstance(python, str) or not agree(compiled, python)
    }


def survey(seeds):
    """How many programs compiled, how many calls were compared, and the differences."""
    made = (Program(x, source_of(x), numpy=x % 3 == 0, whole=x % 4 == 0) for x in seeds)
    programs = [program for program in made if program.compiled]
    calls = list(run_together(programs)) if programs else []
    return len(programs), len(calls), differences_in(calls)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (2**32,) * 2)  # a program may ask for any amount
    first, count = map(int, sys.argv[1:])
    totals = np.zeros(3, int)
    for start in range(first, first + count, 25):
        compiled, calls, differences = survey(range(start, start + 25))
        totals += compiled, calls, len(differences)
        for seed, difference in differences.items():
            print(f"Seed {seed}:\n{difference}\n", flush=True)
    print(
        "Of {} programs {} compiled; {} calls compared; {} programs differ.".format(count, *totals)
    )
