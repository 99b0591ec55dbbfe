"""The product and article templates: wrappers that import a standard one, ready to be narrowed or overridden."""

from dataclasses import replace

from elog.engine.diagnostics import Source
from elog.engine.dom.document import Document
from elog.engine.model import holds_data
from elog.engine.syntax import ast
from elog.engine.syntax.printer import format_source, show
from elog.errors import ExtractionError
from elog.induction.learned_wrapper import run_on, standard_extractor
from elog.induction.templates.drafts import Suggestion, Template

_HOW_TO = '% Delete the fields that you do not need. To override one, give it a path, as in `{}: text = css(".main")`.'


def standard_suggestion(template: Template, doc: Document) -> Suggestion | None:
    """None for a page of another kind. A price in doubt is no reason: that is what an override is for."""
    extractor = standard_extractor(f"std:{template}")
    try:
        records = run_on(extractor, doc).records
    except ExtractionError:
        return None
    if any(problem.field != "price" for problem in records.problems):
        return None
    (model,) = ast.find(ast.ModelDecl, extractor.program.linked.modules[f"std:{template}"])
    plain = replace(model, fields=tuple(replace(field, paths=()) for field in model.fields))
    text = f'@import "std:{template}"\n\n{_HOW_TO.format(model.fields[0].pattern)}\n{show(plain)}'
    found = tuple(key for key, value in records.data.items() if holds_data([value]))
    return Suggestion(template, format_source(Source("<suggested>", text)), 1, found)
