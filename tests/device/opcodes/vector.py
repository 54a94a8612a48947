"""Makes the case of a vector instruction from a function of one lane's operands."""

from tests.device.opcodes.cases import (
    FILLER,
    UNDER_EXEC,
    Case,
    Lane,
    combinations,
    each_lane,
    parameters,
    with_some_disabled,
)
from tests.device.opcodes.numbers import Integer, put, type_in

FLAG = Integer(32, is_signed=False, edges=[0, 1])


def register(first, type_):
    return f"v[{first}:{first + 1}]" if type_.width == 64 else f"v{first}"


def lanes_of(sources):
    """The bits above a narrow operand are not zero, as the instruction must ignore them."""
    lanes = []
    for values in combinations(*(type_.edges for type_ in sources)):
        registers = {}
        for name, type_, value in zip("abc", sources, values, strict=False):
            if type_ is FLAG:
                registers["flag"] = value
            else:
                registers[name] = put(FILLER, value, 0, type_.width)
        lanes.append(Lane(**registers))
    return lanes


def operands(lane, sources):
    return [lane.flag if type_ is FLAG else type_.decode(bits) for type_, bits in zip(sources, lane, strict=False)]


def vector(name, model, result=None, sources=None, *, text=None, suffix="", carries=False, keeps_high=False, ulps=0):
    """Types that are not given are the last in the name. If it `carries`, the model returns the carry too."""
    result = result or type_in(name)
    sources = sources or [type_in(name)] * len(parameters(model))
    written = result.width if keeps_high else max(result.width, 32)

    def after(lane):
        if not lane.enabled:
            return lane._replace(flag=0) if carries else lane
        value = model(*operands(lane, sources))
        value, flag = value if carries else (value, lane.flag)
        return lane._replace(d=put(lane.d, result.encode(value), 0, written), flag=int(flag))

    def same_result(left, right):
        return left >> result.width == right >> result.width and result.same(left, right, ulps)

    words = [register(12, result), *["vcc"] * carries]
    words += ["vcc" if type_ is FLAG else register(4 * index, type_) for index, type_ in enumerate(sources)]
    instruction = f"{name} {text or ', '.join(words)} {suffix}".strip()
    return Case(instruction, with_some_disabled(lanes_of(sources)), each_lane(after), UNDER_EXEC, same_result)


def saturating(name, model, result=None, sources=None, **options):
    """Two cases: the result wraps around, and with `clamp` it saturates."""
    result = result or type_in(name)
    sources = sources or [result] * len(parameters(model))
    yield vector(name, model, result, sources, **options)
    yield vector(name, lambda *values: result.saturate(model(*values)), result, sources, suffix="clamp", **options)


def comparison(name, model, sources):
    def after(lane):
        holds = int(lane.enabled and model(*operands(lane, sources)))
        return lane._replace(flag=holds, enabled=holds if name.startswith("v_cmpx") else lane.enabled)

    instruction = f"{name} vcc, {register(0, sources[0])}, {register(4, sources[1])}"
    return Case(instruction, with_some_disabled(lanes_of(sources)), each_lane(after), UNDER_EXEC)
