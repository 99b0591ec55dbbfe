"""Scrapy's counterpart of examples/webshop/wrappers/details.elog."""

import scrapy


class Products(scrapy.Spider):
    name = "products"

    def __init__(self, url):
        super().__init__(start_urls=[url])

    def parse(self, response):
        yield from response.follow_all(xpath="//a[@rel='next']", priority=1)
        for card in response.css("li.product"):
            product = {"name": card.css(".name a::text").get(), "price": float(card.css(".price::text").get()[1:])}
            yield response.follow(card.xpath(".//a/@href").get(), self.parse_detail, cb_kwargs=product)

    def parse_detail(self, response, **product):
        brand, ean, stock = (
            response.xpath("//tr[th=$name]/td/text()", name=name).get() for name in ("Brand", "EAN", "Stock")
        )
        yield product | {"brand": brand, "ean": ean, "stock": int(stock)}
