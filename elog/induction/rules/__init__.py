"""The generator of robust rules: from values or nodes on a page to short rules that will go on finding them."""
