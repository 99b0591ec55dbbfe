"""Where a path into JSON runs out."""

from collections.abc import Sequence

from elog.builtins.embedded import JsonPath, json_values
from elog.dom.objects import JsonValue, WebObject
from elog.explain.path_repairs import similar
from elog.explain.verdict import MAX_SAMPLES, LiteralFailure
from elog.explain.wording import describe, listed


def examine_json(path: JsonPath, scopes: Sequence[WebObject]) -> LiteralFailure:
    def select(*steps: tuple[bool, str | int | None]) -> list[JsonValue]:
        return [value for scope in scopes[:MAX_SAMPLES] for value in json_values(scope, JsonPath("", steps))]

    passed = next((count for count in range(len(path.steps) - 1, -1, -1) if select(*path.steps[:count])), None)
    if passed is None:
        return LiteralFailure(f"finds no JSON in {describe(scopes[0])}")
    start, (anywhere, key) = path.steps[:passed], path.steps[passed]
    if not isinstance(key, str):
        return LiteralFailure(
            f"finds no item [{'*' if key is None else key}]", remarks=["items count from 0"] if key else []
        )
    here = select(*start) + (select(*start, (True, None)) if anywhere else [])
    keys = dict.fromkeys(name for value in here if isinstance(value.value, dict) for name in value.value)
    if key in keys:
        return LiteralFailure(f"finds `{key}`, but it is null or an empty list")
    verdict = LiteralFailure(f"finds no key `{key}`")
    if select(*start, (True, key)):
        verdict.fixes.append(f"it lies deeper, where `..{key}` finds it")
    verdict.fixes += [f"did you mean `{other}`?" for other in similar(key, keys, 1)]
    verdict.remarks.append(f"the keys there are {listed(keys, 12)}" if keys else f"there is only {describe(here[0])}")
    return verdict
