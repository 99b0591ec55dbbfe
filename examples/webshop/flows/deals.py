"""Signs in, shows all deals, and visits each one below a price."""

from decimal import Decimal

from elog.flows import Page, Record, css

URL = "http://127.0.0.1:8000/login"
MODEL = """@model {
  customer: text
  deal* { name: text  price: price  stock: int }
}"""


def start(page: Page, user: str, password: str, below: Decimal = Decimal(25)) -> None:
    page.set(css("#user"), user)
    page.set(css("#password"), password)
    page.click("//button[.='Sign in']")
    page.emit(customer=page.find(css("#who")))
    page.click("//a[.='Deals']")
    overview(page, below)


def overview(page: Page, below: Decimal) -> None:
    while page.click_if_exists(css("#more")):
        pass
    for product in page.extract("listing.elog")["product"]:
        if product["price"]["amount"] < below:
            with page.branch(product.node("link")) as detail:
                details(detail, product)


def details(page: Page, product: Record) -> None:
    page.emit(deal=product | {"stock": page.find("//tr[th='Stock']/td")})
