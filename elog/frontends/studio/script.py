"""Small edits of a wrapper's text. What an edit does not name stays as it is, and no comment is lost."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from elog.engine.compiler.ir import ROOT
from elog.engine.diagnostics import Span, is_standard
from elog.engine.syntax import ast
from elog.engine.syntax.parser import source_of
from elog.engine.syntax.printer import comments_of, format_source, show
from elog.errors import UsageError
from elog.induction.rules.proposals import check_pattern_name
from elog.maintenance.repair.definitions import Definitions
from elog.maintenance.repair.splices import Splice, above, beside, instead_of, replacing, spliced, with_body

_RESERVED = {ROOT, "not", "as", "subelem", "subatt", "subtext", "subsq", "before", "after", "contains", "below"}
"""A pattern of one of these names would shadow what the generated rules rely on."""


def check_name(name: str, taken: Iterable[str]) -> None:
    check_pattern_name(name)
    if name in _RESERVED:
        raise UsageError(f"`{name}` is a word of the language; choose another name")
    if name in taken:
        raise UsageError(f"there is already a pattern `{name}`")


class WrapperText(Definitions):
    @property
    def model(self) -> ast.ModelDecl | None:
        return next((node for node in self.module.statements if isinstance(node, ast.ModelDecl)), None)

    def field(self, pattern: str) -> ast.FieldDecl | None:
        return next((field.node for field in self.declared(pattern)), None)

    def defines(self, pattern: str) -> bool:
        return bool(self.rules(pattern)) or any(field.is_group for field in self.declared(pattern))

    def is_standard(self, pattern: str) -> bool:
        """Whether a standard wrapper fills it. Rules of this file would override that one's."""
        modules = (module for module in self.imported if is_standard(module.span.source.name))
        fields = (field for model in ast.find(ast.ModelDecl, *modules) for field in model.fields)
        return any(field.pattern == pattern for field in fields) and all(one.is_fallback for one in self.rules(pattern))

    def with_field(self, parent: str, declaration: str) -> "WrapperText":
        """Rules without a model stay without one, since a model would hide the patterns that it leaves out."""
        if not any(isinstance(node, ast.ModelDecl | ast.Rule | ast.Import) for node in self.module.statements):
            return self._edited([self.after_all(f"@model {{\n  {declaration}\n}}")])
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
        for node in (field.node for field in self.declared(pattern)):
            if cardinality is not None:
                start = node.span.start + len(node.pattern)
                end = self.text.index(node.cardinality, start) + len(node.cardinality)
                splices.append(Splice(start, end, cardinality))
            if kind is not None and node.type:
                splices.append(replacing(node.type, kind))
        return self._edited(splices)

    def with_rules(self, rules: Sequence[str], after: str | None = None, before: str | None = None) -> "WrapperText":
        """Beside the written rules of the pattern `after` or `before`, or else at the end."""
        lines = "\n".join(rules)
        own = self.written_rules(after) if after else []
        if own:
            return self._edited([beside(own[-1], lines)])
        own = self.written_rules(before) if before else []
        return self._edited([above(own[0], lines) if own else self.after_all(lines)])

    def with_new_pattern(self, pattern: str, rules: Sequence[str], **place: str | None) -> "WrapperText":
        """In the model if the rules fit there, and otherwise as `with_rules` puts them."""
        paths = self.as_paths(pattern, "\n".join(rules))
        return self._edited([paths]) if paths else self.with_rules(rules, **place)

    def with_alternatives(self, pattern: str, rules: Sequence[str]) -> "WrapperText":
        return self._edited([beside(self.rules(pattern)[-1], "\n".join(rules))])

    def with_fallbacks(self, pattern: str, rules: Sequence[str]) -> "WrapperText":
        return self.with_alternatives(pattern, [f"else {rule}" for rule in rules])

    def with_other_rules(self, pattern: str, rules: Sequence[str]) -> "WrapperText":
        own, lines = self.rules(pattern), "\n".join(rules)
        paths = self.as_paths(pattern, lines)
        return self._edited([paths, *(self._removal(rule.span) for rule in own)] if paths else instead_of(own, lines))

    def with_rules_disabled(self, pattern: str, rules: Sequence[str]) -> "WrapperText":
        """The pattern's paths and rules become comments, and these take their place."""
        own, node = self.rules(pattern), self.field(pattern)
        splices = []
        for rule in own:
            if self.is_path(rule):
                was = f"was: {' else '.join(map(show, node.paths))}" if node and rule is own[0] else ""
                splices.append(replacing(rule, re.sub(r"(?m)^(?=.)", "% ", was)))
                continue
            comment = re.sub(r"(?m)^", "% ", rule.span.text)
            shares_line = self.text[rule.span.end :].partition("\n")[0].strip()[:1] not in ("", "%")
            splices.append(replacing(rule, f"{comment}\n" if shares_line else comment))
        return self._edited([*splices, beside(own[-1], "\n".join(rules))])

    def with_literals(self, pattern: str, literal: Callable[[ast.Rule], str]) -> "WrapperText":
        ends = ((rule, rule.body[-1].span.end) for rule in self.rules(pattern))
        return self._edited(Splice(end, end, f", {literal(rule)}") for rule, end in ends)

    def with_range(self, pattern: str, text: str) -> "WrapperText":
        return self._edited(replacing(rule, with_body(rule, {}, text)) for rule in self.rules(pattern))

    def with_parent(self, pattern: str, old: str, new: str) -> "WrapperText":
        """Of its written rules. A path starts from whichever record is around it."""
        atoms = (node for rule in self.written_rules(pattern) for node in rule.body if isinstance(node, ast.Atom))
        spans = (atom.span for atom in atoms if atom.name == self.written_name(old))
        return self._edited(Splice(span.start, span.start + len(self.written_name(old)), new) for span in spans)

    def with_monadic_heads(self, pattern: str) -> "WrapperText":
        """Such a pattern nests under whatever encloses its instances, so its bodies need no change."""
        heads = (rule.head for rule in self.rules(pattern))
        return self._edited(replacing(head, f"{pattern}({head.args[-1].span.text})") for head in heads)

    def renamed(self, pattern: str, name: str, *, keeps_key: bool = False) -> "WrapperText":
        return replace(self, text=spliced(self.text, self.renamings(pattern, name, keeps_key=keeps_key)))

    def without(self, pattern: str) -> "WrapperText":
        """With its fields, and with the record or the model that it leaves empty."""
        fields = self.declared()
        removed: ast.Syntax | None = self.field(pattern)
        for holder in (*(field.node for field in reversed(fields)), self.model):
            if holder and len(holder.fields) == 1 and holder.fields[0] is removed:
                removed = holder
        gone = {node.span for node in ast.find(ast.FieldDecl, removed)} if removed else set()
        inner = [field.pattern for field in fields if field.node.span in gone and not field.node.refers_to]
        rules = {rule.span for name in {pattern, *inner} for rule in self.written_rules(name)}
        left = self._edited(map(self._removal, (*rules, *([removed.span] if removed else []))))
        return replace(left, text=re.sub(r"(?<=\n)\n+\Z", "", left.text) if left.text.strip() else "")

    def _removal(self, span: Span) -> Splice:
        comments = "".join(f"{comment}\n" for comment in comments_of(span.text))
        end = span.end + len(re.split(r"[^,; \t]", self.text[span.end :], maxsplit=1)[0])
        start = span.start - span.column + 1
        if self.text[start : span.start].strip() or self.text[end : end + 1] != "\n":
            return Splice(span.start, end, comments)
        return Splice(start, end + 1, comments)

    def _edited(self, splices: Iterable[Splice]) -> "WrapperText":
        return replace(self, text=self.spliced(splices))

    def laid_out_like(self, earlier: "WrapperText") -> "WrapperText":
        """A text in the standard layout stays in it. Any other layout is its author's."""
        was_standard = not earlier.text.strip() or format_source(source_of(earlier.text)) == earlier.text
        return replace(self, text=format_source(source_of(self.text))) if was_standard and self.text else self


def _indent(span: Span) -> str:
    line = span.source.text[span.start - span.column + 1 : span.start]
    return line[: len(line) - len(line.lstrip())]
