"""Writing wrappers by pointing at a page. A wrapper is only ever its text, and each gesture is a small edit of it."""
