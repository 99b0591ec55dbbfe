import json

from parsel import Selector


def extract(page):
    chunks = Selector(page).xpath("//script/text()").re(r'self\.__next_f\.push\(\[1,(".*")\]\)', replace_entities=False)
    lines = (line.partition(":") for line in "".join(map(json.loads, chunks)).splitlines())
    rows = {f"${name}": json.loads(row) for name, _, row in lines if row[0] in "[{"}
    products = [
        {
            "name": item["name"],
            "brand": rows[item["brand"]]["name"],
            "price": item["price"],
            "size": [variant["size"] for variant in item["variants"] if variant["stock"] > 0],
            "care": Selector(item["description"]).css(".care").xpath("normalize-space()").get(),
        }
        for item in rows["$4"][3]["products"]
    ]
    return {"product": products}
