"""A job file as people write it, and the console's controls."""

WRAPPER = '@model { item+: text }\nitem(S, X) :- root(S), subelem(S, "//li", X).\n'
BY_HAND = """\
# Watches the shop.
name = "watch"   # keep it short

[[source]]
name = "shop"
wrapper = "items.elog"
url = "{url}/{{page}}"
delay = 0
headers = {{ X-Team = "pricing" }}

[inputs]
product = {{ page = ["a", "b"] }}

# Gently.
[plan]
workers = 1
"""


def write_job(folder, url="http://127.0.0.1:1", more=""):
    (file := folder / "job.toml").write_text(BY_HAND.format(url=url) + more)
    return file


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def tile(page, label):
    return page.locator(".tile").filter(has=page.get_by_role("heading", name=label, exact=True)).locator("strong")


def state(page):
    return page.locator("header .badge")
