"""Fills in a form, and works out the request that a browser would send for it, by the HTML standard."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import quote_plus

from elog.engine.builtins.form_owners import owners
from elog.engine.builtins.form_values import SPACE, direction, sanitized
from elog.engine.builtins.positions import children
from elog.engine.context import remember
from elog.engine.dom.objects import Element
from elog.engine.dom.parser import output_encoding, query_codec, query_encoding
from elog.engine.page import FormData, Request
from elog.engine.values.urls import resolve_url, with_query_in
from elog.errors import ExtractionError
from elog.text import python_codec

_WITHOUT_DIRECTION = "select checkbox radio file image number range color date month week time datetime-local".split()  # noqa: SIM905
_SUBMITTERS = ("submit", "image")
_TICKS = {"true": True, "on": True, "yes": True, "1": True, "false": False, "off": False, "no": False, "0": False}
_SHOWN_CHOICES = 12
_LINE_END = re.compile(r"\r\n?|\n")
Pairs = Sequence[tuple[str, str]]


class FormEntry(NamedTuple):
    name: str
    value: str
    kind: str


@dataclass(frozen=True, slots=True)
class Form:
    element: Element
    controls: tuple[Element, ...]
    """Those that are not disabled, in document order."""
    submitter: Element | None

    @staticmethod
    def around(target: object) -> "Form | None":
        """From a form, which is sent by its first button as the Enter key does, or from one of its buttons."""
        if type(target) is not Element or target.element() is None:
            return None
        forms = remember(owners, target.doc)
        form = target if _name(target) == "form" else None
        if _kind(target) in _SUBMITTERS:
            form = forms.get(target)
        if form is None:
            return None
        controls = tuple(control for control, owner in forms.items() if owner == form and _is_enabled(control))
        first = next((control for control in controls if _kind(control) in _SUBMITTERS), None)
        return Form(form, controls, first if target == form else target)

    def setting(self, name: str) -> str:
        """A button's `formaction` wins over the form's `action`, and so on."""
        own = self.submitter.get(f"form{name}") if self.submitter else None
        return (self.element.get(name) or "") if own is None else own

    def entries(self, given: Mapping[str, Sequence[str]]) -> list[FormEntry] | None:
        """None if the form lacks a given name, as it is then not the one that was meant. `+name` adds a field."""
        wanted = {name.removeprefix("+"): list(values) for name, values in given.items()}
        named: dict[str, list[Element]] = {}
        for control in self.controls:
            named.setdefault(control.get("name") or "", []).append(control)
        if any(not name.startswith("+") and name not in named for name in given):
            return None
        chosen = {
            name: _values_by_control(name, named[name], values) for name, values in wanted.items() if name in named
        }
        presses_another = any(_kind(control) in _SUBMITTERS for values in chosen.values() for control in values)
        found: list[FormEntry] = []
        for control in self.controls:
            name, kind = control.get("name") or "", _kind(control)
            if name in chosen and control in chosen[name]:
                own = [FormEntry(name, value, kind) for value in chosen[name][control]]
            elif kind in _SUBMITTERS:
                own = _pressed(control) if control == self.submitter and not presses_another else []
            elif kind == "hidden" and name.lower() == "_charset_":
                own = [FormEntry(name, _encoding(self.element), kind)]
            else:
                own = [FormEntry(name, value, kind) for value in _defaults(control, named[name])] if name else []
            found += own
            dirname = control.get("dirname")
            if own and dirname and kind not in _WITHOUT_DIRECTION and _name(control) != "button":
                found.append(FormEntry(dirname, direction(control, kind, own[0].value), "text"))
        added = [name for name in wanted if name not in named]
        return found + [FormEntry(name, value, "text") for name in added for value in wanted[name]]


def _above(element: Element, name: str) -> Element | None:
    doc = element.doc
    return next((Element(node, doc) for node in element.elements_above() if doc.name(node) == name), None)


def _name(element: Element) -> str:
    return element.doc.name(element.node)


def _kind(control: Element) -> str:
    stated = (control.get("type") or "").lower()
    name = _name(control)
    if name == "button":
        return stated if stated in ("reset", "button") else "submit"
    return (stated or "text") if name == "input" else name


def _is_enabled(control: Element) -> bool:
    above = [Element(node, control.doc) for node in control.elements_above()]
    for outer in above:
        if _name(outer) == "fieldset" and outer.get("disabled") is not None:
            legend = next((child for child in children(outer) if _name(child) == "legend"), None)
            if legend not in above:
                return False
    return control.get("disabled") is None and _above(control, "datalist") is None


def _pressed(button: Element) -> list[FormEntry]:
    name = button.get("name") or ""
    if _kind(button) == "image":
        return [FormEntry(f"{name}.{axis}" if name else axis, "0", "image") for axis in "xy"]
    return [FormEntry(name, _value(button), "submit")] if name else []


def _value(element: Element) -> str:
    value = element.get("value")
    if value is not None:
        return value
    if _name(element) == "option":
        return re.sub(f"[{SPACE}]+", " ", element.raw).strip(SPACE)
    if _name(element) == "input" and _kind(element) == "submit":
        return "Submit"
    return "on" if _kind(element) in ("checkbox", "radio") else ""


def _defaults(control: Element, same_name: Sequence[Element]) -> list[str]:
    match _kind(control):
        case "reset" | "button":
            return []
        case "checkbox":
            return [] if control.get("checked") is None else [_value(control)]
        case "radio":
            checked = [other for other in same_name if _kind(other) == "radio" and other.get("checked") is not None]
            return [_value(control)] if checked[-1:] == [control] else []
        case "select":
            return [_value(option) for option in _selected(control) if _can_be_chosen(option)]
        case "textarea":
            return [control.raw]
        case "file":
            return [""]
        case "hidden":
            return [_value(control)]
    return [sanitized(control, _kind(control))]


def _options(parent: Element) -> Iterator[Element]:
    for child in children(parent):
        yield from [child] if _name(child) == "option" else _options(child)


def _can_be_chosen(option: Element) -> bool:
    group = _above(option, "optgroup")
    return option.get("disabled") is None and (group is None or group.get("disabled") is None)


def _selected(select: Element) -> list[Element]:
    options = list(_options(select))
    selected = [option for option in options if option.get("selected") is not None]
    if select.get("multiple") is not None:
        return selected
    is_drop_down = not re.match(r"\s*\+?0*(?:[2-9]|1[0-9])", select.get("size") or "")
    if is_drop_down and not selected:
        return list(filter(_can_be_chosen, options))[:1]
    return selected[-1:]


def _values_by_control(name: str, controls: Sequence[Element], values: Sequence[str]) -> dict[Element, list[str]]:
    """What each control of one name sends. One that is left out, like a checkbox's hidden twin, keeps its default."""
    boxes = [control for control in controls if _kind(control) in ("checkbox", "radio", *_SUBMITTERS)]
    if boxes:
        own = [_value(box) for box in boxes]
        if len(boxes) == 1 and _kind(boxes[0]) == "checkbox" and values[-1] not in own and values[-1].lower() in _TICKS:
            values = own if _TICKS[values[-1].lower()] else []
        unknown = [value for value in values if value and value not in own]
        if unknown:
            raise _no_choice(name, unknown[0], own)
        return {box: [value] if value in values else [] for box, value in zip(boxes, own, strict=True)}
    if _kind(controls[0]) == "select":
        return {controls[0]: [_option_for(name, controls[0], value) for value in values]}
    fields = [control for control in controls if _kind(control) != "hidden"] or controls
    found = {control: [value] for control, value in zip(fields, values, strict=False)}
    next(reversed(found.values())).extend(values[len(fields) :])
    return found


def _option_for(name: str, select: Element, wanted: str) -> str:
    options = {_value(option): " ".join(option.raw.split()) for option in _options(select) if _can_be_chosen(option)}
    if wanted in options:
        return wanted
    for value, text in options.items():
        if text.casefold() == wanted.strip().casefold():
            return value
    raise _no_choice(name, wanted, list(options))


def _no_choice(name: str, value: str, choices: Sequence[str]) -> ExtractionError:
    shown = ", ".join(f'"{choice}"' for choice in choices[:_SHOWN_CHOICES])
    if len(choices) > _SHOWN_CHOICES:
        shown += ", …"
    return ExtractionError(f'the form\'s field `{name}` has no choice "{value}"; it has {shown or "none"}')


def request_for(form: Form, entries: Sequence[FormEntry]) -> Request | None:
    doc, method = form.element.doc, form.setting("method").lower()
    action = form.setting("action").strip()
    action = action if action.isascii() else with_query_in(action, query_codec(doc))
    url = resolve_url(action, doc.base_url) if action else doc.url or ""
    if url is None or method == "dialog":
        return None
    url = url.partition("#")[0]
    pairs = [(entry.name, entry.value) for entry in entries]
    charset = charset_for(form.element, pairs)
    open_pairs = [(entry.name, entry.value) for entry in entries if entry.kind != "password"]
    if method == "post":
        content_type, body = encode_body(entries, form.setting("enctype").lower(), charset)
        return Request(url, FormData(url, body, content_type, url_encoded(open_pairs, charset)))
    shown, sent = (f"{url.partition('?')[0]}?{url_encoded(part, charset)}" for part in (open_pairs, pairs))
    return Request(shown, None if shown == sent else FormData(sent))


def charset_for(form: Element, pairs: Pairs) -> str:
    """Python's name for the form's own, or else its page's."""
    if all(name.isascii() and value.isascii() for name, value in pairs):
        return "utf-8"
    return python_codec(_encoding(form)) or "utf-8"


def _encoding(form: Element) -> str:
    labels = (form.get("accept-charset") or "").replace(",", " ").split()
    return next(filter(None, map(output_encoding, labels)), None) or query_encoding(form.doc)


def url_encoded(pairs: Pairs, charset: str) -> str:
    def escaped(text: str) -> str:
        return quote_plus(_bytes(text, charset), safe="*").replace("~", "%7E")

    return "&".join(f"{escaped(name)}={escaped(value)}" for name, value in pairs)


def encode_body(entries: Sequence[FormEntry], enctype: str, charset: str) -> tuple[str, bytes]:
    """The Content-Type, and the body."""
    pairs = [(entry.name, entry.value) for entry in entries]
    if enctype == "text/plain":
        return enctype, _bytes("".join(f"{name}={value}\n" for name, value in pairs), charset)
    plain = url_encoded(pairs, charset).encode()
    if enctype != "multipart/form-data":
        return "application/x-www-form-urlencoded", plain
    # No value can hold its own digest, and equal forms stay equal.
    boundary = f"----Elog{sha256(plain).hexdigest()[:32]}"
    parts = "".join(f"--{boundary}\n{_part_headers(entry)}\n\n{entry.value}\n" for entry in entries)
    return f"{enctype}; boundary={boundary}", _bytes(f"{parts}--{boundary}--\n", charset)


def _part_headers(entry: FormEntry) -> str:
    name = _LINE_END.sub("%0D%0A", entry.name).replace('"', "%22")
    no_file = '; filename=""\nContent-Type: application/octet-stream' if entry.kind == "file" else ""
    return f'Content-Disposition: form-data; name="{name}"{no_file}'


def _bytes(text: str, charset: str) -> bytes:
    return _LINE_END.sub("\r\n", text).encode(charset, "xmlcharrefreplace")
