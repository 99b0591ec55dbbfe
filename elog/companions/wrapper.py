"""A written wrapper that turns to its companion when a page does not fit."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from elog.columns import Data, Keys, column, fields_of, has_any
from elog.companions.companion import Companion, usual_gaps
from elog.companions.files import CompanionHeader, fingerprint, header_of
from elog.errors import ElogError, InputError
from elog.extraction import Extraction
from elog.finding.readings import spread
from elog.ocer.learned import Learned
from elog.ocer.reading import parse
from elog.output.records import Problem
from elog.recovery.texture import TextProfile
from elog.result import Result
from elog.sources.files import read_text
from elog.wrapper import Wrapper

_UNLIKE = 0.3
_TEXTS_COMPARED = 6


class AccompaniedWrapper(Wrapper):
    """`text` stands in for the file's content."""

    def __init__(self, written: Wrapper, file: Path, text: str | None = None) -> None:
        super().__init__(written._extractor, written._options)
        self._written, self._file, self._absolute, self._text = written, file, file.absolute(), text

    def __reduce__(self) -> tuple[Any, ...]:
        text = None
        with suppress(InputError):  # the other process then reports it
            text = self._content
        return AccompaniedWrapper, (self._written, self._file, text)

    def _reviewed(self, result: Result, extraction: Extraction, recover: bool) -> Result:
        # An error here is the rules' own `@error`, or a missing document: no change of layout.
        if not recover or result.status == "error":
            return result
        gaps = usual_gaps(self.header.fills, result.data) if self.header else []
        odd = self._odd_fields(result)
        if result.status == "success" and not (gaps or odd):
            return result
        if isinstance(companion := self.companion, str):
            if result.status == "failure":
                result._why()  # while the problems are still those of the run
                result.problems += (Problem("companion", None, companion),)
            return result
        guess = companion.guess(extraction)
        # The rules' odd values count for nothing only where the companion's are as usual.
        odd = [keys for keys in odd if has_any(guess.data, keys) and not self._is_odd(guess.data, keys)]
        if result.status == "success":
            is_better = bool(odd) or any(has_any(guess.data, keys) for keys in gaps)
        elif guess.doubts:
            values = [keys for keys, field in companion.known.items() if field.type]
            is_better = sum(len(column(guess.data, keys)) - len(column(result.data, keys)) for keys in values) > 0
        else:
            is_better = bool(companion.changed(result, guess)) or any(p.code == "extra" for p in result.problems)
        return companion.result(result, guess, self.header.fills if self.header else {}, odd) if is_better else result

    def _odd_fields(self, result: Result) -> list[Keys]:
        """Those whose texts are unlike the samples', as when a rule by position meets columns in another order."""
        return [keys for keys in self._textures if self._is_odd(result.data, keys)]

    def _is_odd(self, data: Data, keys: Keys) -> bool:
        texts = [text for text in spread(column(data, keys), _TEXTS_COMPARED) if text]
        return bool(texts) and self._textures[keys].likeness(texts) < _UNLIKE

    @cached_property
    def _textures(self) -> dict[Keys, TextProfile]:
        try:
            samples = self._learned.samples if self.header else ()
        except ElogError:
            return {}
        fields = (keys for keys, field in fields_of(self._model.fields) if field.type == "text")
        texts = {keys: [text for sample in samples for text in column(sample.labels, keys)] for keys in fields}
        return {keys: TextProfile(own) for keys, own in texts.items() if own and all(isinstance(t, str) for t in own)}

    @cached_property
    def _learned(self) -> Learned:
        return parse(self._content, str(self._file))

    @cached_property
    def header(self) -> CompanionHeader | None:
        """None if the companion cannot be used."""
        try:
            header = header_of(self._content, self._file)
        except (InputError, OSError):
            return None
        return header if header.model == fingerprint(self._model) else None

    @cached_property
    def companion(self) -> Companion | str:
        """Or why it is not used."""
        try:
            text = self._content
            if header_of(text, self._file).model != fingerprint(self._model):
                raise InputError("the model has changed since it was learned")
            companion = Companion(self._written, self._learned, str(self._file))
            self._check_rules(companion)
        except ElogError as error:
            cause = str(error).partition("\n")[0]
            return f"{self._file} is not used: {cause}; learn it again with `elog companion`"
        return companion

    def _check_rules(self, companion: Companion) -> None:
        """Rules that were edited to take other values from the same page have left the companion behind."""
        for sample in companion.learned.samples[-1:]:
            scan = self._written.extract(sample.markup, sample.url)
            if scan.status == "success":
                clash = next(companion.disagreements(scan, companion.guess(scan._extraction(), recover=False)), None)
                if clash:
                    raise InputError(f"the rules now give another `{clash.field}` on its sample {sample.name}")

    @cached_property
    def _content(self) -> str:
        return read_text(self._absolute) if self._text is None else self._text
