"""How the cache keeps the tokens of rules out of its file, and still finds the answer to a request that has one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import quote

from elog.engine.secrets import HIDDEN, hide_query, is_secret
from elog.io.http.errors import FetchError
from elog.io.http.session import Visit

Place = tuple[int, int]
_NOT_KEPT = ("set-cookie", "connection", "keep-alive", "content-encoding", "content-length", "transfer-encoding")
_QUERY = re.compile(r"""\?[^\s<>"#]+""")
_SHORTEST_ECHO = 8


def headers_to_keep(visit: Visit, headers: Mapping[str, str]) -> dict[str, str]:
    """Those of an answer, without the tokens that it hands out or repeats."""
    given = [value for name, value in visit.session.identity.items() if name == "cookie" or is_secret(name)]
    words = (word for value in (*given, *(value for _, value in visit.secrets)) for word in value.split())
    echoes = [
        form
        for word in words
        if len(word) >= _SHORTEST_ECHO
        for form in (word, quote(word.encode(errors="replace"), ""))
    ]

    def hidden(value: str) -> str:
        for echo in echoes:
            value = value.replace(echo, HIDDEN)
        return _QUERY.sub(lambda query: hide_query(query[0])[0], value) if "?" in value else value

    return {
        name: HIDDEN if is_secret(name) else hidden(value) for name, value in headers.items() if name not in _NOT_KEPT
    }


def lacks_token(visit: Visit) -> bool:
    """Whether it would send what a replayed header has in a token's place."""
    return any(HIDDEN in value for _, value in visit.secrets)


@dataclass(slots=True)
class StandIns:
    """For one crawl: which recorded token answers for each of its own. Tokens are known here by their digests."""

    hidden_at: Place = (0, 0)
    """The last replayed record that had a token hidden in its headers."""
    _taken: dict[tuple[str, str], str] = field(default_factory=dict)

    def choose(self, key: str, own: str, recorded: Mapping[str, Place], visit: Visit, *, offline: bool) -> str:
        """A record answers for one token alone, so that two requests of a crawl are never confused."""
        free = [token for token in recorded if self._taken.get((key, token), own) == own]
        if own in recorded:
            chosen = own
        elif lacks_token(visit):
            # The request that used a token was recorded next after the answer that gave it.
            later = [token for token in free if recorded[token] > self.hidden_at]
            chosen = min(later, key=recorded.__getitem__) if later else max(free, key=recorded.__getitem__, default=own)
        elif offline and len(free) > 1:
            raise FetchError("the cache has it only for several other tokens; give the one that you mean", "gone")
        else:
            chosen = free[0] if offline and free else own
        self._taken[key, chosen] = own
        return chosen
