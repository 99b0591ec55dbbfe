"""Small edits of a wrapper's text. What an edit does not name stays as it is, and no comment is lost."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from elog.engine.compiler.ir import ROOT
from elog.engine.diagnostics import Span
from elog.engine.syntax import ast
from elog.engine.syntax.parser import parse, source_of
from elog.engine.syntax.printer import comments_of, format_source
from elog.errors import UsageError
from elog.induction.rules.proposals import check_pattern_name
from elog.maintenance.repair.splices import Splice, at_end, beside, instead_of, replacing, spliced, with_body

_RESERVED = {ROOT, "not", "as", "subelem", "subatt", "subtext", "subsq", "before", "after", "contains", "below"}
"""A pattern of one of these names would shadow what the generated rules rely on."""


def check_name(name: str, taken: Iterable[str]) -> None:
    check_pattern_name(name)
    if name in _RESERVED:
        raise UsageError(f"`{name}` is a word of the language; choose another name")
    if name in taken:
        raise UsageError(f"there is already a pattern `{name}`")


@dataclass(frozen=True)
class WrapperText:
    """A text without syntax errors."""

    text: str

    @cached_property
    def module(self) -> ast.Module:
        return parse(self.text)

    @property
    def model(self) -> ast.ModelDecl | None:
        return next((node for node in self.module.statements if isinstance(node, ast.ModelDecl)), None)

    def rules(self, pattern: str) -> list[ast.Rule]:
        return [node for node in self.module.statements if isinstance(node, ast.Rule) and node.head.name == pattern]

    def field(self, pattern: str) -> ast.FieldDecl | None:
        return next((node for node in self.fields() if node.pattern == pattern), None)

    def fields(self) -> list[ast.FieldDecl]:
        return [node for node in ast.walk(self.model) if isinstance(node, ast.FieldDecl)] if self.model else []

    def with_field(self, parent: str, declaration: str) -> "WrapperText":
        """Rules without a model stay without one, since a model would hide the patterns that it leaves out."""
        if not any(isinstance(node, ast.ModelDecl | ast.Rule | ast.Import) for node in self.module.statements):
            return self._edited([self._appended(f"@model {{\n  {declaration}\n}}")])
        holder = self.model if parent == ROOT else self.field(parent)
        if not holder:
            return self
        closing = self.text.rindex("}", 0, holder.span.end)
        line_start = self.text.rfind("\n", 0, closing) + 1
        lead = self.text[line_start:closing]
        if lead.strip():
            return self._edited([Splice(closing, closing, f" {declaration} ")])
        indent = _indent(holder.fields[-1].span) if holder.fields else f"{lead}  "
        return self._edited([Splice(line_start, line_start, f"{indent}{declaration}\n")])

    def with_record_around(self, pattern: str, opening: str) -> "WrapperText":
        node = self.field(pattern)
        if not node:
            return self
        indent = _indent(node.span)
        return self._edited([replacing(node, f"{opening} {{\n{indent}  {node.span.text}\n{indent}}}")])

    def with_shape(self, pattern: str, cardinality: str | None = None, kind: str | None = None) -> "WrapperText":
        splices = []
        for node in (node for node in self.fields() if node.pattern == pattern):
            if cardinality is not None:
                start = node.span.start + len(pattern)
                end = self.text.index(node.cardinality, start) + len(node.cardinality)
                splices.append(Splice(start, end, cardinality))
            if kind is not None and node.type:
                splices.append(replacing(node.type, kind))
        return self._edited(splices)

    def with_rules(self, rules: Sequence[str], after: str | None = None, before: str | None = None) -> "WrapperText":
        """Beside the rules of the pattern `after` or `before`, or else at the end."""
        lines = "\n".join(rules)
        own = self.rules(after) if after else []
        if own:
            return self._edited([beside(own[-1], lines)])
        own = self.rules(before) if before else []
        if own:
            # Above the comments that lead up to that rule, which are about it.
            above = re.search(r"(?m)(?:^[ \t]*%.*\n)*[ \t]*\Z", self.text[: own[0].span.start])
            start = above.start() if above and above.start() else own[0].span.start
            return self._edited([Splice(start, start, f"{lines}\n")])
        last = self.module.statements[-1] if self.module.statements else None
        return self._edited([beside(last, lines) if isinstance(last, ast.Rule) else self._appended(lines)])

    def with_other_rules(self, pattern: str, rules: Sequence[str]) -> "WrapperText":
        return self._edited(instead_of(self.rules(pattern), "\n".join(rules)))

    def with_rules_disabled(self, pattern: str, rules: Sequence[str]) -> "WrapperText":
        """The pattern's rules become comments, and these follow them."""
        own = self.rules(pattern)
        splices = []
        for rule in own:
            comment = re.sub(r"(?m)^", "% ", rule.span.text)
            shares_line = self.text[rule.span.end :].partition("\n")[0].strip()[:1] not in ("", "%")
            splices.append(replacing(rule, f"{comment}\n" if shares_line else comment))
        return self._edited([*splices, beside(own[-1], "\n".join(rules))])

    def with_literal(self, rule: ast.Rule, literal: str) -> "WrapperText":
        end = rule.body[-1].span.end
        return self._edited([Splice(end, end, f", {literal}")])

    def with_range(self, rule: ast.Rule, text: str) -> "WrapperText":
        return self._edited([replacing(rule, with_body(rule, {}, text))])

    def with_parent(self, pattern: str, old: str, new: str) -> "WrapperText":
        atoms = (node for rule in self.rules(pattern) for node in rule.body if isinstance(node, ast.Atom))
        return self._edited(_renaming(atom, old, new) for atom in atoms if atom.name == old)

    def with_monadic_heads(self, pattern: str) -> "WrapperText":
        """Such a pattern nests under whatever encloses its instances, so its bodies need no change."""
        heads = (rule.head for rule in self.rules(pattern))
        return self._edited(replacing(head, f"{pattern}({head.args[-1].span.text})") for head in heads)

    def renamed(self, old: str, new: str) -> "WrapperText":
        nodes: list[ast.Syntax] = [n for n in ast.walk(self.module) if isinstance(n, ast.Atom) and n.name == old]
        nodes += [node for node in self.fields() if node.pattern == old]
        nodes += [node.refers_to for node in self.fields() if node.refers_to and node.refers_to.name == old]
        return self._edited(_renaming(node, old, new) for node in nodes)

    def without(self, pattern: str) -> "WrapperText":
        """With its fields, and with the record or the model that it leaves empty."""
        removed: ast.Syntax | None = self.field(pattern)
        for holder in (*reversed(self.fields()), self.model):
            if holder and len(holder.fields) == 1 and holder.fields[0] is removed:
                removed = holder
        nodes = ast.walk(removed) if removed else ()
        inner = [node.pattern for node in nodes if isinstance(node, ast.FieldDecl) and not node.refers_to]
        rules = [rule for name in {pattern, *inner} for rule in self.rules(name)]
        left = self._edited(self._removal(node.span) for node in (*rules, *filter(None, [removed])))
        return left if left.text.strip() else WrapperText("")

    def _removal(self, span: Span) -> Splice:
        comments = "".join(f"{comment}\n" for comment in comments_of(span.text))
        end = span.end + len(re.split(r"[^,; \t]", self.text[span.end :], maxsplit=1)[0])
        start = span.start - span.column + 1
        if self.text[start : span.start].strip() or self.text[end : end + 1] != "\n":
            return Splice(span.start, end, comments)
        return Splice(start, end + 1, comments)

    def _appended(self, lines: str) -> Splice:
        return at_end(self.text, lines) if self.text.strip() else Splice(0, len(self.text), f"{lines}\n")

    def _edited(self, splices: Iterable[Splice]) -> "WrapperText":
        return WrapperText(spliced(self.text, splices))

    def laid_out_like(self, earlier: "WrapperText") -> "WrapperText":
        """A text in the standard layout stays in it. Any other layout is its author's."""
        was_standard = not earlier.text.strip() or format_source(source_of(earlier.text)) == earlier.text
        return WrapperText(format_source(source_of(self.text))) if was_standard and self.text else self


def _renaming(node: ast.Syntax, old: str, new: str) -> Splice:
    return Splice(node.span.start, node.span.start + len(old), new)


def _indent(span: Span) -> str:
    line = span.source.text[span.start - span.column + 1 : span.start]
    return line[: len(line) - len(line.lstrip())]
