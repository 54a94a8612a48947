"""Writes a random kernel from a seed. The kernel has no undefined behaviour and no race, so it has one right result."""

import random
import re
from dataclasses import dataclass, field, replace

from tests.device.random_kernels import layout, operations
from tests.device.random_kernels.operations import FLOATS, INTEGERS, TYPES, width

STATEMENTS = 20
FUNCTION_STATEMENTS = 3
DEEPEST_NESTING = 3
AREAS = ("&private_area", "&shared_areas[threadIdx.x]", "&output->areas[item]")
FLOAT_INPUTS = {"f16": "halves", "f32": "floats", "f64": "doubles"}
FLOAT_FIELDS = {"f16": (5, 10), "f32": (8, 23), "f64": (11, 52)}

PROLOGUE = """\
const u32 item = blockIdx.x * GROUP_SIZE + threadIdx.x;
__shared__ Area shared_areas[GROUP_SIZE];
__shared__ u64 shared_counters[COUNTERS];
Area private_area = {{input->integers[item], input->doubles[item], input->integers[item ^ 1], item}};
shared_areas[threadIdx.x] = {{input->doubles[item ^ 2], input->integers[item ^ 3], item, input->integers[item ^ 4]}};
if (threadIdx.x < COUNTERS) shared_counters[threadIdx.x] = 0;
__syncthreads();""".splitlines()


@dataclass
class Kernel:
    name: str
    source: str = ""
    records: dict[int, str] = field(default_factory=dict)  # the statement that writes each row of Output.records
    approximate: str = ""  # the expression that gives Output.approximate
    tolerance: tuple[float, float] = (0, 0)


@dataclass(frozen=True)
class Variable:
    name: str
    type: str
    is_uniform: bool = False  # the same in all work-items of a workgroup
    length: int = 0  # of an array


@dataclass(frozen=True)
class Scope:
    """What the code at one place may use."""

    variables: tuple[Variable, ...]
    areas: tuple[str, ...]
    loop_counters: tuple[Variable, ...] = ()
    return_type: str = ""  # empty in the kernel itself
    is_divergent: bool = False  # only some work-items may get here, so there can be no barrier
    may_leave_loop: bool = False
    nesting: int = 0


def generate(seed):
    return Generator(seed).write_kernel()


def indented(lines):
    return [f"  {line}" for line in lines]


class Generator:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.kernel = Kernel(f"kernel_{seed}")
        # A kernel has few types, so that its statements use each other's results.
        self.types = self.rng.sample(TYPES, 4)
        self.functions = []
        self.signature = self.rng.choices(self.types, k=3)  # result and parameters, the same for all functions
        self.statements_left = 0

    def write_kernel(self):
        lines = []
        for _ in range(self.rng.choice([0, 0, 1, 2])):
            lines += self.function()

        variables = [Variable(f"v{number}", name) for number, name in enumerate([*self.types, *self.types[:2], "u32"])]
        variables += [Variable(f"s{number}", name, is_uniform=True) for number, name in enumerate(self.types)]
        variables.append(self.array())
        scope = Scope(tuple(variables), AREAS)
        body = [*PROLOGUE, *map(self.declaration, variables), *self.body(scope, STATEMENTS), *self.epilogue(scope)]
        lines.append(f"KERNEL void {self.kernel.name}(const Input* __restrict__ input, Output* output) {{")
        self.kernel.source = "\n".join([*lines, *indented(body), "}", ""])
        return self.kernel

    def function(self):
        name = f"{self.kernel.name}_function_{len(self.functions)}"
        result, first, second = self.signature
        scope = Scope((Variable("a", first), Variable("b", second)), ("area",), return_type=result, is_divergent=True)
        body = [*self.body(scope, FUNCTION_STATEMENTS), f"return {self.expression(scope, result)};"]
        self.functions.append(name)
        head = f"FUNCTION {result} {name}(const Input* input, u32 item, Area* area, {first} a, {second} b) {{"
        return [head, *indented(body), "}"]

    def array(self):
        name = self.rng.choice(self.types)
        # clang 15 keeps up to 8 bytes in registers, where a store to one of them also changes the next.
        lengths = [20] if width(name) == 8 else [3, 4, 8, 20]
        return Variable("array", name, length=self.rng.choice(lengths))

    def declaration(self, variable):
        if variable.length:
            value = self.input_value(variable.type, "item + 7 * i")
            fill = f"for (u32 i = 0; i < {variable.length}; ++i) {variable.name}[i] = {value};"
            return f"{variable.type} {variable.name}[{variable.length}]; {fill}"
        value = self.input_value(variable.type, self.input_index(variable.is_uniform))
        return f"{variable.type} {variable.name} = {value};"

    def epilogue(self, scope):
        name, form = self.rng.choice(operations.APPROXIMATE)
        self.kernel.approximate = self.fill(scope, form, depth=0)
        self.kernel.tolerance = operations.TOLERANCES[name]
        return [
            f"output->approximate[item] = {self.kernel.approximate};",
            "__syncthreads();",
            self.record("checksum(&private_area)", "the private area at the end"),
            self.record("checksum(&shared_areas[threadIdx.x])", "the area in LDS at the end"),
            self.record("shared_counters[item % COUNTERS]", "the counters in LDS at the end"),
        ]

    # Expressions. They change nothing, so the order in which they are evaluated does not matter.

    def expression(self, scope, type_name, depth=2, uniform=False):
        if type_name == "bool":
            return self.condition(scope, depth, uniform)
        if depth <= 0 or self.rng.random() < 0.15:
            return self.operand(scope, type_name, uniform)
        table = operations.CONVERSIONS if self.rng.random() < 0.25 else operations.ARITHMETIC
        return self.fill(scope, self.rng.choice(table[type_name]), depth - 1, uniform)

    def condition(self, scope, depth, uniform):
        if depth > 0 and self.rng.random() < 0.3:
            return self.fill(scope, self.rng.choice(operations.CONDITIONS), depth - 1, uniform)
        name = self.rng.choice([name for name in [*self.types, "u32"] if name in INTEGERS + FLOATS])
        return self.fill(scope, f"(${name} {self.rng.choice(operations.COMPARISONS)} ${name})", depth - 1, uniform)

    def fill(self, scope, form, depth=1, uniform=False):
        """Replaces each placeholder in one of the forms of operations.py."""

        def operand(match):
            if match[1].isdigit():
                return str(self.rng.randrange(int(match[1])))
            if match[1] == "uniform":
                return self.expression(scope, "u32", depth, uniform=True)
            return self.expression(scope, match[1], depth, uniform)

        return re.sub(r"\$(\w+)", operand, form)

    def operand(self, scope, type_name, uniform):
        usable = [
            variable
            for variable in scope.variables + scope.loop_counters
            if variable.type == type_name and (variable.is_uniform or not uniform)
        ]
        chance = self.rng.random()
        if chance < 0.15:
            return self.constant(type_name)
        if chance < 0.75 and usable:
            return self.place(scope, self.rng.choice(usable))
        if chance > 0.9 and type_name in INTEGERS and not uniform:
            return f"(*{self.address(scope, type_name)})"
        return self.input_value(type_name, self.input_index(uniform))

    def constant(self, type_name):
        if type_name.endswith("x2"):
            return f"pair({self.constant(type_name[:3])}, {self.constant(type_name[:3])})"
        if type_name in INTEGERS:
            return f"{type_name}({layout.random_integer(self.rng) % 2 ** width(type_name):#x}ULL)"
        if self.rng.random() < 0.5:
            return (
                f"{type_name}({self.rng.choice([0.5, 1.0, 2.0, 4.0, -0.5, -1.0, -2.0, -4.0, 0.0])})"  # inline constants
            )
        bits = layout.random_float_bits(self.rng, *FLOAT_FIELDS[type_name])
        return f"bit_cast<{type_name}>(u{width(type_name)}({bits:#x}))"

    def input_index(self, uniform):
        return f"{'blockIdx.x' if uniform else 'item'} ^ {self.rng.randrange(layout.INPUT_VALUES)}"

    def input_value(self, type_name, index):
        if type_name.endswith("x2"):
            low, high = self.input_value(type_name[:3], index), self.input_value(type_name[:3], f"~({index})")
            return f"pair({low}, {high})"
        if type_name in FLOATS:
            return f"bit_cast<{type_name}>(input->{FLOAT_INPUTS[type_name]}[u8({index})])"
        return f"{type_name}(input->integers[u8({index})])"

    def place(self, scope, variable):
        if not variable.length:
            return variable.name
        return f"{variable.name}[{self.index(scope)} % {variable.length}]"

    def index(self, scope):
        names = [variable.name for variable in scope.variables if variable.type in INTEGERS and not variable.length]
        return f"u32({self.rng.choice([*names, 'item', str(self.rng.randrange(32))])})"

    def area(self, scope):
        """A choice between two kinds of memory makes the compiler use flat addresses."""
        first, second = self.rng.choices(scope.areas, k=2)
        if first != second and self.rng.random() < 0.3:
            return f"({self.index(scope)} & 1 ? {first} : {second})"
        return first

    def address(self, scope, type_name):
        return f"element<{type_name}>({self.area(scope)}, {self.index(scope)})"

    # Statements. Each method returns lines.

    def body(self, scope, statements):
        self.statements_left = statements
        lines = []
        while self.statements_left > 0:
            lines += self.statement(scope)
        return lines

    def block(self, scope):
        scope = replace(scope, nesting=scope.nesting + 1)
        lines = self.statement(scope)
        while self.statements_left > 0 and self.rng.random() < 0.55:
            lines += self.statement(scope)
        return indented(lines)

    def statement(self, scope):
        self.statements_left -= 1
        weights = {self.assignment: 10, self.store: 1.5, self.copy: 0.5, self.uncontended_atomic: 0.7}
        if scope.nesting < DEEPEST_NESTING and self.statements_left > 0:
            weights |= {self.branch: 2, self.loop: 1.5, self.switch: 0.4}
        if self.functions:
            weights[self.call] = 1.5
        if scope.may_leave_loop or (scope.return_type and scope.nesting):
            weights[self.jump] = 2
        if not scope.return_type:
            weights[self.contended_atomic] = 1
        if not scope.is_divergent:
            weights |= {self.uniform_assignment: 4, self.across_lanes: 3, self.read_other_area: 1}
        (write,) = self.rng.choices(list(weights), list(weights.values()))
        return write(scope)

    def record(self, value, statement):
        row = len(self.kernel.records)
        assert row < layout.RECORDS
        self.kernel.records[row] = statement
        return f"output->records[{row}][item] += bits({value});"

    def result(self, scope, type_name, value, uniform=False):
        """Records a value, and keeps it in a variable if there is one of its type."""
        statement = f"const {type_name} result = {value};"
        lines = [statement]
        targets = [one for one in scope.variables if (one.type, one.is_uniform) == (type_name, uniform)]
        if targets:
            lines.append(f"{self.place(scope, self.rng.choice(targets))} = result;")
        if not scope.return_type:
            lines.append(self.record("result", value))
        return [f"{{ {' '.join(lines)} }}"]

    def assignment(self, scope):
        name = self.rng.choice(scope.variables).type
        return self.result(scope, name, self.expression(scope, name))

    def uniform_assignment(self, scope):
        """These take the scalar instructions."""
        name = self.rng.choice([*self.types, "i32", "u32", "i64", "u64"])
        return self.result(scope, name, self.expression(scope, name, uniform=True), uniform=True)

    def store(self, scope):
        name = self.rng.choice(INTEGERS)
        return [f"*{self.address(scope, name)} = {self.expression(scope, name, depth=1)};"]

    def copy(self, scope):
        target, source = (f"{self.area(scope)}, {self.index(scope)}" for _ in range(2))
        return [f"copy_words<{self.rng.randint(2, 5)}>({target}, {source});"]

    def call(self, scope):
        result, first, second = self.signature
        function, other = self.rng.choices(self.functions, k=2)
        if function != other:
            function = f"({self.fill(scope, '$bool')} ? {function} : {other})"
        arguments = self.fill(scope, f"input, item, {self.area(scope)}, ${first}, ${second}")
        return self.result(scope, result, f"{function}({arguments})")

    def uncontended_atomic(self, scope):
        if scope.return_type:  # its area may be in private memory, which has no atomics
            return self.store(scope)
        name, form = self.rng.choice(operations.UNCONTENDED_ATOMICS)
        address = self.address(replace(scope, areas=AREAS[1:]), name)
        return self.result(scope, name, self.fill(scope, form).replace("@", address))

    def contended_atomic(self, scope):
        """Each counter has one kind of atomic, since different kinds do not commute."""
        counters = self.rng.choice(["shared_counters", "output->counters"])
        if self.rng.random() < 0.15:
            # Whoever gets which ticket, their sum is the same.
            tickets, total = (f"counter<u32>({counters}, COUNTERS - {place})" for place in (1, 2))
            return [f"atomicAdd({total}, atomicAdd({tickets}, 1U));"]
        index = self.rng.randrange(len(operations.COMMUTING_ATOMICS))
        name, form = operations.COMMUTING_ATOMICS[index]
        return [f"(void){self.fill(scope, form).replace('@', f'counter<{name}>({counters}, {index})')};"]

    def across_lanes(self, scope):
        name, form = self.rng.choice(operations.ACROSS_LANES)
        return self.result(scope, name, self.fill(scope, form))

    def read_other_area(self, scope):
        name = self.rng.choice(INTEGERS)
        areas = self.rng.choice(["shared_areas", "output->areas + blockIdx.x * GROUP_SIZE"])
        value = f"*element<{name}>({areas} + {self.fill(scope, '$u32')} % GROUP_SIZE, {self.index(scope)})"
        return ["__syncthreads();", *self.result(scope, name, value), "__syncthreads();"]

    def choose_flow(self, scope):
        """Whether the next branch or loop is uniform, and the scope inside it."""
        uniform = not scope.return_type and self.rng.random() < 0.3
        return uniform, replace(scope, is_divergent=scope.is_divergent or not uniform)

    def branch(self, scope):
        uniform, inner = self.choose_flow(scope)
        lines = [f"if ({self.condition(scope, 2, uniform)}) {{", *self.block(inner)]
        if self.rng.random() < 0.5:
            lines += ["} else {", *self.block(inner)]
        return [*lines, "}"]

    def switch(self, scope):
        uniform, inner = self.choose_flow(scope)
        lines = [f"switch ({self.expression(scope, 'u32', 1, uniform)} % 4) {{"]
        for value in range(3):
            lines += [f"case {value}:", *self.block(inner)]
            if self.rng.random() < 0.7:
                lines.append("  break;")
        return [*lines, "}"]

    def loop(self, scope):
        uniform, inner = self.choose_flow(scope)
        counter = Variable(f"i{scope.nesting}", "u32", is_uniform=uniform)
        inner = replace(inner, loop_counters=(*scope.loop_counters, counter), may_leave_loop=inner.is_divergent)
        start = self.expression(scope, "u32", 1, uniform)
        head = f"for (u32 {counter.name} = {start} % 5; {counter.name} < 4; ++{counter.name}) {{"
        return [head, *self.block(inner), "}"]

    def jump(self, scope):
        jumps = ["break", "continue"] if scope.may_leave_loop else []
        if scope.return_type:
            jumps.append(self.fill(scope, f"return ${scope.return_type}"))
        return [f"if ({self.fill(scope, '$bool')}) {self.rng.choice(jumps)};"]
