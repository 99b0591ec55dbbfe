"""Real examples with a few words or marks changed: most of the text still makes sense, so it reaches later passes."""

import re

from hypothesis import strategies as st

_TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)
_ODD = ["", "0", "-1", "1.5", "1e999", "9" * 5000, "nan", '""', "[]", "{}", "_", "²", "٣", "\0", *"\\%{}()*-"]


@st.composite
def mutations(draw, examples):
    tokens = _TOKEN.findall(draw(st.sampled_from(examples)))
    words = sorted({word for example in examples for word in re.findall(r"\w+", example)})
    places = [place for place, token in enumerate(tokens) if not token.isspace()]
    for place in draw(st.lists(st.sampled_from(places), min_size=1, max_size=2)):
        tokens[place] = draw(st.sampled_from(words) | st.sampled_from(_ODD))
    return "".join(tokens)
