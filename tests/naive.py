"""A naive evaluator, to check the engine against: it tries every assignment of every variable until nothing changes.

It shares no code with the engine but the syntax tree, and has a tree of its own, whose nodes are numbered in
document order from the document node, 0.
"""

from itertools import product

from elog.engine.syntax import ast


class Tree:
    def __init__(self, forest):
        """A forest is a list of (tag, text before it, forest)."""
        self.tags, self.parents, self.texts_at_start, self.texts_at_end = {}, {}, {}, {}
        self.count = self.texts = 0
        self.html = self._add(("html", False, [("head", False, []), ("body", False, forest)]), 0)
        self.nodes = range(self.count + 1)

    def _add(self, node, parent):
        tag, has_text, children = node
        self.count += 1
        self.texts += has_text
        number = self.count
        self.tags[number], self.parents[number], self.texts_at_start[number] = tag, parent, self.texts
        inner = "".join(self._add(child, number) for child in children)
        self.texts_at_end[number] = self.texts
        return f'{"t" * has_text}<{tag} id="{number}">{inner}</{tag}>'

    def children(self, x):
        return [y for y in self.tags if self.parents[y] == x]

    def is_inside(self, y, x):
        return y in self.parents and (self.parents[y] == x or self.is_inside(self.parents[y], x))

    def is_selected(self, s, path, x):
        tag = path.lstrip("/")
        reached = self.is_inside(x, s) if path.startswith("//") else self.parents.get(x) == s
        return reached and tag in ("*", self.tags[x])

    def is_next(self, x, y):
        return x in self.tags and [z for z in self.children(self.parents[x]) if z > x][:1] == [y]

    def is_near(self, first, second, least, most):
        if not 0 < first < second or self.is_inside(second, first):
            return False
        distance = self.texts_at_start[second] - self.texts_at_end[first]
        return least <= distance and (most == -1 or distance <= most)

    def holds(self, name, *args):
        match name, args:
            case "root", (x,):
                return x == 0
            case "child", (x, y):
                return y in self.children(x)
            case "firstchild", (x, y):
                return self.children(x)[:1] == [y]
            case "nextsibling", (x, y):
                return self.is_next(x, y)
            case "lastsibling", (x,):
                return x in self.tags and self.children(self.parents[x])[-1] == x
            case "leaf", (x,):
                return x in self.tags and not self.children(x)
            case "label", (x, tag):
                return self.tags.get(x) == tag
            case "subelem", (s, path, x):
                return self.is_selected(s, path, x)
            case "contains", (s, path):
                return any(self.is_selected(s, path, y) for y in self.tags)
            case "below", (x, tag):
                return any(self.tags[y] == tag and self.is_inside(x, y) for y in self.tags)
            case "before", (s, x, path, least, most):
                return any(self.is_selected(s, path, y) and self.is_near(y, x, least, most) for y in self.tags)
            case "after", (s, x, path, least, most):
                return any(self.is_selected(s, path, y) and self.is_near(x, y, least, most) for y in self.tags)
        raise AssertionError(name)


def evaluate(strata, relations, tree):
    facts = {name: set() for name in relations}

    def value(term, env):
        if isinstance(term, ast.Aggregate):
            return sum(all(holds(part, env | {term.term.name: n}) for part in term.body) for n in tree.nodes)
        return env[term.name] if isinstance(term, ast.Variable) else term.value

    def holds(literal, env):
        if isinstance(literal, ast.Negation):
            return not holds(literal.literal, env)
        if isinstance(literal, ast.Comparison):
            left, right = value(literal.left, env), value(literal.right, env)
            return {"=": left == right, "!=": left != right, ">": left > right}[literal.operator]
        if literal.name not in facts:
            return tree.holds(literal.name, *(value(arg, env) for arg in literal.args))
        wanted = [None if arg.name == "_" else env[arg.name] for arg in literal.args]
        return any(
            all(w in (None, v) for w, v in zip(wanted[::-1], f[::-1], strict=False)) for f in facts[literal.name]
        )

    def derive(rule):
        names = sorted({n.name for n in ast.walk(rule, into_aggregates=False) if isinstance(n, ast.Variable)} - {"_"})
        envs = (dict(zip(names, nodes, strict=True)) for nodes in product(tree.nodes, repeat=len(names)))
        found = {tuple(env[a.name] for a in rule.head.args) for env in envs if all(holds(g, env) for g in rule.body)}
        return {fact for fact in found if rule.range is None or in_range(fact, found, rule.range)}

    def derive_in_order(rules):
        found = set()
        for rule in rules:
            served = {fact[:-1] for name, fact in found if name == rule.head.name and rule.is_fallback}
            found |= {(rule.head.name, fact) for fact in derive(rule) if fact[:-1] not in served}
        return found

    for rules in strata:
        while new := {(name, fact) for name, fact in derive_in_order(rules) if fact not in facts[name]}:
            for name, fact in new:
                facts[name].add(fact)
    return facts


def in_range(fact, found, bounds):
    group = sorted(other for other in found if other[:-1] == fact[:-1])
    first, last = (bound if bound > 0 else len(group) + 1 + bound for bound in (bounds.first, bounds.last))
    return first <= group.index(fact) + 1 <= last
