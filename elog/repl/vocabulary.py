"""The names that a page uses, to complete paths with."""

import re
from collections import Counter
from dataclasses import dataclass, field

from elog.dom.document import Document

_TAG_START = r"(?:^|[/\[(|]|::)\s*"


@dataclass
class PageNames:
    tags: Counter[str] = field(default_factory=Counter)
    classes: Counter[str] = field(default_factory=Counter)
    classes_by_tag: dict[str, Counter[str]] = field(default_factory=dict)
    values: dict[str, Counter[str]] = field(default_factory=dict)
    """Of each attribute."""

    @property
    def attributes(self) -> Counter[str]:
        return Counter({name: values.total() for name, values in self.values.items()})

    def for_css(self, selector: str) -> tuple[str, Counter[str]]:
        """The unfinished word at the end of a selector, and what may stand there."""
        if match := re.search(r"""\[([\w-]+)[~^$*|]?=\s*["']?([^"'\]]*)$""", selector):
            return match[2], self.values.get(match[1], Counter())
        if match := re.search(r"(?:\[|::attr\()([\w-]*)$", selector):
            return match[1], self.attributes
        if match := re.search(r"(?<![\w.#-])([\w-]*)(?:[.#][\w-]+)*([.#])([\w-]*)$", selector):
            names = self.classes_by_tag.get(match[1], self.classes)
            return match[3], names if match[2] == "." else self.values.get("id", Counter())
        match = re.search(r"(?:^|[\s>+~,(])([\w-]*)$", selector)
        return (match[1], self.tags) if match else ("", Counter())

    def for_xpath(self, path: str) -> tuple[str, Counter[str]]:
        if match := re.search(r"""(?:has-class\(|contains\(\s*@class\s*,)\s*["']([\w-]*)$""", path):
            return match[1], self.classes
        if match := re.search(r"""@([\w:-]+)\s*[=,]\s*["']([^"']*)$""", path):
            return match[2], self.values.get(match[1], Counter())
        if match := re.search(r"@([\w:-]*)$", path):
            return match[1], self.attributes
        match = re.search(rf"{_TAG_START}([\w-]*)$", path)
        return (match[1], self.tags) if match else ("", Counter())


def vocabulary_of(doc: Document) -> PageNames:
    if PageNames not in doc.cache:
        found = PageNames()
        for element in filter(doc.is_element, doc.all_nodes()):
            tag, attributes = doc.name(element), doc.attributes(element)
            found.tags[tag] += 1
            for name, value in attributes.items():
                found.values.setdefault(name, Counter())[value] += 1
            if classes := attributes.get("class", "").split():
                found.classes.update(classes)
                found.classes_by_tag.setdefault(tag, Counter()).update(classes)
        doc.cache[PageNames] = found
    vocabulary: PageNames = doc.cache[PageNames]
    return vocabulary
